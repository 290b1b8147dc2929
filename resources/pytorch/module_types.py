# Applying a recipe to a module of your own, by the names of its submodules.
from typing import Any, NamedTuple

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
    running: list[tuple[torch.autocast, torch.dtype | None]] = []
    for module in model.modules():
        hooks = TypeHooks(recipe, named.get(module), module in networks, running)
        module.register_forward_pre_hook(hooks.enter, with_kwargs=True)
        module.register_forward_hook(hooks.leave, always_call=True)
    return model


class TypeHooks(NamedTuple):
    recipe: Recipe
    own: torch.dtype | None  # If the recipe names the module.
    is_network: bool
    running: list[tuple[torch.autocast, torch.dtype | None]]  # Of the modules that called it.

    def enter(self, module: nn.Module, *arguments: object) -> object:
        dtype = self.own or self.recipe.activations
        is_narrow = dtype.itemsize == 2
        accelerator = next(module.parameters(), torch.empty(0)).device.type
        device = self.running[-1][0].device if self.running else accelerator
        autocast = torch.autocast(device, dtype if is_narrow else None, enabled=is_narrow)
        self.running.append((autocast.__enter__(), self.own))
        weight = getattr(module, "weight", None)
        if isinstance(weight, torch.Tensor) and weight.dim() == 1 and weight.dtype.itemsize == 2:
            return cast_floats(arguments, weight.dtype)  # A 16-bit norm takes no wider input.
        if self.own or (self.is_network and self.recipe.weights != torch.float32):
            return cast_floats(arguments, dtype)
        return None

    def leave(self, module: nn.Module, inputs: object, output: Any) -> Any:  # noqa: ANN401
        self.running.pop()[0].__exit__(None, None, None)
        if self.is_network:
            return cast_floats(output, torch.promote_types(self.recipe.weights, torch.float32))
        if self.running and (callers := self.running[-1][1]):
            return cast_floats(output, callers)
        # As under autocast, FP32 outputs stay in FP32 up to the next matmul.
        is_narrow = self.own is not None and self.own.itemsize == 2
        return cast_floats(output, self.recipe.activations) if is_narrow else None
