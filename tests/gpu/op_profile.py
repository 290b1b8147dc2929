"""Where a step's time goes, against the least that the GPU's measured peaks allow."""

import json
import time
from collections import defaultdict
from collections.abc import Callable

import torch
from harness import Section, Summary
from speed import Case, large_cases, sized

CASES = [*large_cases("bf16"), *large_cases("fp32")[:2], large_cases("tf32")[0]]
DTYPES = {"fp32": torch.float32, "tf32": torch.float32, "bf16": torch.bfloat16}


def min_ms(work: Callable[[], object], device: str) -> float:
    repeats = 5
    times = []
    for _ in range(4):
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start) / repeats)
    return min(times)


def measure_peaks(device: str) -> dict[str, float]:
    """In a millisecond: the FLOPs of a large matmul in each format, and the bytes of a copy."""
    side, size = (8192, 2**30) if device == "cuda" else (256, 2**26)

    def matmul(recipe: str) -> float:
        torch.backends.cuda.matmul.allow_tf32 = recipe == "tf32"
        a, b = torch.randn(2, side, side, device=device).to(DTYPES[recipe])
        return 2 * side**3 / min_ms(lambda: a @ b, device)

    source, target = torch.ones(2, size // 4, device=device)
    copied = 2 * size / min_ms(lambda: target.copy_(source), device)
    return {"bytes": copied} | {recipe: matmul(recipe) for recipe in DTYPES}


def floor_ms(op: Summary, recipe: str, peaks: dict[str, float]) -> float:
    rate = peaks["fp32" if op["family"].startswith("depthwise") else recipe]
    return float(max(op["flops"] / rate, op["bytes"] / peaks["bytes"]))


def log_profile(section: Section, case: Case, ops: list[Summary], peaks: dict[str, float]) -> None:
    # Nearly all of the quickest op's time is that of launching and timing it.
    overhead: float = min(op["ms"] for op in ops)
    families = defaultdict(list)
    for op in ops:
        op["floor"] = floor_ms(op, case.recipe, peaks)
        families[op["family"]].append(op)

    def total(group: list[Summary], key: str) -> float:
        return float(sum(op[key] for op in group))

    def excess(group: list[Summary]) -> float:
        return total(group, "ms") - total(group, "floor") - len(group) * overhead

    section.expect(overhead > 0, f"{case}: the excess leaves out {1e3 * overhead:.1f} us an op")
    section.log(f"  {'':20}{'ops':>5}{'ms':>9}{'floor':>9}{'excess':>9}{'TFLOP/s':>9}{'GB/s':>7}")
    for name, group in [*sorted(families.items(), key=lambda f: -excess(f[1])), ("all", ops)]:
        ms = total(group, "ms")
        section.log(
            f"  {name:20}{len(group):5}{ms:9.3f}{total(group, 'floor'):9.3f}{excess(group):9.3f}"
            f"{total(group, 'flops') / ms / 1e9:9.1f}{total(group, 'bytes') / ms / 1e6:7.0f}"
        )
    for op in sorted(ops, key=lambda op: -excess([op]))[:5]:
        section.log(f"  {op['ms']:.3f} ms, floor {op['floor']:.3f}: {op['op']}  {op['engine']}")


def profile(section: Section) -> None:
    """Each family of ops against its floor, with the largest excess first"""
    peaks = section.in_process(measure_peaks, section.torch_device)
    rates = ", ".join(f"{peaks[recipe] / 1e9:.3g} TFLOP/s in {recipe}" for recipe in DTYPES)
    section.log(f"Peaks, through PyTorch: {peaks['bytes'] / 1e6:.0f} GB/s, {rates}.")
    section.log("An op's floor is the longer of its FLOPs and its bytes at those rates.")
    cases = [sized(section, case) for case in (CASES[:2] if section.check.quick else CASES)]
    for case in dict.fromkeys(cases):
        with section.case(str(case), seconds=30):
            profiles = json.loads(section.output(*section.run_command(case.options(), "profile")))
            log_profile(section, case, profiles[0]["ops"], peaks)
