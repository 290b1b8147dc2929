#!/usr/bin/env python3
"""Plants known causes of failure in seeded, varied set-ups, and checks the first finding of each.

    planted_causes.py build/bin/mantissa-cli [--first-seed N] [--count N] [CAUSE ...]

What each run suffers is decided without the diagnosis, from a run in FP32 with probes off and the
same settings. A set-up in which the planted fault does no harm is drawn again. It exits with 1
unless the first finding is right in 95%, precision is never blamed where FP32 fails too, and at
most 2% of the healthy runs get a warning.
"""

import argparse
import collections
import csv
import dataclasses
import json
import math
import random
import statistics
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SPEED_KINDS = {"input_bound", "overhead_bound"}
TRAINING_KINDS = {"training_unstable", "not_learning", "discriminator_wins"}
SAFE_RECIPES = ["fp32", "tf32", "fp16", "fp16-master", "bf16"]
RISKY_RECIPES = ["fp16-pure", "bf16-pure", "fp8"]
CAUSES = [
    "rate_too_high", "forward_overflow", "gradient_underflow", "lost_updates",
    "optimizer_underflow", "scale_collapse", "none",
]  # fmt: skip


@dataclasses.dataclass
class Setup:
    settings: Json
    precision: str = "fp32"
    loss_scale: str | None = None


@dataclasses.dataclass
class Outcome:
    summary: Json
    first_loss: float
    early_loss: float  # The mean of the second quarter.
    last_loss: float  # The mean of the last quarter; infinite if the run did not stay finite.

    def warning(self) -> Json | None:
        return next((f for f in self.summary["findings"] if f["kind"] not in SPEED_KINDS), None)


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.2g}")


def sound_settings(rng: random.Random, optimizer: str | None = None) -> Json:
    """A classifier or a regression that trains well in FP32."""
    settings: Json = rng.choice([
        {"model": "mlp", "data": "synthetic-table"},
        {"model": "mlp", "data": rng.choice(["shapes", "fashion-mnist"]), "resolution": 12},
        {"model": "mlp", "data": "fashion-mnist", "resolution": 16},
        {"model": "cnn", "data": rng.choice(["shapes", "fashion-mnist"]), "resolution": 8},
    ])  # fmt: skip
    if settings["model"] == "mlp":
        settings |= {"width": rng.choice([16, 32, 64, 128]), "depth": rng.randint(1, 4)}
    else:
        settings["width"] = rng.choice([4, 8])
    settings |= {
        "batch": rng.choice([16, 32, 64, 128]),
        "steps": rng.choice([120, 200, 300, 600]),
        "optimizer": optimizer or rng.choice(["adam", "sgd"]),
        "seed": rng.randrange(10**6),
        "eval_images": 0,
        "threads": 1,
    }
    if settings["optimizer"] == "adam":
        return settings | {"lr": log_uniform(rng, 3e-4, 5e-3)}
    momentum = rng.choice([0, 0.9])
    return settings | {"lr": log_uniform(rng, 0.02, 0.1) * (1 - momentum), "momentum": momentum}


def scale_first_layer(path: Path, factor: float) -> None:
    data = bytearray(path.read_bytes())
    (length,) = struct.unpack_from("<Q", data)
    header = json.loads(data[8 : 8 + length])
    name = min((n for n in header if n.endswith(".weight")), key=lambda n: int(n.split(".")[0]))
    begin, end = (8 + length + offset for offset in header[name]["data_offsets"])
    layout = f"<{(end - begin) // 4}f"
    values = struct.unpack_from(layout, data, begin)
    struct.pack_into(layout, data, begin, *(factor * value for value in values))
    path.write_bytes(data)


