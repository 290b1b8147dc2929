# Reading image files.
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from exported import DATA_FOLDER, RESOLUTION, SKIPPED
from PIL import ExifTags, Image, ImageOps
from pixels import normalised, resized
from torch.utils.data import Dataset


def files_in(folder: Path) -> Iterator[Path]:
    """In Mantissa's order, without hidden files and those that it could not use."""
    litter = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
    entries = [
        path
        for path in sorted(folder.iterdir(), key=os.fsencode)
        if not path.name.startswith(".")
        and path.name.lower() not in litter
        and str(path.relative_to(DATA_FOLDER)) not in SKIPPED
    ]
    yield from (path for path in entries if path.is_file())
    above = {path.resolve() for path in (folder, *folder.parents)}  # A link may lead back to one.
    for inner in (path for path in entries if path.is_dir() and path.resolve() not in above):
        yield from files_in(inner)


def read_image(path: Path) -> torch.Tensor:
    """Upright, in RGB, resized by its shorter side and cropped to its centre."""
    with Image.open(path) as stored:
        width, height = (RESOLUTION * side // min(stored.size) for side in stored.size)
        if stored.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
            width, height = height, width
        stored.draft(None, (RESOLUTION, RESOLUTION))  # A large JPEG is decoded at a smaller size.
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        image = Image.fromarray((np.array(image) / 257).round().astype(np.uint8))
    pixels = torch.from_numpy(np.array(image.convert("RGB"))).permute(2, 0, 1)
    top, left = round((height - RESOLUTION) / 2), round((width - RESOLUTION) / 2)
    return resized(pixels, height, width)[:, top : top + RESOLUTION, left : left + RESOLUTION]


class ImageFiles(Dataset):  # type: ignore[misc]
    def __init__(self, examples: list[tuple[Path, float]]) -> None:
        self.examples = examples

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, float]:
        path, target = self.examples[index]
        return normalised(read_image(path)), target
