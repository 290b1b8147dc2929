# Text as bytes. Each target is the next byte, and examples do not overlap.
import torch
from exported import CONTEXT, load_texts
from torch.utils.data import Dataset


class TextWindows(Dataset):  # type: ignore[misc]
    def __init__(self, text: bytes) -> None:
        self.text = text

    def __len__(self) -> int:
        return int(max(0, len(self.text) - 1) // CONTEXT)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        tokens = torch.tensor(list(self.text[index * CONTEXT : (index + 1) * CONTEXT + 1]))
        return tokens[:-1], tokens[1:]


def with_end_held_out(text: bytes) -> tuple[bytes, bytes]:
    end = len(text) - len(text) // 10
    return text[:end], text[end:]


def load_splits() -> tuple[Dataset, Dataset]:
    train, test = load_texts()
    return TextWindows(train), TextWindows(test)
