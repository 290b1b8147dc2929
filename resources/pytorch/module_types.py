# Applying a recipe to a module of your own, by the names of its submodules.
import functools
from collections.abc import Callable
from typing import NamedTuple

import torch
from exported import RECIPES
from floats import cast_floats
from torch import nn


class Recipe(NamedTuple):
    weights: torch.dtype
    activations: torch.dtype
    # The type of a module's own ops, but not of its children's. "forward" is the model itself.
    layers: dict[str, torch.dtype] = {}
    # Tensors of the state dict, or modules that hold them, with another type than `weights`.
    weights_of: dict[str, torch.dtype] = {}


def is_narrow(dtype: torch.dtype) -> bool:
    return dtype in (torch.float16, torch.bfloat16)


def store_weights(model: nn.Module, recipe: Recipe, prefix: str = "") -> None:
    state = model.state_dict(prefix=prefix, keep_vars=True)
    types = {}
    for name, tensor in state.items():
        if own := recipe.weights_of.get(name) or recipe.weights_of.get(name.rpartition(".")[0]):
            types[tensor] = own  # A tied weight has several names.
    for tensor in state.values():
        if isinstance(tensor, torch.Tensor) and tensor.is_floating_point():
            tensor.data = tensor.data.to(types.get(tensor, recipe.weights))


def apply_recipe(model: nn.Module, name: str = "") -> nn.Module:
    """Changes `model` in place to train in one of `RECIPES`, by default the last.

    The model then autocasts by itself, and returns outputs in full precision, for the loss. For a
    GAN, pass `nn.ModuleDict({"generator": ..., "discriminator": ...})`.
    """
    recipe = RECIPES[name or list(RECIPES)[-1]]
    modules = dict(model.named_modules(remove_duplicate=False))
    modules |= {f"{path}.forward".lstrip("."): module for path, module in modules.items()}
    known = modules.keys() | model.state_dict().keys()
    if missing := [each for each in recipe.layers | recipe.weights_of if each not in known]:
        raise ValueError(
            f"The recipe names {', '.join(map(repr, missing))}, which this "
            f"{type(model).__name__} does not have. Pass the module that was exported, with no "
            "wrapper around it, or change the names in RECIPES."
        )
    store_weights(model, recipe)
    named = {modules[layer]: dtype for layer, dtype in recipe.layers.items()}
    networks = list(model.values()) if type(model) is nn.ModuleDict else [model]
    for module in model.modules():
        typed = functools.partial(
            run_module, recipe, named.get(module), module in networks, module, module.forward
        )
        module.forward = functools.update_wrapper(typed, module.forward)
        if isinstance(module, nn.TransformerEncoderLayer):
            module.register_forward_pre_hook(keep_submodules)
    return model


def keep_submodules(module: nn.Module, inputs: object) -> None:
    """An encoder layer that has no hook evaluates in one kernel, without calling its submodules."""


def run_module(
    recipe: Recipe,
    own: torch.dtype | None,
    is_network: bool,
    module: nn.Module,
    forward: Callable[..., object],
    /,
    *args: object,
    **kwargs: object,
) -> object:
    """`own` is the module's type, if the recipe names it."""
    dtype = own or recipe.activations
    weight = getattr(module, "weight", None)
    if isinstance(weight, torch.Tensor) and weight.dim() == 1 and is_narrow(weight.dtype):
        args, kwargs = cast_floats((args, kwargs), weight.dtype)  # Such a norm takes no other type.
    elif own or not is_narrow(dtype) or (is_network and is_narrow(recipe.weights)):
        args, kwargs = cast_floats((args, kwargs), dtype)

    tensors = [x for x in (*args, *kwargs.values()) if isinstance(x, torch.Tensor)]
    device = (tensors or [*module.parameters(), torch.empty(0)])[0].device.type
    callers = torch.promote_types(recipe.weights, torch.float32)
    if torch.is_autocast_enabled(device) and not is_network:
        callers = torch.get_autocast_dtype(device)
    with torch.autocast(device, dtype if is_narrow(dtype) else None, enabled=is_narrow(dtype)):
        output = forward(*args, **kwargs)
    # As under autocast, an FP32 output stays in FP32 up to the next matmul.
    if callers != recipe.activations or (own and is_narrow(own)):
        return cast_floats(output, callers)
    return output
