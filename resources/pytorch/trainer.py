# The recipes. Each is a class that trains one network.
from collections.abc import Callable
from typing import Any, Protocol

import torch
from exported import ACCUMULATE
from torch import nn


class Trainer(Protocol):
    device: torch.device
    model: nn.Module
    optimizer: torch.optim.Optimizer

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """The outputs are in full precision, for the loss."""

    def backward(self, loss: torch.Tensor) -> None:
        """Adds to the gradients."""

    def update(self, loss: torch.Tensor) -> None:
        """The last backward pass of a step, and the optimizer's step."""


MakeTrainer = Callable[[Any, str], Trainer]


def take_step(trainer: Trainer, loss_of_batch: Callable[[int], torch.Tensor]) -> torch.Tensor:
    """A step's loss and gradient are the means over its batches."""
    shares = []
    for number in range(ACCUMULATE):
        share = loss_of_batch(number) / ACCUMULATE
        (trainer.update if number == ACCUMULATE - 1 else trainer.backward)(share)
        shares.append(share.detach())
    return torch.stack(shares).sum()