class Bench:
    def __init__(self, cli: str, folder: Path) -> None:
        self.cli = cli
        self.folder = folder
        self.runs = 0

    def train(self, setup: Setup, probes: str) -> Outcome:
        self.runs += 1
        experiment = self.folder / f"{self.runs}.json"
        experiment.write_text(json.dumps({"settings": setup.settings}))
        command = [self.cli, "run", str(experiment), "--precision", setup.precision, "--json",
                   "--probes", probes, "--out", str(self.folder / str(self.runs))]  # fmt: skip
        if setup.loss_scale:
            command += ["--loss-scale", setup.loss_scale]
        summary = json.loads(subprocess.check_output(command))[0]
        with open(Path(summary["dir"]) / "metrics.csv") as file:
            losses = [float(row["loss"]) for row in csv.DictReader(file)]
        last = statistics.fmean(losses[-max(1, len(losses) // 4) :])
        is_finite = summary["status"] == "finished" and math.isfinite(last)
        early = statistics.fmean(losses[len(losses) // 4 : len(losses) // 2 + 1])
        return Outcome(summary, losses[0], early, last if is_finite else math.inf)

    def with_large_activations(self, rng: random.Random) -> Json:
        """Batch norm follows the first layer, so FP32 does not mind how large its weights are."""
        settings = sound_settings(rng)
        if settings["model"] == "mlp":
            is_table = settings["data"] == "synthetic-table"
            hidden = {"type": "linear", "out": settings.pop("width")}
            layers = [hidden, "batch_norm", "relu"] + [hidden, "relu"] * settings.pop("depth")
            layers.append({"type": "linear", "out": 1 if is_table else "classes"})
            model = self.folder / f"model-{self.runs}.json"
            text = {"takes": "tables"} if is_table else {}
            model.write_text(
                json.dumps(text | {"layers": layers if is_table else ["flatten", *layers]})
            )
            settings["model"] = str(model)
        start = self.train(Setup(settings | {"steps": 1}), "off")
        weights = Path(start.summary["dir"]) / "weights.safetensors"
        scale_first_layer(weights, log_uniform(rng, 4e4, 1e6))
        return settings | {"weights": str(weights)}

    def plant(self, cause: str, rng: random.Random) -> Setup:
        scaled = rng.choice(["fp16", "fp16-master"])
        if cause == "rate_too_high":
            settings = sound_settings(rng)
            settings["lr"] *= log_uniform(rng, 100, 1e4)
            recipes = ["fp32", "tf32", "fp16", "fp16-master", "fp16-pure", "bf16", "bf16-pure"]
            return Setup(settings, rng.choice(recipes))
        if cause == "forward_overflow":
            return Setup(self.with_large_activations(rng), scaled)
        if cause == "gradient_underflow":
            way = rng.randrange(3)
            if way == 0:
                return Setup(sound_settings(rng), scaled, f"2^-{rng.randint(12, 24)}")
            if way == 1:
                deep = {"model": "mlp", "width": 64, "depth": rng.randint(12, 18), "steps": 600,
                        "data": "fashion-mnist", "resolution": 12}  # fmt: skip
                return Setup(sound_settings(rng, "adam") | deep, scaled, "none")
            large = {"batch": rng.choice([512, 1024]), "steps": 120}
            return Setup(sound_settings(rng) | large, "fp8-unscaled")
        if cause == "lost_updates":
            settings = sound_settings(rng)
            settings["lr"] /= log_uniform(rng, 5, 100)
            is_sgd = settings["optimizer"] == "sgd"
            return Setup(
                settings, rng.choice(["bf16-pure", "fp16-pure"]) if is_sgd else "bf16-pure"
            )
        if cause == "optimizer_underflow":
            epsilon = rng.choice([1e-8, 1e-7, 1e-6, 1e-5])
            return Setup(sound_settings(rng, "adam") | {"adam_eps": epsilon}, "fp16-pure")
        if cause == "scale_collapse":
            return Setup(sound_settings(rng), scaled, f"2^{rng.randint(17, 40)}")
        setup = Setup(sound_settings(rng), rng.choice(SAFE_RECIPES + RISKY_RECIPES))
        if setup.precision == "fp16-pure" and setup.settings["optimizer"] == "adam":
            setup.settings["adam_eps"] = 1e-3
        return setup


def learns(run: Outcome) -> bool:
    return run.last_loss < 0.85 * run.first_loss


def fails(run: Outcome) -> bool:
    """It ends worse than it began, or at chance and no longer improving."""
    classes = len(run.summary["classes"])
    is_at_chance = classes > 0 and run.last_loss >= math.log(classes)
    is_worse = run.last_loss > 1.5 * max(run.first_loss, 1)
    return is_worse or (is_at_chance and run.last_loss >= min(run.early_loss, run.first_loss))


def has_cause(cause: str, setup: Setup, run: Outcome, fp32: Outcome) -> bool:
    """A harmed run has lost a third of what FP32 gained, and a healthy one under a hundredth."""
    if cause == "rate_too_high":
        return fails(fp32) and fails(run)
    if not learns(fp32):
        return False
    lost = (run.last_loss - fp32.last_loss) / (fp32.first_loss - fp32.last_loss)
    if cause == "none":
        return setup.precision in SAFE_RECIPES or lost < 0.01
    return lost > 1 / 3


def names_cause(cause: str, setup: Setup, finding: Json | None) -> bool:
    if finding is None:
        return cause == "none"
    if cause != "rate_too_high":
        return bool(finding["kind"] == cause)
    lowers_rate = any(0 < fix["lr"] < setup.settings["lr"] for fix in finding["cures"])
    return finding["kind"] == "training_unstable" or (
        finding["kind"] == "not_learning" and lowers_rate
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cli")
    parser.add_argument("causes", nargs="*", default=CAUSES)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--count", type=int, default=20, help="of each fault; five times as many are healthy"
    )
    args = parser.parse_intermixed_args()
    right = collections.Counter[str]()
    total = collections.Counter[str]()
    redrawn = fp32_failures = wrongly_blamed = healthy_replayed = 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.cli, Path(scratch))
        for cause in args.causes:
            seed = args.first_seed
            while total[cause] < args.count * (5 if cause == "none" else 1):
                setup = bench.plant(cause, random.Random(f"{cause} {seed}"))
                seed += 1
                fp32 = bench.train(Setup(setup.settings), "off")
                run = bench.train(setup, "auto")
                finding = run.warning()
                is_blamed = (
                    fails(fp32) and finding is not None and finding["kind"] not in TRAINING_KINDS
                )
                fp32_failures += fails(fp32)
                wrongly_blamed += is_blamed
                counts = has_cause(cause, setup, run, fp32)
                is_right = names_cause(cause, setup, finding)
                redrawn += not counts
                if counts and cause == "none":
                    healthy_replayed += run.summary["diagnosis"]["replayed_steps"] > 0
                total[cause] += counts
                right[cause] += counts and is_right
                if is_blamed or (counts and not is_right):
                    print(f"WRONG {cause} {seed - 1}: {setup}\n  {finding and finding['text']}")
                    print(f"  {run.summary['diagnosis']}")
                    print(f"  It ends at {run.last_loss:.3g}, and {fp32.last_loss:.3g} in FP32.")
            print(f"{cause}: {right[cause]} of {total[cause]} right", flush=True)
    warned = total["none"] - right["none"]
    planted, named = total.total() - total["none"], right.total() - right["none"]
    print(f"The first finding names the planted cause in {named} of {planted}.")
    print(f"Precision is blamed in {wrongly_blamed} of {fp32_failures} in which FP32 fails too.")
    print(f"{warned} of {total['none']} healthy runs get a warning, {healthy_replayed} a replay.")
    print(f"{redrawn} set-ups were drawn again.")
    return int(named < 0.95 * planted or wrongly_blamed > 0 or warned > 0.02 * total["none"])


if __name__ == "__main__":
    sys.exit(main())
