#!/usr/bin/env python3
"""Holds mantissa-cli against PyTorch on the same weights and batches.

Needs torch, torchvision and safetensors.

    parity.py build/bin/mantissa-cli [--device cuda] [--seed N] [MODEL:CHANNELS:SIZE:BATCH ...]

fp64, fp32: the losses, and FP32's gradient, agree with PyTorch's in FP64.
fp16, bf16: one step's gradient is about as far from the FP64 gradient as torch.autocast's is,
            so that too much rounding and too little both fail. For an MLP in FP16 the band is
            so wide that only a gross error does.
"""

import argparse
import copy
import csv
import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

sys.dont_write_bytecode = True
import models  # noqa: E402

CLASSES = 7
STEPS = 4
LOSS_SCALE = 8.0
TRAJECTORIES = (  # recipe, optimizer, learning rate, steps, relative tolerance
    ("fp64", "sgd", 0.01, STEPS, 1e-6),
    ("fp64", "adam", 0.001, STEPS, 1e-5),
    ("fp32", "sgd", 0.001, 1, 1e-4),  # a deep net amplifies FP32 noise too fast for more steps
)


def write_idx(path: Path, values: torch.Tensor) -> None:
    header = struct.pack(f">4B{values.dim()}I", 0, 0, 8, values.dim(), *values.shape)
    path.write_bytes(header + values.numpy().tobytes())


def calm_residual_branches(model: torch.nn.Module) -> None:
    """At its default initialisation a deep net turns rounding into gradient errors of 100%."""
    for block in model.modules():
        if getattr(block, "use_res_connect", False) or hasattr(block, "downsample"):
            branch = [m for name, m in block.named_modules() if not name.startswith("downsample")]
            [m for m in branch if isinstance(m, torch.nn.BatchNorm2d)][-1].weight.data *= 0.1


class Case:
    """One model with random weights and images, in memory and on disk."""

    def __init__(self, spec: str, folder: Path, command: list[str]) -> None:
        name, *sizes = spec.split(":")
        channels, resolution, self.batch = map(int, sizes)
        count = self.batch * STEPS
        self.folder = folder
        self.model = models.classifier(name, channels, resolution, CLASSES)
        calm_residual_branches(self.model)
        self.images = torch.randint(
            256, (count, resolution, resolution, channels), dtype=torch.uint8
        )
        self.labels = (torch.arange(count) % CLASSES)[torch.randperm(count)]
        (folder / "data").mkdir()
        for split in ("train", "t10k"):
            images = self.images.squeeze(-1)
            write_idx(folder / f"data/{split}-images-idx{images.dim()}-ubyte", images)
            write_idx(folder / f"data/{split}-labels-idx1-ubyte", self.labels.byte())
        save_file(self.model.state_dict(), folder / "start.safetensors")
        self.command = command + [
            "--model", name, "--data", str(folder / "data"), "--resolution", str(resolution),
            "--batch", str(self.batch), "--weights", str(folder / "start.safetensors"),
            "--no-shuffle", "--eval-images", "0", "--json",
        ]  # fmt: skip

    def run(self, *options: object) -> Path:
        command = [*self.command, "--out", tempfile.mkdtemp(dir=self.folder), *map(str, options)]
        return Path(json.loads(subprocess.check_output(command))[0]["dir"])

    def loss(self, model: torch.nn.Module, step: int) -> torch.Tensor:
        rows = slice(step * self.batch, (step + 1) * self.batch)
        images = self.images[rows].permute(0, 3, 1, 2).double() / 127.5 - 1
        logits = model(images.to(next(model.parameters()).dtype).contiguous())
        return torch.nn.functional.cross_entropy(logits, self.labels[rows])

    def loss_error(self, recipe: str, optimizer: str, lr: float, steps: int) -> float:
        model = copy.deepcopy(self.model).double()
        options = ["--precision", recipe, "--optimizer", optimizer, "--lr", lr, "--steps", steps]
        if optimizer == "sgd":
            update = torch.optim.SGD(model.parameters(), lr, momentum=0.9)
            options += ["--momentum", 0.9]
        else:
            update = torch.optim.Adam(model.parameters(), lr)
        with open(self.run(*options) / "metrics.csv") as rows:
            ours = [float(row["loss"]) for row in csv.DictReader(rows)]
        errors = []
        for step, value in zip(range(steps), ours, strict=True):
            update.zero_grad()
            loss = self.loss(model, step)
            loss.backward()
            update.step()
            errors.append(abs(value / loss.item() - 1))
        return float(torch.tensor(errors).max())  # unlike max(), this keeps a NaN

    def gradient(self, dtype: torch.dtype) -> torch.Tensor:
        exact = dtype == torch.float64
        model = copy.deepcopy(self.model).to(dtype if exact else torch.float32)
        with torch.autocast("cpu", torch.bfloat16 if exact else dtype, enabled=not exact):
            loss = self.loss(model, 0)
        (loss * LOSS_SCALE).backward()
        return torch.cat([p.grad.double().flatten() for p in model.parameters()]) / LOSS_SCALE

    def error(self, gradient: torch.Tensor) -> float:
        exact = self.gradient(torch.float64)
        return float((gradient - exact).norm() / exact.norm())

    def our_gradient(self, recipe: str) -> torch.Tensor:
        """With SGD at rate 1, a step's change of the weights is its gradient."""
        run = self.run("--precision", recipe, "--optimizer", "sgd", "--lr", 1, "--steps", 1,
                       "--loss-scale", int(LOSS_SCALE))  # fmt: skip
        after = load_file(run / "weights.safetensors")
        return torch.cat(
            [
                (p.detach().double() - after[n].double()).flatten()
                for n, p in self.model.named_parameters()
            ]
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cli")
    parser.add_argument(
        "cases", nargs="*", default=["mlp:1:28:16", "mlp:3:16:16", "cnn:1:28:16", "cnn:3:32:8"]
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_intermixed_args()
    torch.manual_seed(args.seed)
    results = []

    def report(good: bool, text: str) -> None:
        results.append(good)
        print("ok  " if good else "FAIL", text, flush=True)

    def check(spec: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            case = Case(spec, Path(folder), [args.cli, "run", "--device", args.device])
            for recipe, optimizer, lr, steps, tolerance in TRAJECTORIES:
                error = case.loss_error(recipe, optimizer, lr, steps)
                report(
                    error < tolerance, f"{spec} {recipe} {optimizer}: loss differs by {error:.1e}"
                )
            error = case.error(case.our_gradient("fp32"))
            report(error < 2e-2, f"{spec} fp32: gradient differs by {error:.1e}")
            for recipe, dtype in (("fp16", torch.float16), ("bf16", torch.bfloat16)):
                ratio = case.error(case.our_gradient(recipe)) / case.error(case.gradient(dtype))
                # One ReLU that flips in an FP16 MLP moves its gradient error many times over.
                band = 200 if spec.startswith("mlp") and recipe == "fp16" else 3
                report(
                    1 / band < ratio < band,
                    f"{spec} {recipe}: gradient error {ratio:.2f} x autocast's",
                )

    for spec in args.cases:
        try:
            check(spec)
        except subprocess.CalledProcessError as failure:
            report(False, f"{spec}: mantissa-cli ended with status {failure.returncode}")
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
