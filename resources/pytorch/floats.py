# Casting the tensors among a function's arguments or results.
from collections.abc import Callable
from typing import Any

import torch


def map_floats(function: Callable[[torch.Tensor], torch.Tensor], value: Any) -> Any:  # noqa: ANN401
    """Integers, such as tokens and masks, stay as they are."""
    if isinstance(value, torch.Tensor):
        return function(value) if value.is_floating_point() else value
    if isinstance(value, list) or type(value) is tuple:
        return type(value)(map_floats(function, each) for each in value)
    if type(value) is dict:
        return {key: map_floats(function, each) for key, each in value.items()}
    return value


def cast_floats(value: Any, dtype: torch.dtype) -> Any:  # noqa: ANN401
    return map_floats(lambda x: x.to(dtype), value)
