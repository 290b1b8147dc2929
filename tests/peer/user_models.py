"""What a user does to bring a model to Mantissa, for the scripts that check imported models."""

from pathlib import Path

import torch
from torch import Tensor, nn


class Logits(nn.Module):  # type: ignore[misc]
    """Gives a Hugging Face model one input and one output."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x, use_cache=False).logits


def export(model: nn.Module, example: Tensor, path: Path) -> None:
    shapes = ({0: torch.export.Dim.DYNAMIC},)
    torch.export.save(torch.export.export(model.train(), (example,), dynamic_shapes=shapes), path)
