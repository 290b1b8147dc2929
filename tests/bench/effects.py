#!/usr/bin/env python3
"""Trains the known failures of low precision, their fixes and healthy runs, on Fashion-MNIST.

    effects.py build/bin/mantissa-cli [--seeds N] [--device D] [PART_OF_A_NAME ...]

Each run must get the finding that is named for it, or no warning. It takes about ten minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from typing import Any

MLP = "--model mlp --resolution 28"
SGD = f"{MLP} --steps 938 --optimizer sgd"
SLOW_ADAM = f"{MLP} --steps 938 --lr 1e-5"
SHORT = f"{MLP} --steps 300"
DEEP = f"{MLP} --depth 18 --width 128 --steps 600"
FP8 = "--model cnn --resolution 16 --batch 256 --steps 100"
GAN = "--model dcgan --resolution 16 --steps 938 --eval-images 5000"
NOT_WARNINGS = {"input_bound", "overhead_bound"}

CASES = [  # name, options, the first warning
    ("sgd: fp32", f"{SGD} --precision fp32", None),
    ("sgd: bf16-pure", f"{SGD} --precision bf16-pure", "lost_updates"),
    ("sgd: stochastic", f"{SGD} --precision bf16-pure --rounding stochastic", None),
    ("sgd: bf16", f"{SGD} --precision bf16", None),
    ("slow adam: fp32", f"{SLOW_ADAM} --precision fp32", None),
    ("slow adam: bf16-pure", f"{SLOW_ADAM} --precision bf16-pure", "lost_updates"),
    ("slow adam: stochastic", f"{SLOW_ADAM} --precision bf16-pure --rounding stochastic", None),
    ("short: fp32", f"{SHORT} --precision fp32", None),
    ("short: fp16-pure", f"{SHORT} --precision fp16-pure", "optimizer_underflow"),
    ("short: epsilon", f"{SHORT} --precision fp16-pure --adam-eps 1e-3", None),
    ("short: scale 2^20", f"{SHORT} --precision fp16 --loss-scale 2^20", "scale_collapse"),
    ("short: from 2^24", f"{SHORT} --precision fp16 --loss-scale dynamic:2^24", None),
    ("short: fp16 unscaled", f"{SHORT} --precision fp16 --loss-scale none", None),
    ("short: bf16-pure", f"{SHORT} --precision bf16-pure", None),
    ("short: fp8-unscaled", f"{SHORT} --precision fp8-unscaled", None),
    ("deep: fp32", f"{DEEP} --precision fp32", None),
    ("deep: unscaled", f"{DEEP} --precision fp16 --loss-scale none", "gradient_underflow"),
    ("deep: dynamic", f"{DEEP} --precision fp16", None),
    ("fp8: fp32", f"{FP8} --precision fp32", None),
    ("fp8: unscaled", f"{FP8} --precision fp8-unscaled", "gradient_underflow"),
    ("fp8: scaled", f"{FP8} --precision fp8", None),
    *((f"gan: {name}", f"{GAN} --precision {name}", None) for name in ("fp32", "fp16", "bf16")),
]


def score(run: dict[str, Any]) -> str:
    if run["status"] != "finished":
        return f"{run['status']} at {run['steps']}"
    quality = run["quality"]
    score = quality["frechet"] or 100 * quality["accuracy"]
    return f"{score:.1f}" + (f" ({run['skipped_steps']} skipped)" if run["skipped_steps"] else "")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cli")
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--out", help="keep the runs in this folder")
    args = parser.parse_intermixed_args()
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, options, wanted in CASES:
            if not any(part in name for part in args.names):
                continue
            command = [args.cli, "run", "--data", "fashion-mnist", "--device", args.device,
                       "--out", f"{args.out or scratch}/{name}", "--json",
                       *options.split()]  # fmt: skip
            runs = [
                json.loads(subprocess.check_output([*command, "--seed", str(seed)]))[0]
                for seed in range(args.seeds)
            ]
            warnings = [
                next((f["kind"] for f in run["findings"] if f["kind"] not in NOT_WARNINGS), None)
                for run in runs
            ]
            right = warnings == [wanted] * args.seeds
            wrong += not right
            scores = ", ".join(map(score, runs))
            print("ok  " if right else "FAIL", f"{name}: {scores}; {warnings}", flush=True)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
