"""Trains a small model with each kind of Keras code, for snippets.py."""

import math
import os
import subprocess
from typing import Any

import numpy as np
import torch
from snippet_cases import MODERN

CASES = [  # options, the type that a layer computes in
    ("--precision fp64", "float64"),
    ("--precision fp32 --weight-decay 1e-4", "float32"),
    ("--precision tf32", "float32"),
    ("--precision fp16", "float16"),
    ("--precision fp16 --loss-scale 128", "float16"),
    ("--precision fp16 --loss-scale none --optimizer sgd --lr 0.05 --momentum 0.9", "float16"),
    ("--precision fp16-pure --adam-eps 1e-3", "float16"),
    ("--precision bf16", "bfloat16"),
    ("--precision bf16-pure --optimizer sgd --lr 0.1", "bfloat16"),
    (f"--precision fp16 --lr 0.01 --steps 100 {MODERN}", "float16"),
    (
        "--precision fp32 --optimizer sgd --lr 0.1 --warmup 5 --schedule linear --epochs 1",
        "float32",
    ),
]
INPUTS = np.random.default_rng(0).normal(size=(256, 8)).astype(np.float32)
LABELS = (INPUTS[:, 0] > 0).astype(np.int32)


def exported(cli: str, options: str) -> dict[str, Any]:
    os.environ.setdefault("KERAS_BACKEND", "torch")
    names: dict[str, Any] = {}
    exec(subprocess.check_output([cli, "snippet", "--framework", "keras", *options.split()]), names)
    return names


def trains(names: dict[str, Any], wanted_type: str) -> bool:
    keras = names["keras"]
    keras.utils.set_random_seed(0)
    hidden = keras.layers.Dense(32, "relu")
    model = keras.Sequential([keras.Input((8,)), hidden, keras.layers.Dense(2, dtype="float32")])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer=names["optimizer"], loss=loss, auto_scale_loss=False)
    losses = [float(model.train_on_batch(INPUTS, LABELS)) for _ in range(200)]
    computed = keras.backend.standardize_dtype(hidden(INPUTS).dtype)
    return bool(losses[-1] < 0.9 * losses[0] and computed == wanted_type)


def adam_is_pytorchs(names: dict[str, Any]) -> bool:
    """With gradients as small as epsilon, where Keras's own Adam takes far shorter steps."""
    keras = names["keras"]
    weight, reference = keras.Variable(np.zeros(8, np.float32)), torch.zeros(8)
    optimizer = torch.optim.Adam([reference], lr=0.1, eps=1e-3)
    for gradient in 1e-3 * INPUTS[:5]:
        names["optimizer"].apply([keras.ops.convert_to_tensor(gradient)], [weight])
        reference.grad = torch.from_numpy(gradient)
        optimizer.step()
    return bool(np.allclose(weight.numpy(), reference.numpy(), atol=1e-4))


def recipe_is_pytorchs(names: dict[str, Any]) -> bool:
    """The options of `MODERN`, against the same in PyTorch. Gradients come scaled, as in `fit`."""
    keras, optimizer = names["keras"], names["optimizer"]
    starts = {"kernel": np.ones((2, 2), np.float32), "bias": np.ones(4, np.float32)}
    weights = [keras.Variable(start, name=name) for name, start in starts.items()]
    matrix, bias = (torch.tensor(start) for start in starts.values())
    groups = [{"params": [matrix]}, {"params": [bias], "weight_decay": 0}]
    reference = torch.optim.AdamW(groups, betas=(0.8, 0.95), eps=0.1, weight_decay=0.5)
    scale = float(optimizer.scale_loss(1.0))
    for step, batches in enumerate(INPUTS[:16].reshape(8, 2, 8)):
        for gradient in scale * batches:
            parts = gradient[:4].reshape(2, 2), gradient[4:]
            optimizer.apply([keras.ops.convert_to_tensor(part) for part in parts], weights)
        mean = torch.from_numpy(batches.mean(0))
        matrix.grad, bias.grad = mean[:4].reshape(2, 2), mean[4:]
        torch.nn.utils.clip_grad_norm_([matrix, bias], 0.5)
        share = (step + 1) / 3 if step < 3 else (1 + math.cos(math.pi * (step - 3) / 5)) / 2
        for group in reference.param_groups:
            group["lr"] = 0.1 * share
        reference.step()
    pairs = zip(weights, (matrix, bias), strict=True)
    return all(np.allclose(own.numpy(), other.numpy(), rtol=0, atol=1e-5) for own, other in pairs)


def check_all(cli: str) -> int:
    """Returns the number of failures."""
    results = {options: trains(exported(cli, options), wanted) for options, wanted in CASES}
    adam = exported(cli, "--precision fp32 --lr 0.1 --adam-eps 1e-3")
    results["Adam's epsilon acts as in PyTorch"] = adam_is_pytorchs(adam)
    for recipe in ("fp32", "fp16", "fp16 --loss-scale 128"):
        options = f"--precision {recipe} --lr 0.1 --adam-eps 0.1 --steps 8 {MODERN}"
        results[options] = recipe_is_pytorchs(exported(cli, options))
    for name, is_right in results.items():
        print("ok  " if is_right else "FAIL", "keras", name)
    return sum(not is_right for is_right in results.values())
