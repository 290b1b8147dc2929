#!/usr/bin/env python3
"""Measures what diagnosis adds to the wall time of healthy runs. Nothing else should be running.

    diagnosis_time.py build/bin/mantissa-cli [--pairs N]

Each case runs with probes and with `--probes off`, in turns. The steps are the same work in both
and their time varies, so it is taken from metrics.csv and subtracted. It exits with 1 if a median
is over 10%.
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = [
    "--model cnn",
    "--model cnn --resolution 16 --steps 100",
    "--model mlp --resolution 28",
    "--model mlp --resolution 28 --steps 100",
    "--model mlp --data synthetic-table --steps 2000",
    "--model tiny",
    "--model dcgan --resolution 16 --steps 200",
    "--model resnet18 --resolution 64 --batch 32 --steps 45 --eval-images 0 --precision fp32",
]


def times(cli: str, options: str, probes: str) -> tuple[float, float]:
    """The seconds in all, and those outside the steps."""
    with tempfile.TemporaryDirectory() as folder:
        command = [cli, "run", *options.split(), "--probes", probes, "--out", folder, "--json"]
        start = time.perf_counter()
        runs = json.loads(subprocess.check_output(command))
        wall = time.perf_counter() - start
        in_steps = 0.0
        for run in runs:
            with open(Path(run["dir"]) / "metrics.csv") as file:
                for row in csv.DictReader(file):
                    in_steps += (float(row["step_ms"]) + float(row["data_ms"])) / 1e3
    return wall, wall - in_steps


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cli")
    parser.add_argument("--pairs", type=int, default=3)
    args = parser.parse_args()
    worst = 0.0
    for options in CASES:
        pairs = [
            (times(args.cli, options, "auto"), times(args.cli, options, "off"))
            for _ in range(args.pairs)
        ]
        wall = statistics.median(off[0] for _, off in pairs)
        share = statistics.median(on[1] - off[1] for on, off in pairs) / wall
        worst = max(worst, share)
        print(f"{100 * share:5.1f}% of {wall:6.2f} s: {options}", flush=True)
    return int(not worst <= 0.1)


if __name__ == "__main__":
    sys.exit(main())
