#!/usr/bin/env python3
"""Holds the planner's estimate of PyTorch's memory against PyTorch, for transformers and archives.

    import_memory.py build/bin/mantissa-cli [NAME ...]

PyTorch's peak is counted as in pytorch_memory.py, with a GPU's rules for autocast and dropout.
An error of over 5% fails.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
import transformers
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

sys.dont_write_bytecode = True
import models  # noqa: E402
from pytorch_memory import step_peak_bytes  # noqa: E402
from user_models import Logits, export  # noqa: E402

BATCH = 32


class AsOnAGpu(TorchFunctionMode):  # type: ignore[misc]
    """On the CPU, autocast leaves these ops narrow, and dropout's mask is as wide as its input."""

    FP32_OPS = ("layer_norm", "group_norm", "softmax", "log_softmax", "pow", "rsqrt", "exp", "sum")

    def __torch_function__(
        self,
        op: Callable[..., object],
        _types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> object:
        name, kwargs = getattr(op, "__name__", "").strip("_"), kwargs or {}
        if name in self.FP32_OPS and torch.is_autocast_enabled("cpu"):
            args = (args[0].float(), *args[1:])
        if name == "dropout" and kwargs["p"] > 0:
            return torch.native_dropout(args[0], kwargs["p"], True)[0]
        return op(*args, **kwargs)


def peak_on_a_gpu(model: nn.Module, make_inputs: Callable[[int], Tensor], recipe: str) -> int:
    with AsOnAGpu():
        return step_peak_bytes(model, lambda: make_inputs(BATCH), recipe)


def images(side: int) -> Callable[[int], Tensor]:
    return lambda batch: torch.randn(batch, 3, side, side)


def tokens(context: int) -> Callable[[int], Tensor]:
    return lambda batch: torch.randint(256, (batch, context))


def gpt2() -> nn.Module:
    config = transformers.GPT2Config(n_layer=4, n_embd=256, n_head=4, attn_pdrop=0)
    return Logits(transformers.GPT2LMHeadModel(config))


def llama() -> nn.Module:
    sizes = {"hidden_size": 256, "intermediate_size": 704, "vocab_size": 8000}
    config = transformers.LlamaConfig(num_hidden_layers=4, num_attention_heads=4, **sizes)
    return Logits(transformers.LlamaForCausalLM(config))


# Each has its model, its input, and for a built-in model the options that give Mantissa the same.
CASES: dict[str, tuple[Callable[[], nn.Module], Callable[[int], Tensor], str]] = {
    "gpt": (lambda: models.Gpt(64), tokens(64), "--model gpt"),
    "gpt_large": (
        lambda: models.Gpt(1024, 768, 12),
        tokens(1024),
        "--model gpt --context 1024 --width 768 --depth 12",
    ),
    "vit": (lambda: models.Vit(3, 32, 1000), images(32), "--model vit --channels 3 --classes 1000"),
    "vit_large": (
        lambda: models.Vit(3, 64, 1000, 384, 8),
        images(64),
        "--model vit --channels 3 --classes 1000 --resolution 64 --width 384 --depth 8",
    ),
    "resnet18": (lambda: timm.create_model("resnet18"), images(224), ""),
    "mobilenet_v3": (torchvision.models.mobilenet_v3_large, images(224), ""),
    "densenet121": (torchvision.models.densenet121, images(224), ""),
    "convnext_tiny": (torchvision.models.convnext_tiny, images(224), ""),
    "vit_tiny": (lambda: timm.create_model("vit_tiny_patch16_224"), images(224), ""),
    "swin_t": (torchvision.models.swin_t, images(224), ""),
    "gpt2": (gpt2, tokens(256), ""),
    "llama": (llama, tokens(256), ""),
}


def errors_of(cli: str, name: str, archive: Path) -> dict[str, float]:
    make_model, make_inputs, options = CASES[name]
    model = make_model()
    if not options:
        export(model, make_inputs(2), archive)
    command = [cli, "plan", "--json", "--framework", "pytorch", "--gpu", "a100-80"]
    command += ["--batch", str(BATCH), "--precision", "fp32,bf16"]
    plans = json.loads(
        subprocess.check_output(command + (options.split() or ["--model", str(archive)]))
    )
    return {
        recipe: plan["bytes"] / peak_on_a_gpu(model, make_inputs, recipe) - 1
        for recipe, plan in zip(("fp32", "bf16"), plans, strict=True)
    }


def main(cli: str, *names: str) -> int:
    failures = 0
    for name in names or CASES:
        with tempfile.TemporaryDirectory() as folder:
            for recipe, error in errors_of(cli, name, Path(folder, "model.pt2")).items():
                good = abs(error) <= 0.05
                failures += not good
                print("ok  " if good else "FAIL", name, recipe, f"{error:+.1%}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
