#!/usr/bin/env python3
"""Times the four pipelines on 5,000 JPEGs of 800x600 at 64 px, and torchvision's ImageFolder.

    pipelines.py build/bin/mantissa-cli FOLDER [run options ...]

The images are drawn into FOLDER if it does not exist. Both sides decode on all the cores.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import datasets, transforms

IMAGES = 5000
SIDE = 64


def draw(folder: Path) -> None:
    """Detail at several scales, so that the files are about as large as photographs."""
    random = np.random.default_rng(0)
    scene = np.zeros((1200, 1600, 3))
    for cell, strength in ((200, 110), (25, 60), (5, 45), (1, 20)):
        noise = random.integers(0, 256, (1200 // cell, 1600 // cell, 3), dtype=np.uint8)
        scene += np.asarray(Image.fromarray(noise).resize((1600, 1200))) / 255 * strength
    for number in range(IMAGES):
        label = number % 10
        top, left = random.integers(0, 600), random.integers(0, 800)
        pixels = scene[top : top + 600, left : left + 800].astype(np.uint8)
        pixels[:, 60 * label + 100 : 60 * label + 130, label % 3] = 255
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / str(label) / f"{number}.jpg", quality=90)


def run(cli: str, folder: Path, *options: object) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as out:
        command = [cli, "run", "--data", folder, "--resolution", SIDE, "--precision", "fp32",
                   "--eval-images", 0, "--probes", "off", "--cache-dir", out, "--out", out,
                   "--json", *options]  # fmt: skip
        runs: list[dict[str, Any]] = json.loads(subprocess.check_output(list(map(str, command))))
        return runs


def peer_rate(folder: Path) -> float:
    steps = [transforms.Resize(SIDE), transforms.CenterCrop(SIDE), transforms.PILToTensor()]
    loader = torch.utils.data.DataLoader(
        datasets.ImageFolder(folder, transforms.Compose(steps)),
        batch_size=64,
        shuffle=True,
        num_workers=len(os.sched_getaffinity(0)),
    )
    times = [time.perf_counter() for _ in loader]
    return 64 * (len(times) - 4) / (times[-2] - times[2])


def main(cli: str, folder: Path, options: list[str]) -> int:
    if not folder.exists():
        draw(folder)
    sizes = [file.stat().st_size for file in folder.glob("*/*.jpg")]
    print(f"{len(sizes)} files of {statistics.mean(sizes) / 1024:.0f} KiB")
    every = "serial,prefetch,cache-disk,cache-ram"
    runs = run(cli, folder, "--pipeline", every, "--epochs", 3, *options)
    for each in runs:
        stretches = [
            f"{name} {sum(ms for key, ms in mean.items() if key.endswith('_ms')):.1f} ms a step, "
            f"waiting {mean['data_wait_share']:.2%}"
            for name, mean in (("first", each["first_epoch"]), ("later", each["later_epochs"]))
        ]
        print(f"{each['pipeline']}: {'; '.join(stretches)}", flush=True)

    # The model is so small that decoding is all of its time.
    decoding = ("--pipeline", "prefetch", "--epochs", 1, "--model", "mlp", "--width", 1)
    pairs = [
        (run(cli, folder, *decoding)[0]["images_per_second"], peer_rate(folder)) for _ in range(3)
    ]
    ours, peer = sorted(pairs, key=lambda pair: pair[0] / pair[1])[1]
    print(f"Decoding: Mantissa {ours:.0f} images/s, torchvision {peer:.0f}, {ours / peer:.2f} x")
    return int(not (ours >= 2 * peer and runs[-1]["later_epochs"]["data_wait_share"] < 0.02))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]) if sys.argv[2:] else __doc__)
