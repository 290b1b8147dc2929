# A folder for each class.
from pathlib import Path

from exported import CLASSES, TEST_FOLDER, TRAIN_FOLDER
from holdout import hold_out_a_fifth
from image_files import ImageFiles, files_in
from streams import shuffled
from torch.utils.data import Dataset, Subset


def images_in(folder: str) -> ImageFiles:
    labels = {name: label for label, name in enumerate(CLASSES)}
    return ImageFiles(
        [
            (path, labels[path.relative_to(folder).parts[0]] if CLASSES else 0)
            for path in files_in(Path(folder))
            if not CLASSES or path.parent != Path(folder)
        ]
    )


def load_splits() -> tuple[Dataset, Dataset]:
    images = images_in(TRAIN_FOLDER)
    if TEST_FOLDER:
        test_images = images_in(TEST_FOLDER)
        return images, Subset(test_images, shuffled(len(test_images)))
    train, test = hold_out_a_fifth([int(label) for _, label in images.examples])
    return Subset(images, train), Subset(images, test)
