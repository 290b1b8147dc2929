# Starting from saved weights.
import re

from safetensors.torch import load_file
from torch import nn


def load_weights(model: nn.Module, path: str) -> None:
    """A last layer that was saved for other classes, or not at all, keeps its random weights."""
    own = model.state_dict()
    saved = load_file(path)
    if not saved.keys() <= own.keys():
        # Wrappers such as torch.compile and DataParallel add parts to the names.
        wrappers = r"(?:^|(?<=\.))(_orig_mod|module|_\w+_wrapped_module)\."
        saved = {re.sub(wrappers, "", name): tensor for name, tensor in saved.items()}
        first = next(iter(own))
        prefix = min((name for name in saved if name.endswith(first)), key=len).removesuffix(first)
        saved = {name.removeprefix(prefix): tensor for name, tensor in saved.items()}
    fitting = {
        name: saved[name] for name in own if name in saved and saved[name].shape == own[name].shape
    }
    for name in model.load_state_dict(fitting, strict=False).missing_keys:
        print(f"{name} is not loaded.")
