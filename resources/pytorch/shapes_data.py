# Mantissa's generated images of ten shapes.
from typing import Any

import numpy as np
import torch
from exported import RESOLUTION
from pixels import normalised
from streams import Draw, Stream
from torch.utils.data import Dataset


def box(x: np.ndarray, y: np.ndarray, half_width: float, half_height: float) -> np.ndarray:
    return np.maximum(abs(x) - half_width, abs(y) - half_height)


# The signed distance to each outline: a disc, a ring, a square, a frame, a triangle, a plus, a
# crescent, two bars, four dots and a corner.
OUTLINES: list[Any] = [
    lambda x, y: np.hypot(x, y) - 0.9,
    lambda x, y: abs(np.hypot(x, y) - 0.75) - 0.2,
    lambda x, y: box(x, y, 0.75, 0.75),
    lambda x, y: abs(box(x, y, 0.68, 0.68)) - 0.17,
    lambda x, y: np.maximum(0.866 * abs(x) - 0.5 * y, y) - 0.55,
    lambda x, y: np.minimum(box(x, y, 1, 0.25), box(x, y, 0.25, 1)),
    lambda x, y: np.maximum(np.hypot(x, y) - 0.9, 0.9 - np.hypot(x - 0.6, y)),
    lambda x, y: box(x, abs(y) - 0.5, 0.9, 0.22),
    lambda x, y: np.hypot(abs(x) - 0.55, abs(y) - 0.55) - 0.35,
    lambda x, y: np.maximum(box(x, y, 0.75, 0.75), -box(x - 0.55, y + 0.55, 0.75, 0.75)),
]


class Shapes(Dataset):  # type: ignore[misc]
    def __init__(self, split: int, count: int) -> None:
        self.split, self.count = split, count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        random = Stream(self.split, Draw.SHAPES, index)
        label = index % len(OUTLINES)
        radius = random.uniform(0, 0.22, 0.36) * RESOLUTION
        centre = random.uniform(np.arange(1, 3), 0.38, 0.62) * RESOLUTION
        angle = random.uniform(3, -0.5, 0.5)
        ground = random.uniform(np.arange(4, 7), 10, 100).reshape(3, 1, 1)
        ink = random.uniform(np.arange(7, 10), 100, 240).reshape(3, 1, 1)
        grain = random.bits(10 + np.arange(RESOLUTION**2)) % np.uint64(16)

        places = np.arange(RESOLUTION) + 0.5
        x, y = np.meshgrid(places - centre[0], places - centre[1])
        cosine, sine = np.cos(angle) / radius, np.sin(angle) / radius
        distance = OUTLINES[label](cosine * x + sine * y, cosine * y - sine * x) * radius
        levels = np.floor(ground + np.clip(0.5 - distance, 0, 1) * (ink - ground))
        pixels = levels + grain.reshape(RESOLUTION, RESOLUTION) - 8
        return normalised(torch.from_numpy(pixels).byte()), label


def load_splits() -> tuple[Dataset, Dataset]:
    return Shapes(0, 50_000), Shapes(1, 10_000)
