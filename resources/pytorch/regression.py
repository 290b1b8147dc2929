# The metric is the squared error, whatever the loss.
import torch

METRIC = "test_error"


def score_of(predictions: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return (predictions.flatten().double() - targets.flatten()) ** 2
