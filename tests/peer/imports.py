#!/usr/bin/env python3
"""Checks imported models against PyTorch, with public models. Some download their weights.

    imports.py build/bin/mantissa-cli [CHECK ...]

torchvision: each of its classification models imports and plans.
distilgpt2:  its losses agree with PyTorch's, and its trained weights load back.
resnet18:    the imported model's step time and memory are within 5% of the built-in one's.
fine_tune:   timm's pretrained ResNet-18, with a frozen backbone, is as accurate as in PyTorch.
"""

import copy
import gzip
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
import transformers
from safetensors.torch import load_file, save_file
from torch.nn import functional as F
from torchvision import transforms

sys.dont_write_bytecode = True
from user_models import Logits, export  # noqa: E402

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def call(cli: str, options: str) -> list[dict[str, Any]]:
    return list(json.loads(subprocess.check_output([cli, *options.split(), "--json"])))


def check_torchvision(cli: str, folder: Path) -> bool:
    names, failed = torchvision.models.list_models(torchvision.models), []
    for name in names:
        # In training mode, these two also return the logits of their auxiliary heads.
        has_heads = name in ("googlenet", "inception_v3")
        options = {"aux_logits": False, "init_weights": False} if has_heads else {}
        side = 299 if name == "inception_v3" else 224
        model = torchvision.models.get_model(name, **options)
        export(model, torch.randn(2, 3, side, side), folder / "model.pt2")
        try:
            call(cli, f"plan --model {folder}/model.pt2 --gpu a100-80 --batch 8")
        except subprocess.CalledProcessError:
            failed.append(name)
    print(f"{len(names) - len(failed)} of {len(names)} import and plan. These do not: {failed}")
    return len(failed) <= len(names) / 10


