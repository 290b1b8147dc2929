#!/usr/bin/env python3
"""Writes tests/models/archives, with which the importer is tested where there is no PyTorch.

    make_archives.py [FOLDER]

Each model of archive_models.py gets its archive, its data, and in expected.json what PyTorch makes
of them in FP64. The other archives are for GANs, for random layers, and for mistakes.
"""

import copy
import json
import math
import re
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

sys.dont_write_bytecode = True
from archive_models import TASKS, Classifier, Task  # noqa: E402

BATCH, STEPS = 4, 3


def save(model: nn.Module, inputs: tuple[Tensor, ...], path: Path, dynamic: bool = True) -> None:
    """Compressed, and without stack traces, which hold the paths of the machine that wrote it."""
    shapes = tuple({0: torch.export.Dim.DYNAMIC} for _ in inputs) if dynamic else None
    examples = tuple(each.clone() for each in inputs)
    program = torch.export.export(copy.deepcopy(model), examples, dynamic_shapes=shapes)
    torch.export.save(program, path)
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            content = re.sub(rb'"stack_trace": "(\\.|[^"\\])*"', b'"stack_trace": ""', content)
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def loss_of(task: Task, model: nn.Module, batch: int) -> Tensor:
    inputs, targets = (each.split(BATCH)[batch] for each in (task.inputs, task.targets))
    outputs = model(inputs.double() if inputs.is_floating_point() else inputs)
    if task.loss == "cross-entropy":
        return F.cross_entropy(outputs.mT if outputs.dim() == 3 else outputs, targets)
    losses = {"mse": F.mse_loss, "l1": F.l1_loss, "bce": F.binary_cross_entropy_with_logits}
    return losses[task.loss](outputs, targets.double())


def digest(tensor: Tensor) -> dict[str, object]:
    """A sum in which each value's place counts."""
    places = torch.arange(tensor.numel(), dtype=torch.float64)
    return {"shape": tensor.shape, "sum": (tensor.flatten() * places.cos()).sum().item()}


def with_sgd(task: Task) -> dict[str, object]:
    model, losses = copy.deepcopy(task.model).double(), []
    optimizer = torch.optim.SGD(model.parameters(), 0.05, momentum=0.9)
    for step in range(STEPS):
        optimizer.zero_grad()
        losses.append(loss_of(task, model, step))
        losses[-1].backward()
        optimizer.step()
    state = {name: digest(tensor) for name, tensor in model.state_dict().items()}
    return {"losses": [loss.item() for loss in losses], "state": state}


def with_recipe(task: Task) -> list[float]:
    """Two passes over the data, with the first weight frozen."""
    model, losses = copy.deepcopy(task.model).double(), []
    _, *trained = model.parameters()
    next(model.parameters()).requires_grad_(False)
    groups = [
        {"params": [each for each in trained if each.dim() > 1], "weight_decay": 0.5},
        {"params": [each for each in trained if each.dim() < 2], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.8, 0.95), eps=1e-3)
    for step, share in enumerate((0.5, 1, 1, (1 + math.cos(math.pi / 2)) / 2)):
        for group in optimizer.param_groups:
            group["lr"] = 0.01 * share
        optimizer.zero_grad()
        loss = sum(loss_of(task, model, (2 * step + part) % 4) for part in range(2)) / 2
        loss.backward()
        nn.utils.clip_grad_norm_(trained, 0.1)
        optimizer.step()
        losses.append(loss.item())
    return losses


class Around(nn.Module):  # type: ignore[misc]
    """A linear layer, with a function of its result and of any other inputs."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__()
        self.layer, self.function = nn.Linear(4, 4), function

    def forward(self, x: Tensor, other: Tensor | None = None) -> object:
        return self.function(self.layer(x)) if other is None else self.layer(x) + other


def save_others(folder: Path) -> None:
    rows, images = torch.randn(2, 4), torch.randn(2, 3, 8, 8)
    save(Classifier(), (torch.randn(4, 3, 8, 8),), folder / "fixed_batch.pt2", dynamic=False)
    save(Classifier().eval(), (images,), folder / "eval_mode.pt2")
    save(Around(torch.relu), (rows, rows), folder / "two_inputs.pt2")
    save(Around(lambda x: (x, x.relu())), (rows,), folder / "two_outputs.pt2")
    unsupported = nn.Sequential(Around(lambda x: x.sort().values), Around(torch.digamma))
    save(unsupported, (rows,), folder / "unsupported.pt2")

    def drop_paths(x: Tensor) -> Tensor:
        return x * x.new_empty(x.shape[0], 1).bernoulli_(0.75).div_(0.75)

    features = nn.Sequential(nn.Conv2d(3, 4, 8), nn.Dropout2d(0.25), nn.Flatten())
    noisy = nn.Sequential(features, Around(drop_paths), nn.Dropout(0.25), nn.Linear(4, 10))
    save(noisy, (images,), folder / "noisy.pt2")

    generator = nn.Sequential(
        nn.ConvTranspose2d(5, 4, 4), nn.BatchNorm2d(4), nn.ReLU(), nn.ConvTranspose2d(4, 3, 4, 4)
    )
    save(generator.append(nn.Tanh()), (torch.randn(2, 5, 1, 1),), folder / "generator.pt2")
    discriminator = nn.Sequential(nn.Conv2d(3, 4, 4, 4), nn.LeakyReLU(0.2), nn.Conv2d(4, 1, 4))
    discriminator.append(nn.Sigmoid())
    save(discriminator, (torch.randn(2, 3, 16, 16),), folder / "discriminator.pt2")


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    lines = []
    for name, make_task in TASKS.items():
        torch.manual_seed(0)
        task = make_task()
        task.model(task.inputs)  # Gives lazy layers their size, and batch norms a history.
        save(task.model, (task.inputs[:2],), folder / f"{name}.pt2")
        save_file({"inputs": task.inputs, "targets": task.targets}, folder / f"{name}.safetensors")
        first, _ = next(task.model.named_parameters())
        expected = {"loss": task.loss, "frozen": first, "recipe": with_recipe(task)}
        lines.append(f'"{name}": {json.dumps(expected | with_sgd(task))}')
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    save_others(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "models/archives")
