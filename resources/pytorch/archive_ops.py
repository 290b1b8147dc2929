# The ops of an archive's graph. The graph has the mode, the device and the types of the example
# that it was exported with, so each op is told the present ones.
import math
from collections.abc import Callable
from typing import Any

import torch
from attention import explicit_attention, fused_attention
from dropout import Masks, dropped
from torch import fx

Arguments = dict[str, Any]
OpFunction = Callable[[Arguments], Any]


def is_view(node: fx.Node) -> bool:
    """Picking one of an op's results counts as one too."""
    return bool(getattr(node.target, "is_view", node.op == "call_function"))


def is_in_place(node: fx.Node) -> bool:
    return hasattr(node.target, "_schema") and node.target._schema.is_mutable


def shares_memory(node: fx.Node) -> bool:
    """Whether a write to its result must reach another node's."""
    if is_in_place(node) and shares_memory(node.args[0]):
        return True
    views = [each for each in (node, *node.users) if is_view(each)]
    return node.op == "placeholder" or bool(views)


def layer_of(node: fx.Node) -> str:
    """The path of the innermost module that ran it."""
    path, _ = [("", ""), *node.meta.get("nn_module_stack", {}).values()][-1]
    is_path = path and "," not in path and not path.startswith("_empty_nn_module_stack")
    return str(path) if is_path else "forward"


class Op:
    def __init__(self, node: fx.Node, layer: str, is_constant: bool, explicit: bool) -> None:
        self.node, self.layer = node, layer
        self.is_constant = is_constant  # It depends on neither the input nor the state dict.
        self.schema: Any = getattr(node.target, "_schema", None)  # Sizes and tuples have none.
        self.name = self.schema.name.removeprefix("aten::").rstrip("_") if self.schema else ""
        if self.name == "scaled_dot_product_attention" and explicit:
            self.name = "explicit_attention"
        self.function: OpFunction = self.call
        self.training = True

    def named(self, args: tuple[Any, ...], kwargs: Arguments) -> Arguments:
        names = (each.name for each in self.schema.arguments)
        return dict(zip(names, args, strict=False)) | dict(kwargs)

    def run(self, values: dict[fx.Node, Any], device: torch.device, wide: torch.dtype) -> object:
        args, kwargs = fx.map_arg((self.node.args, self.node.kwargs), values.__getitem__)
        if not self.schema:
            return self.node.target(*args, **kwargs)
        arguments = self.named(args, kwargs)
        if "device" in arguments:
            arguments["device"] = device
        if arguments.get("dtype") and arguments["dtype"].is_floating_point:
            arguments["dtype"] = wide
        if not self.is_constant:
            return self.function(arguments)
        with torch.autocast(device.type, enabled=False):  # Positions and masks keep all their bits.
            result = self.function(arguments)
        return result.to(wide) if getattr(result, "dtype", None) == torch.float32 else result

    def call(self, arguments: Arguments) -> object:
        x = next(iter(arguments.values()), None)
        if self.name in ("dropout", "feature_dropout") and x is not None:
            probability = arguments["p"] if self.training and arguments["train"] else 0
            result = dropped(x, probability, by_channel=self.name == "feature_dropout")
            return x.copy_(result) if is_in_place(self.node) and probability else result
        if self.name == "bernoulli" and x is not None:  # Stochastic depth divides it by p.
            share = arguments.get("p", 0.5)
            result = torch.full_like(x, share)
            if self.training and share < 1:
                result = Masks.kept(x.shape, 1 - share, x.device).to(x.dtype)
            return x.copy_(result) if is_in_place(self.node) else result
        if self.name.endswith("attention"):
            attend = explicit_attention if self.name == "explicit_attention" else fused_attention
            return attend(**arguments | ({} if self.training else {"dropout_p": 0}))
        if self.name == "batch_norm" and not self.training and arguments["running_var"] is not None:
            arguments["training"] = False
        if not self.training and is_in_place(self.node) and self.node.args[0].op == "placeholder":
            return x  # Batch norm counts only the batches of training.
        if self.name == "masked_fill" and x is not None and x.is_floating_point():
            value = arguments["value"]  # It may be `finfo(x.dtype).min` of the example's type.
            if not isinstance(value, torch.Tensor) and abs(value) > torch.finfo(x.dtype).max:
                arguments["value"] = math.copysign(math.inf, value)
        return self.node.target(**arguments)

    def wrap(self, rule: Callable[[OpFunction, Arguments], Any]) -> None:
        """Lets `rule` call the op. It may replace the arguments, even one that the op writes to."""
        call = self.function
        if not is_in_place(self.node):
            self.function = lambda arguments: rule(call, arguments)
            return
        writes_back = shares_memory(self.node.args[0])

        def function(arguments: Arguments) -> object:
            result = rule(lambda own: call(own | {"self": own["self"].clone()}), dict(arguments))
            return arguments["self"].copy_(result) if writes_back else result

        self.function = function
