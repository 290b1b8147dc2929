# The layers of a transformer that `torch.nn` does not have. A sequence is (N, T, width).
from typing import Any

import torch
from attention import explicit_attention, fused_attention
from torch import nn


class Position(nn.Module):  # type: ignore[misc]
    """Adds a learned vector for each position."""

    autocast_class = "fp32"
    is_bare = True  # In the state dict, its weight has the layer's own name.

    def __init__(self, positions: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(positions, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.weight


class TiedLinear(nn.Module):  # type: ignore[misc]
    """Its weight is another layer's, and is in the state dict under that one's name alone."""

    autocast_class = "lower"
    bias = None

    def __init__(self, owner: nn.Module) -> None:
        super().__init__()
        self.__dict__["weight"] = owner.weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(x, self.weight.to(x.dtype))


class Attention(nn.Module):  # type: ignore[misc]
    """Its input holds the queries, the keys and the values side by side."""

    autocast_class = "lower"

    def __init__(
        self, heads: int, causal: bool = False, dropout: float = 0, explicit: bool = False
    ) -> None:
        super().__init__()
        self.heads, self.causal, self.dropout, self.explicit = heads, causal, dropout, explicit

    def forward(self, x: torch.Tensor, **options: Any) -> torch.Tensor:  # noqa: ANN401
        query, key, value = x.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attend = explicit_attention if self.explicit else fused_attention
        dropout = self.dropout if self.training else 0
        mixed = attend(query, key, value, dropout_p=dropout, is_causal=self.causal, **options)
        return mixed.transpose(1, 2).flatten(2)
