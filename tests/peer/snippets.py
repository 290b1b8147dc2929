#!/usr/bin/env python3
"""Runs the code that `mantissa-cli snippet` exports, on the CPU.

    snippets.py build/bin/mantissa-cli [WORD ...]      (only the cases that contain a WORD)

It needs torch, Pillow, safetensors and keras. A PyTorch script draws Mantissa's random numbers, so
its loss at every step and its test metric must be those of `mantissa-cli run`. They depend on every
input, so this checks the preprocessing too.
"""

import contextlib
import csv
import io
import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch

sys.dont_write_bytecode = True
import keras_snippets  # noqa: E402
import snippet_data  # noqa: E402

EVERY_LAYER = Path(__file__).resolve().parent.parent / "models" / "every_layer.json"
TABLE = "--model mlp --width 16 --batch 16 --steps 30 --lr 0.01 --precision fp64 --data"
QUOTED = shlex.quote('it\'s a "table".csv')
IMAGES = "--model cnn --width 4 --resolution 16 --batch 8 --steps 12 --precision fp64"
SMALL = "--model cnn --width 8 --resolution 16 --batch 32 --eval-images 500"
RECIPE = f"recipes.json {SMALL} --data idx --steps 24 --lr 0.003 --precision"
TINY = "recipes.json --model mlp --width 16 --data synthetic-table --steps 12 --lr 0.01 --precision"
GAN = "--model dcgan --width 8 --resolution 16 --batch 16 --steps 6 --eval-images 300"
LARGE = "--data shapes --resolution 32 --batch 4 --steps 2 --eval-images 8 --precision fp64 --model"

# The largest difference that is allowed, as a share of the first loss.
EXACT = 1e-8  # Only the order of the sums differs.
PIXELS = 2e-3  # A resized pixel may round the other way.
EMULATED = 1e-5  # Sums of values with few bits are nearly exact, so they round alike.
ROUNDED = 0.01  # Narrow formats round at slightly different places.


@dataclass
class Case:
    options: str
    tolerance: float
    types: str = ""  # In which the matmuls and convolutions must compute, in order.
    must_learn: bool = False


def recipe(options: str, types: str) -> Case:
    return Case(f"{RECIPE} {options}", ROUNDED, types, must_learn=True)


CASES = [
    Case(f"{TABLE} {QUOTED}", EXACT, must_learn=True),
    Case(f"{TABLE} {QUOTED} --target price --missing drop --validation 20", EXACT),
    Case(f"{TABLE} {QUOTED} --ignore price --normalize none --label-smoothing 0.1", EXACT),
    Case(f"{TABLE} german.csv --seed 5000000000", EXACT),
    Case(f"{TABLE} wide.txt --no-shuffle", EXACT),
    Case(f"{TABLE} spaces.data --normalize 1:2 --weight-decay 0.01", EXACT),
    Case(f"changes.json {TABLE} row-names.csv --optimizer sgd --momentum 0.9", EXACT),
    Case("--model tiny --steps 100 --lr 0.01 --precision fp64", EXACT, must_learn=True),
    Case(f"{IMAGES} --data 'class folders'", PIXELS),
    Case(f"{IMAGES} --data splits --normalize imagenet", PIXELS),
    Case(f"{IMAGES} --data splits --validation 10 --pixel-range unit --resolution 9", PIXELS),
    Case(f"{IMAGES} --data flat --labels labels.csv", PIXELS),
    Case(f"{IMAGES} --data flat --labels labels.csv --target score --task regression", PIXELS),
    Case(f"{IMAGES} --data idx --normalize none", PIXELS),
    Case(f"{IMAGES} --data idx --weights other-classes.safetensors", PIXELS),
    Case(f"{SMALL} --data fashion-mnist --resolution 28 --steps 12 --precision fp64", EXACT),
    Case(f"{SMALL} --data fashion-mnist --model mlp --steps 12 --precision fp32", PIXELS),
    Case(f"{SMALL} --data shapes --steps 12 --precision fp32 --validation 100", PIXELS),
    Case(f"{IMAGES} --data idx --model {shlex.quote(str(EVERY_LAYER))}", PIXELS),
    Case(f"{LARGE} resnet18 --data fashion-mnist --resolution 28", EXACT),
    Case(f"{LARGE} efficientnet_b0 --data fashion-mnist --resolution 28", EXACT),
    Case(f"{GAN} --data shapes --precision fp64", PIXELS),
    Case(f"{GAN} --data flat --precision fp32", PIXELS),
    Case(f"{GAN} --data fashion-mnist --precision fp16-master --loss-scale 128", ROUNDED),
    Case(f"{GAN} --data fashion-mnist --precision fp8", ROUNDED),
    Case(f"{TINY} fp8", EMULATED),
    Case(f"{TINY} fp8-unscaled --batch 4096", EMULATED),
    Case(f"{TINY} few-bits", EMULATED),
    Case(f"{TINY} few-bits --optimizer sgd --momentum 0.9 --weight-decay 0.1", EMULATED),
    recipe("tf32", "float32"),
    recipe("fp16", "float16"),
    recipe("fp16 --loss-scale 128 --optimizer sgd --lr 0.05 --momentum 0.9", "float16"),
    recipe("fp16 --loss-scale dynamic:2^20:4", "float16"),
    recipe("fp16-master", "float16"),
    recipe("fp16-pure --adam-eps 1e-3", "float16"),
    recipe("bf16", "bfloat16"),
    recipe("bf16-pure", "bfloat16"),
    recipe("o1-raised", "float16 float32 float16 float32"),
    recipe("o2-raised", "float16 float32 bfloat16 float32"),
    recipe("o3-raised --adam-eps 1e-3", "float16 float32 float16 float32"),
    recipe("fp16-pure --adam-eps 1e-3 --loss-scale 256", "float32"),
    recipe("fp8", "float32"),
    recipe("fp8-unscaled", "float32"),
    recipe("fp32-state", "float32"),
    recipe("coarse", "float32"),
    recipe("coarse-weights --optimizer sgd --lr 0.05 --momentum 0.9", "float32"),
    recipe("stochastic", "float32"),
    recipe("fp64,fp16,fp16-master,fp8", ""),
]


