# Flips and crops, which depend only on the seed, the step and an image's place in it.
import numpy as np
import torch
from exported import BORDER, FLIPS, MAX_SHIFT, SEED
from streams import Draw, Stream


def augmented(images: torch.Tensor, step: int) -> torch.Tensor:
    count, channels, height, width = images.shape
    padded = images.new_tensor(BORDER).reshape(-1, 1, 1)
    padded = padded.expand(count, channels, height + 2 * MAX_SHIFT, width + 2 * MAX_SHIFT).clone()
    padded[..., MAX_SHIFT : MAX_SHIFT + height, MAX_SHIFT : MAX_SHIFT + width] = images
    random, first = Stream(SEED, Draw.AUGMENT, step), 3 * np.arange(count)
    tops, lefts = (random.below(first + axis, 2 * MAX_SHIFT + 1) for axis in (0, 1))
    moved = []
    for image, top, left, flip in zip(padded, tops, lefts, random.below(first + 2, 2), strict=True):
        crop = image[:, top : top + height, left : left + width]
        moved.append(crop.flip(2) if FLIPS and flip else crop)
    return torch.stack(moved)
