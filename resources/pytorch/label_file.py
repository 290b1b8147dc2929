# Images whose targets are in a CSV file.
import math
from pathlib import Path

from csv_rows import name_lookup, number_in, place_in
from exported import (
    CLASSES,
    DATA_FOLDER,
    LABELS,
    MISSING,
    NAME_COLUMN,
    TARGET_COLUMN,
    TARGET_MEAN,
    TARGET_STD,
)
from holdout import hold_out_a_fifth
from image_files import ImageFiles, files_in
from torch.utils.data import Dataset, Subset


def endings(path: str) -> list[str]:
    parts = path.replace("\\", "/").split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


def images_by_name(paths: list[Path]) -> dict[str, Path]:
    """By any end of the path, with or without the extension. Those in a test folder come last."""
    training: dict[str, Path] = {}
    testing: dict[str, Path] = {}
    for path in paths:
        inner = path.relative_to(DATA_FOLDER)
        is_test = len(inner.parts) > 1 and inner.parts[0].lower().startswith("test")
        for name in endings(str(inner)) + endings(str(inner.with_suffix(""))):
            (testing if is_test else training)[name] = path
    return testing | training


def load_splits() -> tuple[Dataset, Dataset]:
    paths = [path for path in files_in(Path(DATA_FOLDER)) if path != Path(LABELS.path)]
    by_name = images_by_name(paths)
    places = name_lookup(CLASSES)
    are_numbers = not any(math.isnan(number_in(name)) for name in CLASSES)
    targets: dict[Path, float] = {}
    for row in LABELS.rows():
        found = [by_name[name] for name in endings(row[NAME_COLUMN]) if name in by_name]
        cell = row[TARGET_COLUMN]
        if not found or cell.lower() in MISSING or (are_numbers and math.isnan(number_in(cell))):
            continue
        score = (number_in(cell) - TARGET_MEAN) / TARGET_STD if TARGET_STD else 0.0
        targets[found[0]] = place_in(places, cell) if CLASSES else score

    images = ImageFiles([(path, targets[path]) for path in paths if path in targets])
    train, test = hold_out_a_fifth([int(target) if CLASSES else 0 for _, target in images.examples])
    return Subset(images, train), Subset(images, test)
