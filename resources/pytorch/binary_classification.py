# The metric.
import torch

METRIC = "accuracy"


def score_of(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """A logit that is NaN counts as wrong."""
    return torch.where(targets.flatten() > 0.5, logits.flatten() > 0, logits.flatten() <= 0)
