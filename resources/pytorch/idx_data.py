# Reading IDX files, as MNIST and Fashion-MNIST come.
import gzip
import struct
from pathlib import Path

import numpy as np
import torch
from exported import DATA_FOLDER, RESOLUTION
from pixels import normalised, resized
from torch.utils.data import Dataset


def read_idx(prefix: str) -> torch.Tensor:
    named = [path for path in Path(DATA_FOLDER).iterdir() if path.name.lower().startswith(prefix)]
    # Some archives unpack each file into a folder of the same name.
    files = [path for each in named for path in (each, each / each.name) if path.is_file()]
    if not files:
        raise FileNotFoundError(f"{DATA_FOLDER} has no {prefix}* file.")
    content = min(files).read_bytes()
    if content.startswith(b"\x1f\x8b"):
        content = gzip.decompress(content)
    shape = struct.unpack_from(f">{content[3]}I", content, 4)
    values = np.frombuffer(content, np.uint8, int(np.prod(shape)), offset=4 + 4 * len(shape))
    return torch.from_numpy(values.reshape(shape).copy())


class IdxImages(Dataset):  # type: ignore[misc]
    def __init__(self, split: str) -> None:
        images = read_idx(f"{split}-images")
        self.images = images.reshape(*images.shape[:3], -1).permute(0, 3, 1, 2)
        self.labels = read_idx(f"{split}-labels").flatten().tolist()

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return normalised(resized(self.images[index], RESOLUTION, RESOLUTION)), self.labels[index]


def load_splits() -> tuple[Dataset, Dataset]:
    return IdxImages("train"), IdxImages("t10k")
