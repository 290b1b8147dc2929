# The metric.
import torch
from cross_entropy import losses_of

METRIC = "test_loss"


def score_of(logits: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    return losses_of(logits, tokens)
