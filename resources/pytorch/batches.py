# Batches.
from collections.abc import Iterator

from exported import (
    ACCUMULATE,
    BATCH,
    EVAL_EXAMPLES,
    SEED,
    SHUFFLE,
    TRAIN_EXAMPLES,
    VALIDATION,
    VALIDATION_IS_RANDOM,
    load_splits,
)
from streams import shuffled
from torch.utils.data import Dataset, Subset


def load_data() -> tuple[Dataset, Dataset]:
    """The examples to train on, and those to evaluate on."""
    train, test = load_splits()
    if len(train) != TRAIN_EXAMPLES + VALIDATION:
        raise ValueError(
            f"The data has {len(train)} training examples, but had {TRAIN_EXAMPLES + VALIDATION} "
            "when this script was exported. Export it again, or change TRAIN_EXAMPLES."
        )
    if VALIDATION:
        order = shuffled(len(train)) if VALIDATION_IS_RANDOM else list(range(len(train)))
        train, test = Subset(train, sorted(order[:-VALIDATION])), Subset(train, order[-VALIDATION:])
    return train, Subset(test, range(min(EVAL_EXAMPLES, len(test))))


def batch_indices(examples: int, steps: int) -> Iterator[list[int]]:
    """The examples of each step, for all its batches. An epoch's incomplete last is dropped."""
    size = ACCUMULATE * BATCH
    order = list(range(examples))
    for step in range(steps):
        epoch, number = divmod(step, examples // size)
        if SHUFFLE and number == 0:
            order = shuffled(examples, SEED, epoch)
        yield order[number * size : (number + 1) * size]
