# Dropout with Mantissa's masks, which depend only on the seed, the step and the place.
import math
from collections.abc import Sequence

import torch
from exported import DROPOUT_KEYS, SEED
from streams import Draw, Stream
from torch import nn


def as_signed(bits: int) -> int:
    return (bits + 2**63) % 2**64 - 2**63


def shifted_right(bits: torch.Tensor, places: int) -> torch.Tensor:
    return (bits >> places) & (2 ** (64 - places) - 1)


class Masks:
    drawn = 0  # Since the model was made.

    @classmethod
    def kept(cls, shape: Sequence[int], probability: float, device: torch.device) -> torch.Tensor:
        """This is `Stream.bits` on the device, in signed integers, which wrap around alike."""
        if not DROPOUT_KEYS:
            return torch.rand(tuple(shape), device=device) >= probability
        step, number = divmod(cls.drawn, len(DROPOUT_KEYS))
        cls.drawn += 1
        key = as_signed(int(Stream(SEED, Draw.DROPOUT, step).key[0]))
        places = torch.arange(math.prod(shape), device=device) + (DROPOUT_KEYS[number] << 42)
        bits = key + (places + 1) * as_signed(0x9E3779B97F4A7C15)
        bits = (bits ^ shifted_right(bits, 30)) * as_signed(0xBF58476D1CE4E5B9)
        bits = (bits ^ shifted_right(bits, 27)) * as_signed(0x94D049BB133111EB)
        bits ^= shifted_right(bits, 31)
        return (shifted_right(bits, 11) >= int(probability * 2**53)).reshape(tuple(shape))


def dropped(x: torch.Tensor, probability: float, by_channel: bool = False) -> torch.Tensor:
    if probability == 0:
        return x
    if not DROPOUT_KEYS and not by_channel:
        return nn.functional.dropout(x, probability)
    factor = 1 / (1 - probability) if probability < 1 else 0
    if by_channel:
        shape = *x.shape[:2], *[1] * (x.dim() - 2)
        return x * (Masks.kept(shape, probability, x.device).to(x.dtype) * factor)
    return x * Masks.kept(x.shape, probability, x.device) * factor


class Dropout(nn.Dropout):  # type: ignore[misc]
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return dropped(x, self.p if self.training else 0)
