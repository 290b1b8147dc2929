#!/usr/bin/env python3
"""Trains a small model with each kind of snippet that mantissa-cli prints, on the CPU.

    snippets.py build/bin/mantissa-cli

It needs torch and keras. The loss must fall, and the layers must compute in the recipe's type.
"""

import os
import subprocess
import sys
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "torch")
import keras
import torch

CASES = [  # options, the type that a layer computes in
    ("--precision fp64", "float64"),
    ("--precision fp32 --weight-decay 1e-4", "float32"),
    ("--precision tf32", "float32"),
    ("--precision fp16", "float16"),
    ("--precision fp16 --loss-scale 128", "float16"),
    ("--precision fp16 --loss-scale none --optimizer sgd --lr 0.05 --momentum 0.9", "float16"),
    ("--precision fp16-pure --adam-eps 1e-3", "float16"),
    ("--precision bf16", "bfloat16"),
    ("--precision bf16-pure", "bfloat16"),
    ("--precision bf16-pure --optimizer sgd --lr 0.1", "bfloat16"),
]
LACKING = {"keras --precision tf32", "keras --precision bf16-pure"}
STEPS = 200
torch.manual_seed(0)
INPUTS = torch.randn(256, 8)
LABELS = (INPUTS[:, 0] > 0).long()

Outcome = tuple[float, float, str]  # The first loss, the last, and the hidden layer's type.


def train_pytorch(names: dict[str, Any]) -> Outcome:
    model = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))
    types = []
    model[0].register_forward_hook(lambda _layer, _inputs, output: types.append(output.dtype))
    step = names["make_step"](model, torch.nn.functional.cross_entropy, "cpu")
    losses = [float(step(INPUTS, LABELS)) for _ in range(STEPS)]
    return losses[0], losses[-1], str(types[-1]).removeprefix("torch.")


def train_keras(names: dict[str, Any]) -> Outcome:
    hidden = keras.layers.Dense(32, "relu")
    model = keras.Sequential([keras.Input((8,)), hidden, keras.layers.Dense(2, dtype="float32")])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer=names["optimizer"], loss=loss, auto_scale_loss=False)
    losses = [float(model.train_on_batch(INPUTS, LABELS)) for _ in range(STEPS)]
    return losses[0], losses[-1], str(hidden(INPUTS).dtype).removeprefix("torch.")


def main(cli: str) -> int:
    wrong = 0
    for framework, train in (("pytorch", train_pytorch), ("keras", train_keras)):
        for options, wanted in CASES:
            command = [cli, "snippet", "--framework", framework, *options.split()]
            code = subprocess.check_output(command, text=True)
            if "has no equivalent" in code:
                is_known = f"{framework} {options}" in LACKING
                wrong += not is_known
                print(f"{'none' if is_known else 'FAIL'} {framework} {options}: no equivalent")
                continue
            names: dict[str, Any] = {}
            exec(code, names)
            first, last, computed = train(names)
            right = last < 0.9 * first and computed == wanted
            wrong += not right
            verdict = "ok  " if right else "FAIL"
            print(f"{verdict} {framework} {options}: {first:.3f} to {last:.3f} in {computed}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
