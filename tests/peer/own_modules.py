"""Applies exported recipes to eager modules, for snippets.py."""

import csv
import json
import runpy
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import snippet_models
import torch
from snippet_cases import ROUNDED
from torch import nn
from torch.overrides import TorchFunctionMode


class MatmulTypes(TorchFunctionMode):  # type: ignore[misc]
    """Notes the type of each linear layer's and convolution's output, in the order of the calls."""

    def __init__(self) -> None:
        super().__init__()
        self.types: list[str] = []

    def __torch_function__(
        self,
        function: Callable[..., Any],
        _classes: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> object:
        output = function(*args, **(kwargs or {}))
        if getattr(function, "__name__", "").split(".")[0] in ("linear", "conv2d"):
            self.types.append(str(output.dtype).removeprefix("torch."))
        return output


def exported(cli: str, options: str) -> Callable[..., nn.Module]:
    snippet_models.write_archives(options)
    command = [cli, "snippet", "--framework", "pytorch-recipe", *options.split()]
    Path("recipe.py").write_bytes(subprocess.check_output(command))
    apply_recipe: Callable[..., nn.Module] = runpy.run_path("recipe.py")["apply_recipe"]
    return apply_recipe


def refuses_other_modules(cli: str) -> bool:
    apply_recipe = exported(cli, "recipes.json --model residual.pt2 --precision bf16-pure-residual")
    model = snippet_models.module("residual")
    del model.blocks[1]
    try:
        apply_recipe(model)
    except ValueError as error:
        is_untouched = all(weight.dtype == torch.float32 for weight in model.parameters())
        return "'blocks.1'" in str(error) and "'fc'" not in str(error) and is_untouched
    return False


def sets_types_in_a_gan(cli: str) -> bool:
    options = "--model generator.pt2 --discriminator discriminator.pt2 --precision bf16-pure-gan"
    model = nn.ModuleDict(
        {name: snippet_models.module(name) for name in ("generator", "discriminator")}
    )
    exported(cli, f"recipes.json {options}")(model)
    with MatmulTypes() as seen:
        scores = model["discriminator"](model["generator"](torch.randn(4, 6, 1, 1)))
    scores.sum().backward()
    stored = [model["generator"][place].weight.grad.dtype for place in (0, 3)]
    return bool(
        seen.types == ["float32", "bfloat16"]
        and stored == [torch.bfloat16, torch.float32]
        and scores.dtype == torch.float32
    )


def trains_as_auto_tune_chose(cli: str) -> bool:
    """In a plain loop of PyTorch, against Mantissa's run of the chosen recipe."""
    options = "--model language.pt2 --data windows.txt --batch 8 --steps 40"
    snippet_models.write_archives(options)
    quietly = "--device cpu --threads 1 --json --out"
    subprocess.check_output([cli, "tune", *f"{options} {quietly} tuning".split()])
    [recipe] = json.loads(Path("tuning/chosen.json").read_text())["recipes"]
    run = f"run tuning/chosen.json --no-shuffle {quietly} chosen"
    [summary] = json.loads(subprocess.check_output([cli, *run.split()]))
    with open(Path(summary["dir"], "metrics.csv"), newline="") as file:
        wanted = torch.tensor([float(row["loss"]) for row in csv.DictReader(file)])

    model = exported(cli, "tuning/chosen.json")(snippet_models.module("language"))
    optimizer = torch.optim.Adam(model.parameters())
    text = torch.tensor(list(Path("windows.txt").read_text("cp1252").encode()))
    losses = []
    for tokens in text.unfold(0, snippet_models.CONTEXT + 1, snippet_models.CONTEXT).split(8)[:40]:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(tokens[:, :-1]).mT, tokens[:, 1:])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    difference = float((torch.tensor(losses) - wanted).abs().max() / wanted[0])
    print(f"     {recipe['title']}: the losses differ by {difference:.1e}")
    named = model.named_parameters()
    in_fp32 = {name.rpartition(".")[0] for name, each in named if each.dtype == torch.float32}
    return bool(in_fp32) and in_fp32 == set(recipe["layers"]) and difference <= ROUNDED


def check_all(cli: str) -> int:
    """Returns the number of failures."""
    checks = trains_as_auto_tune_chose, refuses_other_modules, sets_types_in_a_gan
    results = {check.__name__.replace("_", " "): check(cli) for check in checks}
    for name, is_right in results.items():
        print("ok  " if is_right else "FAIL", "apply_recipe", name)
    return sum(not is_right for is_right in results.values())
