# Preparing an archive's graph to be run op by op.
from collections.abc import Sequence

import torch
from archive_ops import is_in_place, is_view
from torch import fx


def detached(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [x.detach() if isinstance(x, torch.Tensor) else x for x in tensors]


def flat_graph(module: fx.GraphModule) -> fx.Graph:
    """With the subgraphs of `torch.no_grad` and `torch.autocast` inlined, and with no op whose
    result is unused. Among those are assertions of the example's types, which a recipe breaks."""
    graph = module.graph
    for node in list(graph.nodes):
        if not str(node.target).startswith("wrap_with_"):
            continue
        place = next(n for n, each in enumerate(node.args) if getattr(each, "op", "") == "get_attr")
        inner = flat_graph(module.get_submodule(node.args[place].target))
        inputs = dict(zip(inner.find_nodes(op="placeholder"), node.args[place + 1 :], strict=True))
        with graph.inserting_before(node):
            results = graph.graph_copy(inner, inputs)
        has_no_grad = "set_grad_enabled" in str(node.target) and not node.args[0]
        node.target, node.args = detached if has_no_grad else list, (results,)
    for node in reversed(graph.nodes):
        if not node.users and node.op not in ("placeholder", "output") and not is_in_place(node):
            graph.erase_node(node)
    return graph


def drop_last_sigmoid(graph: fx.Graph) -> None:
    """A GAN's losses take logits."""
    [node] = graph.find_nodes(op="output")[0].args[0]
    while is_view(node):
        node = node.args[0]
    if str(node.target).startswith("aten.sigmoid"):
        node.target = torch.ops.aten.alias.default
