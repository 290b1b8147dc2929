# The loss, for a target that has a value for each output.
import torch
from exported import LOSS


def loss_of(predictions: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return LOSS(predictions, targets.to(predictions.dtype).reshape(predictions.shape))
