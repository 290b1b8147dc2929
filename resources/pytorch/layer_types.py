# Giving layers types of their own.
from collections.abc import Callable, Collection

import torch
from network import Network
from torch import nn


def store_in(
    model: Network, weights: torch.dtype, norm: torch.dtype, in_fp32: Collection[str] = ()
) -> None:
    raised = [model.layers[name] for name in in_fp32 if name in model.layers]
    for layer in model.modules():
        if list(layer.parameters(recurse=False)):
            own = norm if isinstance(layer, nn.modules.batchnorm._BatchNorm) else weights
            layer.to(torch.float32 if layer in raised else own)


def in_type(layer: nn.Module, dtype: torch.dtype) -> Callable[..., torch.Tensor]:
    def run(*inputs: torch.Tensor) -> torch.Tensor:
        inputs = tuple(x.to(dtype) for x in inputs)
        if dtype == torch.float32:
            return layer(*inputs)
        with torch.autocast(inputs[0].device.type, dtype=dtype):  # It casts the layer's weights.
            return layer(*inputs)

    return run


def compute_in(model: Network, default: torch.dtype, by_layer: dict[str, torch.dtype]) -> None:
    """An activation such as "1 relu" belongs to the batch norm "1"."""
    for name, layer in model.layers.items():
        model.run[name] = in_type(layer, by_layer.get(name.split()[0], default))