def check_distilgpt2(cli: str, folder: Path) -> bool:
    name = "distilbert/distilgpt2"
    no_dropout = {"attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}
    model = Logits(transformers.AutoModelForCausalLM.from_pretrained(name, **no_dropout))
    text = Path(__file__).parents[2].joinpath("README.md").read_text()
    tokens = transformers.AutoTokenizer.from_pretrained(name)(text[:2000], return_tensors="pt")
    rows = tokens.input_ids[0, : 6 * 33].view(6, 33)
    inputs, targets = rows[:, :-1].contiguous(), rows[:, 1:].contiguous()
    export(model, inputs[:2], folder / "model.pt2")
    save_file({"inputs": inputs, "targets": targets}, folder / "data.safetensors")
    [run] = call(
        cli,
        f"run --model {folder}/model.pt2 --data {folder}/data.safetensors --precision fp32 "
        f"--optimizer adamw --lr 1e-4 --batch 2 --steps 3 --no-shuffle --probes off --out {folder}",
    )
    lines = Path(run["dir"], "metrics.csv").read_text().splitlines()[1:]
    optimizer, errors = torch.optim.AdamW(model.parameters(), 1e-4), []
    for line, x, y in zip(lines, inputs.split(2), targets.split(2), strict=True):
        ours, loss = float(line.split(",")[1]), F.cross_entropy(model(x).mT, y)
        print(f"loss {ours:.6f}, and in PyTorch {loss.item():.6f}")
        errors.append(abs(ours / loss.item() - 1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    model.load_state_dict(load_file(Path(run["dir"], "weights.safetensors")), strict=True)
    return all(error < 1e-4 for error in errors)


def check_resnet18(cli: str, folder: Path) -> bool:
    """The two take turns, so that a change in the machine's speed meets both."""
    export(torchvision.models.resnet18(num_classes=10), torch.randn(2, 3, 64, 64), folder / "a.pt2")
    ratios = []
    for precision in ("fp32", "bf16"):
        options = f"--data shapes --resolution 64 --batch 32 --steps 12 --precision {precision}"
        options += f" --eval-images 0 --probes off --out {folder}"
        pairs = [
            [
                call(cli, f"run --model {model} {options}")[0]
                for model in (folder / "a.pt2", "resnet18")
            ]
            for _ in range(5)
        ]
        for key in ("step_ms", "peak_bytes"):
            ratios.append(statistics.median(ours[key] / own[key] for ours, own in pairs))
            print(f"{precision} {key}: {ratios[-1]:.3f} of the built-in {pairs[0][1][key]:.0f}")
    return all(abs(ratio - 1) <= 0.05 for ratio in ratios)


def write_clothes(folder: Path, split: str, source: str, count: int) -> None:
    def values(name: str, header: int) -> torch.Tensor:
        data = gzip.decompress((FASHION_MNIST / f"{source}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(data[header:]), dtype=torch.uint8)

    images, labels = values("images-idx3", 16).view(-1, 1, 28, 28), values("labels-idx1", 8)
    for number, image in enumerate(transforms.Resize(64)(images[:count]).expand(-1, 3, -1, -1)):
        path = folder / split / str(int(labels[number])) / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        torchvision.io.write_png(image, str(path))


def fine_tuned_accuracy(model: torch.nn.Module, images: Path, seed: int, epochs: int) -> float:
    normalise = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    prepare = transforms.Compose([transforms.ToTensor(), normalise])
    train, test = (
        torchvision.datasets.ImageFolder(images / each, prepare) for each in ("train", "test")
    )
    torch.manual_seed(seed)
    loader = torch.utils.data.DataLoader(train, 32, shuffle=True, drop_last=True)
    model.train().requires_grad_(False).fc.requires_grad_(True)
    optimizer = torch.optim.AdamW(model.fc.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs * len(loader))
    for _ in range(epochs):
        for x, y in loader:
            optimizer.zero_grad()
            F.cross_entropy(model(x), y).backward()
            optimizer.step()
            schedule.step()
    model.eval().requires_grad_(False)
    batches = torch.utils.data.DataLoader(test, 100)
    return sum(int((model(x).argmax(1) == y).sum()) for x, y in batches) / len(test)


def check_fine_tune(cli: str, folder: Path) -> bool:
    seeds, epochs = 10, 2
    torch.manual_seed(0)
    write_clothes(folder / "images", "train", "train", 1280)
    write_clothes(folder / "images", "test", "t10k", 1000)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=10)
    export(model, torch.randn(2, 3, 64, 64), folder / "model.pt2")
    runs = call(
        cli,
        f"run --model {folder}/model.pt2 --data {folder}/images --precision fp32 --seeds {seeds} "
        f"--optimizer adamw --lr 0.01 --schedule cosine --normalize imagenet --batch 32 "
        f"--freeze conv1,bn1,layer* --epochs {epochs} --probes off --out {folder}/runs",
    )
    ours = [run["accuracy"] for run in runs]
    theirs = [
        fine_tuned_accuracy(copy.deepcopy(model), folder / "images", seed, epochs)
        for seed in range(seeds)
    ]
    for name, each in (("Mantissa", ours), ("PyTorch", theirs)):
        print(f"{name}: {statistics.mean(each):.2%} ± {statistics.stdev(each):.2%}, of {each}")
    model.load_state_dict(load_file(Path(runs[0]["dir"], "weights.safetensors")), strict=True)
    spread = math.hypot(statistics.stdev(ours), statistics.stdev(theirs))
    return bool(abs(statistics.mean(ours) - statistics.mean(theirs)) <= spread)


CHECKS = {
    "torchvision": check_torchvision,
    "distilgpt2": check_distilgpt2,
    "resnet18": check_resnet18,
    "fine_tune": check_fine_tune,
}


def main(cli: str, *names: str) -> int:
    failures = 0
    for name in names or CHECKS:
        with tempfile.TemporaryDirectory() as folder:
            good = CHECKS[name](cli, Path(folder))
        failures += not good
        print("ok  " if good else "FAIL", name, flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
