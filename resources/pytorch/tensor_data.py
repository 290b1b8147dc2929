# Tensors from a safetensors file, used as they are.
import torch
from exported import DATA_FILE
from safetensors import safe_open
from torch.utils.data import Dataset, TensorDataset


class SavedRows(Dataset):  # type: ignore[misc]
    """They stay on disk, so they may be larger than the memory."""

    def __init__(self, prefix: str) -> None:
        self.file = safe_open(DATA_FILE, "pt")
        self.prefix = prefix

    def __reduce__(self) -> tuple[object, ...]:
        return SavedRows, (self.prefix,)  # Each loading process opens the file again.

    def __len__(self) -> int:
        return int(self.file.get_slice(self.prefix + "inputs").get_shape()[0])

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        return self.row("inputs", index), self.row("targets", index)

    def row(self, name: str, index: int) -> torch.Tensor:
        values = self.file.get_slice(self.prefix + name)[index : index + 1][0]
        return values if values.is_floating_point() else values.long()


def load_splits() -> tuple[Dataset, Dataset]:
    train = SavedRows("")
    has_test = "test_inputs" in train.file.keys()
    return train, SavedRows("test_") if has_test else TensorDataset(torch.empty(0))
