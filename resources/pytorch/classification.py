# The metric.
import torch
from cross_entropy import IGNORED_LABEL, rows_of

METRIC = "accuracy"


def score_of(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A prediction that holds NaN counts as wrong."""
    rows, labels = rows_of(logits), labels.flatten()
    return ((rows.argmax(1) == labels) & ~rows.isnan().any(1))[labels != IGNORED_LABEL]
