# Weight decay for matrices alone.
from collections.abc import Iterable
from typing import Any

import torch


def decaying_matrices(groups: Iterable[torch.Tensor | dict[str, Any]]) -> list[dict[str, Any]]:
    """Splits parameters, or groups of them, so that biases and norms do not decay."""
    given = list(groups)
    split = []
    for group in [each for each in given if isinstance(each, dict)] or [{"params": given}]:
        split.append(group | {"params": [p for p in group["params"] if p.dim() >= 2]})
        others = [p for p in group["params"] if p.dim() < 2]
        split.append(group | {"params": others, "weight_decay": 0.0})
    return [group for group in split if group["params"]]
