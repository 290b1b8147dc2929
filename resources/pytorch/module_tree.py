# Giving layers and tensors the names that they have in Mantissa.
from torch import nn


def parent_for(root: nn.Module, path: str) -> tuple[nn.Module, str]:
    """The module that holds `path`, which is made if need be, and the last part of the path."""
    *parents, last = path.split(".")
    for part in parents:
        # `add_module` would refuse names that a module has for something else, such as "train".
        root = root._modules.setdefault(part, nn.Module())
    return root, last
