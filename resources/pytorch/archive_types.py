# Applying a recipe to an archive's model, op by op.
import functools

import torch
from archive import Archive
from archive_ops import Arguments, OpFunction
from exported import RECIPES
from floats import cast_floats
from module_types import apply_recipe, store_weights
from op_classes import NORM_OPS, ops_with_width
from torch import nn


def run_op_in(dtype: torch.dtype, name: str, function: OpFunction, arguments: Arguments) -> object:
    if name == "batch_norm" and arguments["running_var"] is not None:
        # It writes to its statistics, so they cannot be cast. Those in FP32 take any input.
        own = arguments["running_var"].dtype
        arguments["input"] = arguments["input"].to(dtype if own == torch.float32 else own)
    elif name in NORM_OPS and getattr(arguments.get("weight"), "dtype", None) == torch.float32:
        arguments = cast_floats(arguments, torch.float32)
    elif name != "embedding":  # Only the rows that it fetches need a cast.
        arguments = cast_floats(arguments, dtype)
    return cast_floats(function(arguments), dtype)


def set_types(model: nn.Module, name: str) -> None:
    """`model` is an archive's, or the module that was exported."""
    if not isinstance(model, Archive):
        apply_recipe(model, name)
        return
    recipe = RECIPES[name]
    store_weights(model, recipe, model.prefix)
    in_fp32 = [layer for layer, dtype in recipe.layers.items() if dtype == torch.float32]
    for op, is_wide in ops_with_width(model, recipe.weights == torch.float32, in_fp32):
        dtype = recipe.layers.get(op.layer, torch.float32 if is_wide else recipe.activations)
        op.wrap(functools.partial(run_op_in, dtype, op.name))
