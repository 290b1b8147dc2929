# The training loop and the evaluation.
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from exported import BATCH, TRAINERS, loss_of, score_of
from torch import nn
from torch.utils.data import DataLoader, Dataset
from trainer import MakeTrainer, Trainer

Step = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def step_with(trainer: Trainer, loss_fn: Step) -> Step:
    def step(inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        loss = loss_fn(trainer.forward(inputs), targets.to(trainer.device))
        trainer.update(loss)
        return loss.detach()

    return step


def make_step(model: nn.Module, loss_fn: Step, device: str = "cuda") -> Step:
    """A training step in the last recipe, for a loop of your own."""
    return step_with(list(TRAINERS.values())[-1](model, device), loss_fn)


class Training:
    def __init__(self, model: nn.Module, make_trainer: MakeTrainer, device: str) -> None:
        self.trainers = [make_trainer(model, device)]

    def steps(self, batches: Iterable[Any]) -> Iterator[dict[str, float]]:
        step = step_with(self.trainers[0], loss_of)
        for inputs, targets in batches:
            yield {"loss": step(inputs, targets).item()}

    def evaluate(self, test: Dataset) -> float:
        total = 0.0
        for inputs, targets in DataLoader(test, BATCH):
            total += score_of(self.trainers[0].forward(inputs).cpu(), targets).sum().item()
        return total / len(test)
