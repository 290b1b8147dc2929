# Giving layers types of their own.
from collections.abc import Callable, Collection

import torch
from network import Network, is_norm, stays_wide
from torch import nn


def store_in(
    model: Network, weights: torch.dtype, norm: torch.dtype, in_fp32: Collection[str] = ()
) -> None:
    layers = model.layers if isinstance(model, Network) else dict(model.named_modules())
    for name, layer in layers.items():
        dtype = torch.float32 if name in in_fp32 else norm if is_norm(layer) else weights
        for tensor in (*layer.parameters(recurse=False), *layer.buffers(recurse=False)):
            if tensor.is_floating_point():
                tensor.data = tensor.data.to(dtype)


def in_type(
    layer: nn.Module, own: torch.dtype | None, default: torch.dtype, autocasts: bool
) -> Callable[..., torch.Tensor]:
    def run(*inputs: torch.Tensor) -> torch.Tensor:
        is_wide = stays_wide(layer, inputs, autocasts)
        dtype = own or (torch.float32 if is_wide else default)
        inputs = tuple(x.to(dtype) if x.is_floating_point() else x for x in inputs)
        if dtype == torch.float32:
            y = layer(*inputs)
        else:
            with torch.autocast(inputs[0].device.type, dtype=dtype):  # It casts the weights.
                y = layer(*inputs)
        y = y.to(dtype)
        y.is_wide = is_wide
        return y

    return run


def compute_in(
    model: Network, default: torch.dtype, by_layer: dict[str, torch.dtype], autocasts: bool = False
) -> None:
    """An activation such as "1 relu" belongs to the batch norm "1"."""
    for name, layer in model.layers.items():
        model.run[name] = in_type(layer, by_layer.get(name.split()[0]), default, autocasts)
