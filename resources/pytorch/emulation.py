# Emulating formats. Tensors stay in FP32 and only their values are rounded, so this shows how a
# recipe trains, but saves neither time nor memory.
import functools
from typing import Any, NamedTuple

import torch
from network import Network
from torch import nn
from torch.autograd.function import FunctionCtx
from torch.func import functional_call


class Format(NamedTuple):
    exponent_bits: int
    mantissa_bits: int
    largest: float
    saturates: bool = False
    ties_away: bool = False


class LayerFormats(NamedTuple):
    weights: Format
    batch_norm: Format
    activations: Format  # And their gradients.
    operands: Format  # The weights and activations that enter a matmul or a convolution.
    gradient_operands: Format
    sums: Format  # What a matmul writes, such as a weight's gradient.
    optimizer_state: Format
    scaled_operands: bool
    master_copy: bool
    stochastic_rounding: bool


def rounded(
    x: torch.Tensor, to: Format | None, scaled: bool = False, stochastic: bool = False
) -> torch.Tensor:
    """`scaled` first multiplies by the largest power of two at which all values fit."""
    if to is None or (to.exponent_bits, to.mantissa_bits) == (8, 23):
        return x
    size, scale = x.double().abs(), 1.0
    if scaled:
        room = to.largest / size.nan_to_num(0, 0).max()
        scale = torch.exp2(room.clamp(2.0**-120, 2.0**120).log2().floor())
    size = size * scale
    exponent = (torch.frexp(size).exponent - 1).clamp(min=2 - 2 ** (to.exponent_bits - 1))
    last_place = torch.exp2(exponent.double() - to.mantissa_bits)
    places = size / last_place
    if stochastic:
        places = (places + torch.rand_like(places)).floor()
    size = last_place * ((places + 0.5).floor() if to.ties_away else places.round())
    size = torch.where(size > to.largest, to.largest if to.saturates else torch.inf, size)
    return torch.where(x.isfinite(), (size / scale).copysign(x).float(), x)


class Round(torch.autograd.Function):  # type: ignore[misc]
    """Rounds a tensor to one format, and its gradient to another."""

    @staticmethod
    def forward(
        ctx: FunctionCtx,
        x: torch.Tensor,
        to: Format | None,
        gradient_to: Format | None,
        scaled: bool,
    ) -> torch.Tensor:
        ctx.gradient_to, ctx.scaled = gradient_to, scaled
        return rounded(x, to, scaled).view_as(x)

    @staticmethod
    def backward(ctx: FunctionCtx, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        return rounded(gradient, ctx.gradient_to, ctx.scaled), None, None, None


def run_matmul(layer: nn.Module, own: LayerFormats, x: torch.Tensor) -> torch.Tensor:
    weight = Round.apply(layer.weight, own.weights, own.sums, False)
    x, weight = (Round.apply(each, own.operands, None, own.scaled_operands) for each in (x, weight))
    y = functional_call(layer, {"weight": weight, "bias": None}, x)
    y = Round.apply(y, None, own.gradient_operands, own.scaled_operands)
    if layer.bias is None:
        return y
    bias = Round.apply(Round.apply(layer.bias, own.weights, None, False), own.sums, own.sums, False)
    return y + bias if y.dim() == 2 else Round.apply(y, own.sums, None, False) + bias[:, None, None]


def run_emulated(layer: nn.Module, own: LayerFormats, *inputs: torch.Tensor) -> torch.Tensor:
    inputs = tuple(Round.apply(x, own.activations, own.activations, False) for x in inputs)
    if isinstance(layer, nn.BatchNorm2d):
        terms = {
            name: Round.apply(term, own.batch_norm, own.batch_norm, False)
            for name, term in layer.named_parameters(recurse=False)
        }
        y = functional_call(layer, terms, inputs)
    elif isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
        y = run_matmul(layer, own, *inputs)
    else:
        y = layer(*inputs)
    return Round.apply(y, own.activations, own.activations, False)


def emulate(
    model: Network, default: LayerFormats, by_layer: dict[str, LayerFormats]
) -> list[dict[str, Any]]:
    """Returns the optimizer's parameter groups, each with its formats."""
    groups = []
    for name, layer in model.layers.items():
        own = by_layer.get(name.split()[0], default)  # "1 relu" belongs to the batch norm "1".
        model.run[name] = functools.partial(run_emulated, layer, own)
        stored = own.batch_norm if isinstance(layer, nn.BatchNorm2d) else own.weights
        kept = None if own.master_copy else stored
        parameters = list(layer.parameters(recurse=False))
        for parameter in parameters:
            parameter.detach().copy_(rounded(parameter.detach(), kept))
        if parameters:
            groups.append({"params": parameters, "formats": own, "weight_format": kept})
    return groups
