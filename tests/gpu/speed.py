"""A training step's time against PyTorch's."""

import os
from pathlib import Path
from typing import NamedTuple

import torch
from harness import Section, Summary, record_of

MISSED = "SLOW"


class Case(NamedTuple):
    model: str
    size: int
    batch: int
    recipe: str
    target: float = 0  # PyTorch's time over Mantissa's. Zero for none.

    def __str__(self) -> str:
        return f"{self.model}, {self.size} px, batch {self.batch}, {self.recipe}"

    def options(self) -> str:
        return (
            f"--model {self.model} --data shapes --resolution {self.size} --batch {self.batch} "
            f"--precision {self.recipe} --eval-images 0 --probes off"
        )


def large_cases(recipe: str) -> list[Case]:
    target = {"bf16": 1.1, "fp16": 0}.get(recipe, 1.0)
    return [
        Case("resnet50", 224, 64, recipe, target),
        Case("efficientnet_b0", 224, 64, recipe, target),
        Case("dcgan", 64, 512, recipe),
    ]


def small_cases(*recipes: str) -> list[Case]:
    return [Case(model, 32, 64, recipe, 3) for recipe in recipes for model in ("cnn", "dcgan")]


CASES = [
    *large_cases("bf16"),
    *small_cases("bf16", "fp32", "fp16", "tf32"),
    *large_cases("fp32"),
    *large_cases("tf32"),
    *large_cases("fp16"),
]
QUICK_CASES = [*large_cases("bf16")[:2], small_cases("bf16")[0]]
COMPILED_CASE = Case("resnet50", 224, 64, "bf16", 1.0)


def sized(section: Section, case: Case) -> Case:
    """A dry run takes the same paths with far less work, and has no targets."""
    if section.on_gpu:
        return case
    if section.check.target == "stand-in":
        return Case("cnn", 8, 2, case.recipe)
    return Case(case.model, 64 if case.size == 224 else 16, 2, case.recipe)


def pytorch_ms(case: Case, device: str, cache: str | None = None) -> tuple[float, str]:
    """In its faster layout; or with a `cache` for torch.compile, compiled and channels last."""
    import peer_speed
    from torch._dynamo.utils import counters

    # Trying a layout takes seconds, and for a 16-bit ResNet the answer is known.
    layouts = {"channels last": torch.channels_last}
    if cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
    elif case.model != "resnet50" or case.recipe not in ("fp16", "bf16"):
        layouts["NCHW"] = torch.contiguous_format
    times = []
    for name, layout in layouts.items():
        step = peer_speed.peer_step(*case[:4], device, layout, compiled=cache is not None)
        times.append((peer_speed.median_ms(step, device), name))
    if cache and counters["stats"]["unique_graphs"] == 0:
        raise RuntimeError("torch.compile compiled nothing. Is TORCHDYNAMO_DISABLE set?")
    return min(times)


def train(section: Section, case: Case) -> Summary:
    steps = 12 if not section.on_gpu else 1000 if case.size == 32 else 30
    return section.train(f"{case.options()} --steps {steps}")[0]


def engines_text(run: Summary) -> str:
    engines = record_of(run["dir"])["engines"]
    facts = []
    if run["tensor_core_share"] is not None:
        facts.append(f"{run['tensor_core_share']:.0%} on tensor cores")
    if split := [each["parts"] for each in engines if each["parts"] > 1]:
        facts.append(f"{len(split)} of {len(engines)} engines in up to {max(split)} parts")
    if own := sum(each["engine"].startswith("Mantissa") for each in engines):
        facts.append(f"{own} filter gradients by our own kernel")
    return "".join(f"; {fact}" for fact in facts + ["emulated"] * run["emulated"])


def compare(section: Section, case: Case, cache: str | None = None) -> None:
    run = train(section, case)
    with_host = 1e3 * case.batch / run["images_per_second"]
    # PyTorch is timed by the host's clock, and in a small step the host's part can matter.
    ours = max(run["step_ms"], with_host) if case.size <= 32 else run["step_ms"]
    line = f"{case}: Mantissa {run['step_ms']:.3f} ms ({with_host:.3f} with the host's time)"
    try:
        theirs, layout = section.in_process(pytorch_ms, case, section.torch_device, cache)
    except Exception:
        section.log(f"     {line}{engines_text(run)}")
        raise
    line += f", PyTorch {theirs:.3f} ms ({layout}), {theirs / ours:.2f} x"
    target = 0 if run["emulated"] else case.target
    line += f", target {target}" if target else ""
    section.log(f"{'ok  ' if theirs / ours >= target else MISSED} {line}{engines_text(run)}")
    if run["status"] != "finished":
        section.expect(False, f"{case}: {run['status']}. {run['reason']}")
    share = run["tensor_core_share"]
    if share is not None and not share >= 0.95:
        section.expect(False, f"{case}: too little ran on tensor cores")


def speed(section: Section) -> None:
    """A step against eager PyTorch's"""
    section.log(
        "PyTorch has fused Adam, cudnn.benchmark, and TF32 off in fp32. It may take Winograd, FFT\n"
        "and non-deterministic engines and any workspace. Mantissa takes none of those, and\n"
        "splits a batch whose copies would exceed its workspace."
    )
    cases = [sized(section, case) for case in (QUICK_CASES if section.check.quick else CASES)]
    for case in dict.fromkeys(cases):
        with section.case(str(case), seconds=45):
            compare(section, case)


def inductor_cache(section: Section) -> str:
    return str(section.check.scratch / "inductor")


def compiled_case(section: Section) -> Case:
    return COMPILED_CASE if section.on_gpu else Case("cnn", 8, 2, "bf16")


def compilation(section: Section) -> None:
    """torch.compile compiles, while nothing is being timed"""
    case = compiled_case(section)
    section.in_process(pytorch_ms, case, section.torch_device, inductor_cache(section))
    section.log(f"{case} is compiled")


def compiled(section: Section) -> None:
    """A step against torch.compile's"""
    # Triton's kernels were tuned while the GPU was shared, so they are tuned again.
    for choice in Path(inductor_cache(section)).rglob("*.best_config"):
        choice.unlink()
    compare(section, compiled_case(section), inductor_cache(section))
