# The model of a `torch.export` archive. PyTorch's own module for one has no evaluation mode, and
# keeps the example's device and types, so this one runs the graph itself.
import functools
from collections.abc import Callable
from typing import Any

import torch
from archive_graph import drop_last_sigmoid, flat_graph
from archive_ops import Op, is_in_place, is_view, layer_of
from floats import map_floats
from module_tree import parent_for
from recompute import recomputed
from torch import fx, nn
from torch.export.graph_signature import InputKind

Values = dict[fx.Node, Any]


class Archive(nn.Module):  # type: ignore[misc]
    """Its `state_dict` has the keys of the module that was exported."""

    def __init__(
        self,
        path: str,
        prefix: str = "",
        logits: bool = False,
        explicit_attention: bool = False,
        blocks: dict[str, int] | None = None,
    ) -> None:
        """`prefix` is what a recipe has before this network's layers. With `blocks`, the layers
        that have one number are run again together for the backward pass."""
        super().__init__()
        with open(path, "rb") as file:
            program = torch.export.load(file)
        graph = flat_graph(program.graph_module)
        if logits:
            drop_last_sigmoid(graph)
        specs = program.graph_signature.input_specs
        inputs = dict(zip(graph.find_nodes(op="placeholder"), specs, strict=True))
        self.prefix, self.blocks = prefix, blocks
        self.stored = {node: spec.target for node, spec in inputs.items() if spec.target}
        [self.input] = inputs.keys() - self.stored.keys()
        [self.output] = graph.find_nodes(op="output")[0].args[0]
        varying = {
            self.input,
            *(n for n, name in self.stored.items() if name in program.state_dict),
        }
        self.ops: list[Op] = []
        for node in graph.nodes:
            if node.op != "call_function":
                continue
            is_size = isinstance(node.meta.get("val"), int | torch.SymInt)
            if not is_size and varying.intersection(node.all_input_nodes):
                varying.add(node)
            self.ops.append(
                Op(node, prefix + layer_of(node), node not in varying, explicit_attention)
            )
        self.last_reader = {each: node for node in graph.nodes for each in node.all_input_nodes}
        self.hold_tensors(program)

    def hold_tensors(self, program: torch.export.ExportedProgram) -> None:
        tied: dict[object, torch.Tensor] = {}
        for spec in program.graph_signature.input_specs:
            if spec.kind == InputKind.USER_INPUT:
                continue
            tensor = program.state_dict.get(spec.target, program.constants.get(spec.target))
            parent, name = parent_for(self, spec.target)
            if spec.kind == InputKind.PARAMETER:
                place = tensor.data_ptr(), tensor.shape, tensor.stride()
                parent._parameters[name] = tied.setdefault(place, nn.Parameter(tensor.clone()))
                continue
            parent._buffers[name] = tensor.clone()
            if spec.target not in program.state_dict:
                parent._non_persistent_buffers_set.add(name)

    def train(self, mode: bool = True) -> nn.Module:
        for op in self.ops:
            op.training = mode
        return super().train(mode)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        examples, batch = len(x), self.input.meta["val"].shape[0]
        if isinstance(batch, int) and examples < batch and not self.training:
            x = x[torch.arange(batch) % examples]  # It was exported with a fixed batch.
        buffers = dict(self.named_buffers(remove_duplicate=False))
        tensors = dict(self.named_parameters(remove_duplicate=False)) | buffers
        values = {node: tensors[name] for node, name in self.stored.items()} | {self.input: x}
        wide = torch.promote_types(next(self.parameters()).dtype, torch.float32)
        run = functools.partial(self.run, x.device, wide)
        if self.blocks is None or not self.training:
            return run(self.ops, values)[self.output][:examples]
        for ops in self.ops_by_block(self.blocks):
            read = {n: values[n] for op in ops for n in op.node.all_input_nodes if n in values}
            statistics = [each for node, each in read.items() if self.stored.get(node) in buffers]
            values = {node: each for node, each in values.items() if node not in read}
            # The input tells the checkpoint which device's random numbers to draw again.
            values |= recomputed(functools.partial(run_block, run, ops, read), statistics, x)
        return values[self.output]

    def run(self, device: torch.device, wide: torch.dtype, ops: list[Op], values: Values) -> Values:
        """Leaves in `values` only what later ops read."""
        for op in ops:
            values[op.node] = op.run(values, device, wide)
            for node in op.node.all_input_nodes:
                if self.last_reader[node] is op.node:
                    del values[node]
        return values

    def ops_by_block(self, blocks: dict[str, int]) -> list[list[Op]]:
        """Sizes, and modules that only make views, belong to the block before them."""
        groups: list[list[Op]] = [[]]
        running = None
        for op in self.ops:
            block = blocks.get(op.layer, running) if op.schema and not op.is_constant else running
            if block != running:
                groups.append([])
            groups[-1].append(op)
            running = block
        return [ops for ops in groups if ops]


def run_block(
    run: Callable[[list[Op], Values], Values], ops: list[Op], inputs: Values, _: torch.Tensor
) -> Values:
    """Ops that work in place get copies of the inputs, since the second pass needs them too."""
    values = dict(inputs)
    for written in (op.node.args[0] for op in ops if is_in_place(op.node)):
        while written not in inputs and (is_in_place(written) or is_view(written)):
            written = written.args[0]
        if written in inputs and written.op != "placeholder":
            values[written] = map_floats(torch.clone, inputs[written])
    return run(ops, values)
