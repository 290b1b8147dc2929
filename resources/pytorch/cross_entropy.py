# The loss.
import torch
from exported import LABEL_SMOOTHING

IGNORED_LABEL = -100


def rows_of(logits: torch.Tensor) -> torch.Tensor:
    """The classes are on the second axis of (N, C, H, W), and otherwise on the last."""
    return (logits.movedim(1, -1) if logits.dim() == 4 else logits).flatten(0, -2)


def losses_of(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """For each label. An ignored one's is zero."""
    return torch.nn.functional.cross_entropy(
        rows_of(logits), labels.flatten(), reduction="none", label_smoothing=LABEL_SMOOTHING
    )


def loss_of(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """PyTorch's own mean is NaN if all labels are ignored."""
    return losses_of(logits, labels).sum() / (labels != IGNORED_LABEL).sum().clamp(min=1)
