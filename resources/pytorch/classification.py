# The loss and the metric.
import torch
from exported import LABEL_SMOOTHING

METRIC = "accuracy"


def loss_of(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)


def score_of(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A prediction that holds NaN counts as wrong."""
    return (logits.argmax(1) == labels) & ~logits.isnan().any(1)
