# What the model is built from.
import math
from collections.abc import Callable

import numpy as np
import torch
from module_tree import parent_for
from streams import Draw, Stream
from torch import nn

MATMULS = nn.Linear, nn.Conv2d, nn.ConvTranspose2d


def is_norm(layer: nn.Module) -> bool:
    is_batch_norm = isinstance(layer, nn.modules.batchnorm._BatchNorm)
    return is_batch_norm or type(layer).__name__ in ("LayerNorm", "RMSNorm")


def stays_wide(layer: nn.Module, inputs: tuple[torch.Tensor, ...], autocasts: bool) -> bool:
    """Whether autocast on a GPU leaves its output in FP32, as it does a residual stream."""
    own_class = getattr(layer, "autocast_class", "")
    if isinstance(layer, MATMULS) or own_class == "lower":
        return False
    is_listed = type(layer).__name__ in ("Embedding", "LayerNorm", "RMSNorm", "Softmax")
    reads_wide = any(getattr(x, "is_wide", False) for x in inputs)
    return reads_wide or (autocasts and (is_listed or own_class == "fp32"))


class Operator(nn.Module):  # type: ignore[misc]
    """A function as a layer."""

    def __init__(self, function: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.function(*inputs)


class Network(nn.Module):  # type: ignore[misc]
    """Its layers have Mantissa's names, so its `state_dict` has the keys of Mantissa's weights."""

    def __init__(self, seed: int, prefix: str = "", first_tensor: int = 0) -> None:
        super().__init__()
        self.seed, self.prefix, self.tensors = seed, prefix, first_tensor
        self.layers: dict[str, nn.Module] = {}
        # What `forward` calls for each layer. A recipe may put casts around it.
        self.run: dict[str, Callable[..., torch.Tensor]] = {}

    def add(
        self, name: str, layer: nn.Module, std: float = 0, bound: float = 0, zero_bias: bool = False
    ) -> None:
        """The weight is normal with `std`, or uniform within `bound`, or else as in `torch.nn`."""
        if isinstance(layer, MATMULS):
            default = 1 / math.sqrt(layer.weight[0].numel())
            self.draw(layer.weight, self.tensors, std, bound or default)
            if layer.bias is not None:
                self.draw(layer.bias, self.tensors + 1, 0, 0 if zero_bias else default)
        elif std:
            self.draw(layer.weight, self.tensors, std, 0)
        self.tensors += len(layer.state_dict())
        self.layers[name] = self.run[name] = layer

        parent, last = parent_for(self, name.removeprefix(self.prefix))
        if getattr(layer, "is_bare", False):
            parent._parameters[last] = layer.weight
            return
        if last in parent._modules:
            layer._modules.update(parent._modules[last]._modules)
        parent._modules[last] = layer

    def statistics_of(self, *names: str) -> list[torch.Tensor]:
        return [each for name in names for each in self.layers[name].buffers(recurse=False)]

    def draw(self, tensor: torch.Tensor, number: int, std: float, bound: float) -> None:
        random, index = Stream(self.seed, Draw.WEIGHTS, number), np.arange(tensor.numel())
        values = std * random.normal(index) if std else random.uniform(index, -bound, bound)
        tensor.detach().copy_(torch.from_numpy(values).reshape(tensor.shape))
