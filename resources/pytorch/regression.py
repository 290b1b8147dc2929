# The loss and the metric.
import torch

METRIC = "test_error"


def loss_of(predictions: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.mse_loss(predictions.squeeze(1), targets.to(predictions.dtype))


def score_of(predictions: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return (predictions.squeeze(1).double() - targets) ** 2
