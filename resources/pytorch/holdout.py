# The test split of data that has none.
from collections import Counter

from streams import shuffled


def hold_out_a_fifth(labels: list[int]) -> tuple[list[int], list[int]]:
    """The numbers of the training and the test examples. A fifth of each class is held out."""
    to_hold = {label: (count + 2) // 5 for label, count in Counter(labels).items()}
    train: list[int] = []
    test: list[int] = []
    for example in shuffled(len(labels)):
        to_hold[labels[example]] -= 1
        (test if to_hold[labels[example]] >= 0 else train).append(example)
    return sorted(train), test
