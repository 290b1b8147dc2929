# Emulating a recipe in the script's own model, layer by layer.
import functools
from typing import Any

import torch
from emulation import LayerFormats, Round, parameter_group, product, with_bias
from network import MATMULS, Network, is_norm, stays_wide
from torch import nn
from torch.func import functional_call


def run_matmul(layer: nn.Module, own: LayerFormats, x: torch.Tensor) -> torch.Tensor:
    weight = Round.apply(layer.weight, own.weights, own.sums, False)
    x, weight = (Round.apply(each, own.operands, None, own.scaled_operands) for each in (x, weight))
    if isinstance(layer, MATMULS):
        y = functional_call(layer, {"weight": weight, "bias": None}, x)
    else:
        y = nn.functional.linear(x, weight)
    y = Round.apply(y, None, own.gradient_operands, own.scaled_operands)
    return with_bias(own, y, layer.bias, is_convolution=weight.dim() == 4)


def run_emulated(
    layer: nn.Module, own: LayerFormats, autocasts: bool, *inputs: torch.Tensor
) -> torch.Tensor:
    is_wide = stays_wide(layer, inputs, autocasts)
    to = own.wide if is_wide else own.activations
    inputs = tuple(Round.apply(x, to, to, False) if x.is_floating_point() else x for x in inputs)
    if isinstance(layer, MATMULS) or type(layer).__name__ == "TiedLinear":
        y = run_matmul(layer, own, *inputs)
    elif getattr(layer, "explicit", False):
        y = layer(*inputs, multiply=functools.partial(product, own))
    else:
        stored = own.batch_norm if is_norm(layer) else own.weights
        terms = {
            name: Round.apply(term, stored, stored, False)
            for name, term in layer.named_parameters(recurse=False)
        }
        y = functional_call(layer, terms, inputs) if terms else layer(*inputs)
    y = Round.apply(y, to, to, False)
    y.is_wide = is_wide
    return y


def emulate(
    model: Network, default: LayerFormats, by_layer: dict[str, LayerFormats]
) -> list[dict[str, Any]]:
    """Returns the optimizer's parameter groups, each with its formats."""
    groups = []
    for name, layer in model.layers.items():
        own = by_layer.get(name.split()[0], default)  # "1 relu" belongs to the batch norm "1".
        model.run[name] = functools.partial(run_emulated, layer, own, default.weights.is_fp32())
        if parameters := list(layer.parameters(recurse=False)):
            groups.append(parameter_group(parameters, own, is_norm(layer)))
    return groups
