# Mantissa's generated text: sentences from a small grammar.
import numpy as np
from streams import Draw, Stream
from text_data import with_end_held_out

ADJECTIVES = ["small", "quiet", "bright", "careful", "hungry", "old", "curious", "patient"]
NOUNS = ["otter", "robot", "sailor", "teacher", "raven", "painter", "badger", "gardener"]
VERBS = ["follow", "count", "greet", "remember", "draw", "question", "help", "visit"]
ENDINGS = ["", " at dawn", " by the river", " every winter", " in silence", " after supper"]


def load_texts() -> tuple[bytes, bytes]:
    random = Stream(0, Draw.TEXT, np.arange(10_000))
    choices = ADJECTIVES, NOUNS, VERBS, ADJECTIVES, NOUNS, ENDINGS, ["", "s"]
    picks = [np.array(words)[random.below(draw, len(words))] for draw, words in enumerate(choices)]
    sentences = (
        f"The {first} {subject}{plural} {verb}{'' if plural else 's'} the {second} {noun}{end}.\n"
        for first, subject, verb, second, noun, end, plural in zip(*picks, strict=True)
    )
    return with_end_held_out("".join(sentences).encode())
