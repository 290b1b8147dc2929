# The recipes. Each is a class that trains one network.
from collections.abc import Callable
from typing import Protocol

import torch
from network import Network


class Trainer(Protocol):
    device: torch.device
    model: Network
    optimizer: torch.optim.Optimizer

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """The outputs are in full precision, for the loss."""

    def update(self, loss: torch.Tensor) -> None:
        """The backward pass and the optimizer's step."""


MakeTrainer = Callable[[Network, str], Trainer]
