# Attention, with the arguments of `scaled_dot_product_attention`.
from collections.abc import Callable
from typing import Any

import torch
from dropout import dropped
from exported import DROPOUT_KEYS


def explicit_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    multiply: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] = torch.matmul,
) -> torch.Tensor:
    """The scores are a tensor, so they are rounded to its type."""
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    scores = multiply(query, key.mT) * (query.size(-1) ** -0.5 if scale is None else scale)
    if is_causal:
        attn_mask = scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril()
    if attn_mask is not None:
        is_flags = attn_mask.dtype == torch.bool
        scores = scores.masked_fill(~attn_mask, -torch.inf) if is_flags else scores + attn_mask
    return multiply(dropped(scores.softmax(-1), dropout_p).to(value.dtype), value)


def fused_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    **options: Any,  # noqa: ANN401
) -> torch.Tensor:
    if not (DROPOUT_KEYS and options.get("dropout_p")):
        return torch.nn.functional.scaled_dot_product_attention(query, key, value, **options)
    # PyTorch's kernel cannot be given dropout's mask. Like that kernel, this rounds no scores.
    wide = torch.promote_types(value.dtype, torch.float32)
    with torch.autocast(value.device.type, enabled=False):
        mixed = explicit_attention(query.to(wide), key.to(wide), value.to(wide), **options)
    return mixed.to(value.dtype)
