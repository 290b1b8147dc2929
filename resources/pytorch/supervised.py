# The training loop and the evaluation.
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from exported import ACCUMULATE, BATCH, STEPS, TRAINERS, loss_of, score_of
from rates import set_rate
from torch import nn
from torch.utils.data import DataLoader, Dataset
from trainer import MakeTrainer, Trainer, take_step

Step = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def step_with(trainer: Trainer, loss_fn: Step) -> Step:
    """A step takes the examples of all its batches at once."""

    def step(inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        xs, ys = (
            inputs.tensor_split(ACCUMULATE),
            targets.to(trainer.device).tensor_split(ACCUMULATE),
        )
        return take_step(trainer, lambda number: loss_fn(trainer.forward(xs[number]), ys[number]))

    return step


def make_step(model: nn.Module, loss_fn: Step, device: str = "cuda") -> Step:
    """A training step in the last recipe, for a loop of your own. Its schedule lasts `STEPS`."""
    trainer = list(TRAINERS.values())[-1](model, device)
    step, numbers = step_with(trainer, loss_fn), itertools.count()

    def scheduled_step(inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        set_rate(trainer.optimizer, next(numbers), STEPS)
        return step(inputs, targets)

    return scheduled_step


class Training:
    def __init__(self, model: nn.Module, make_trainer: MakeTrainer, device: str) -> None:
        self.trainers = [make_trainer(model, device)]

    def steps(self, batches: Iterable[Any]) -> Iterator[dict[str, float]]:
        step = step_with(self.trainers[0], loss_of)
        for inputs, targets in batches:
            yield {"loss": step(inputs, targets).item()}

    def evaluate(self, test: Dataset) -> float:
        """The mean over all that is predicted: examples, or their pixels or tokens."""
        total, count = 0.0, 0
        for inputs, targets in DataLoader(test, BATCH):
            scores = score_of(self.trainers[0].forward(inputs).cpu(), targets)
            total, count = total + scores.double().sum().item(), count + scores.numel()
        return total / count if count else float("nan")