@contextlib.contextmanager
def matmul_types() -> Iterator[list[str]]:
    """The type of each linear layer's and convolution's output, in the order of the calls."""
    types: list[str] = []

    def note(layer: torch.nn.Module, _inputs: object, output: torch.Tensor) -> None:
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d):
            types.append(str(output.dtype).removeprefix("torch."))

    with torch.nn.modules.module.register_module_forward_hook(note):
        yield types


def run_script(code: bytes) -> list[str]:
    Path("train.py").write_bytes(code)
    arguments = ["train.py", "--device", "cpu", "--out", "pytorch"]
    with (
        mock.patch.object(sys, "argv", arguments),
        contextlib.redirect_stdout(io.StringIO()),
        matmul_types() as types,
    ):
        runpy.run_path("train.py", run_name="__main__")
    return types


def losses_in(steps: list[Any]) -> np.ndarray:
    names = [name for name in ("loss", "generator_loss") if steps[0].get(name)]
    return np.array([[float(step[name]) for name in names] for step in steps])


def faults_of(case: Case, summary: dict[str, Any]) -> tuple[list[str], float]:
    """Also the largest difference in a loss. Each comparison fails on NaN."""
    theirs = json.loads(Path("pytorch", summary["precision"] + ".json").read_text())
    with open(Path(summary["dir"], "metrics.csv"), newline="") as file:
        own = losses_in(list(csv.DictReader(file)))
    losses = losses_in(theirs.pop("steps"))
    difference = float(abs(losses - own).max() / own[0, 0])
    faults = [] if difference <= case.tolerance else ["the losses differ"]
    if case.must_learn and not losses[-5:].mean() < 0.9 * losses[:5].mean():
        faults.append("the loss does not fall")
    [(metric, value)] = theirs.items()
    wanted = summary["quality"][metric]
    # Features are summed in FP32, and one example's class may tip over.
    allowed = {"accuracy": 0 if case.tolerance == EXACT else 0.051, "frechet": 0.02 * wanted}
    if not abs(value - wanted) <= allowed.get(metric, 0) + case.tolerance * wanted:
        faults.append(f"its {metric} is {value:.6g}, not {wanted:.6g}")
    return faults, difference


def check(cli: str, case: Case, edit: tuple[bytes, bytes] = (b"", b"")) -> tuple[list[str], float]:
    options = shlex.split(case.options)
    shutil.rmtree("runs", ignore_errors=True)
    run = [cli, "run", *options, *"--device cpu --threads 1 --probes off --json --out runs".split()]
    summaries = json.loads(subprocess.run(run, check=True, capture_output=True).stdout)
    types = run_script(subprocess.check_output([cli, "snippet", *options]).replace(*edit))
    results = [faults_of(case, summary) for summary in summaries]
    faults = [fault for each, _ in results for fault in each]
    wanted = case.types.split()
    if wanted and types != wanted * (len(types) // len(wanted)):
        faults.append(f"it computes in {types[:4]}")
    return faults, max(difference for _, difference in results)


def check_the_check(cli: str) -> bool:
    """Slightly wrong preprocessing or rounding must be noticed."""
    wrong = [
        (Case(f"{TABLE} {QUOTED}", EXACT), (b"nan_to_num(self.fill)", b"nan_to_num(0)")),
        (Case(f"{IMAGES} --data splits", PIXELS), (b"antialias=True", b"antialias=False")),
        (Case(f"{TINY} fp8", EMULATED), (b"gradient_operands=E5M2", b"gradient_operands=E4M3")),
    ]
    return all(check(cli, case, edit)[0] for case, edit in wrong)


def save_other_weights(cli: str) -> None:
    """For ten classes, and with the prefix that torch.compile adds."""
    from safetensors.torch import load_file, save_file

    run = [cli, "run", *IMAGES.split(), *"--data shapes --eval-images 0 --json --out first".split()]
    [summary] = json.loads(subprocess.run(run, check=True, capture_output=True).stdout)
    tensors = load_file(Path(summary["dir"], "weights.safetensors"))
    save_file(
        {f"_orig_mod.{name}": each for name, each in tensors.items()}, "other-classes.safetensors"
    )


def main(cli: str, words: list[str]) -> int:
    torch.set_num_threads(1)
    snippet_data.write_all(Path.cwd())
    save_other_weights(cli)
    has_fashion = subprocess.run([cli, "plan", "--data", "fashion-mnist"], capture_output=True)
    failures = 0
    for case in CASES:
        if words and not any(word in case.options for word in words):
            continue
        if "fashion-mnist" in case.options and has_fashion.returncode != 0:
            print(f"skip {case.options}: Fashion-MNIST is not installed")
            continue
        faults, difference = check(cli, case)
        failures += bool(faults)
        print(
            "FAIL" if faults else "ok  ",
            f"{difference:.1e}",
            case.options,
            *faults,
            sep="  ",
            flush=True,
        )
    if not words:
        is_noticed = check_the_check(cli)
        failures += not is_noticed
        print("ok  " if is_noticed else "FAIL", "wrong preprocessing and rounding are noticed")
    if not words or "keras" in words:
        failures += keras_snippets.check_all(cli)
    return int(failures > 0)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    program = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.exit(main(program, sys.argv[2:]))
