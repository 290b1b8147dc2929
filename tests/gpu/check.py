"""Checks and times the GPU back end, goes on past any failure, and writes one report."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True
STARTED = time.monotonic()
try:
    import sections
    import torch
    from harness import Section, write_launcher
except ImportError as missing:
    sys.exit(f"gpu-check: {missing}. Set PYTHON to one with torch, torchvision and safetensors.")

Check = Callable[[Section], None]

# A stage's sections run together, and must end within this share of the time. Those that
# measure have the card to themselves.
STAGES: list[tuple[list[Check], float]] = [
    (
        [
            sections.ops,
            sections.parity,
            sections.deep,
            sections.replay,
            sections.resume,
            sections.sanitizer,
        ],
        0.48,
    ),
    ([sections.memory], 0.62),
    ([sections.speed], 1.0),
]


def carry_out(check: Check, section: Section) -> str:
    start = time.monotonic()
    with section.case(check.__name__):
        check(section)
    outcome = "FAILED" if section.failed else "skipped" if section.skipped else "passed"
    heading = f"== {check.__doc__}: {outcome} ({time.monotonic() - start:.0f} s)"
    return "\n".join([heading, *section.lines, ""])


def main() -> int:
    names = [check.__name__ for checks, _ in STAGES for check in checks]
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("sections", nargs="*", help=f"only these, of {', '.join(names)}")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="cpu rehearses")
    parser.add_argument("--report", type=Path, default=Path("gpu-report.txt"))
    parser.add_argument("--seconds", type=float, default=470, help="what is not done by then fails")
    args = parser.parse_intermixed_args()
    if unknown := set(args.sections) - set(names):
        parser.error(f"there is no section {unknown.pop()}; use {', '.join(names)}")

    failed = []
    with tempfile.TemporaryDirectory() as scratch, open(args.report, "w") as report:

        def publish(text: str) -> None:
            for stream in (sys.stdout, report):
                print(text, file=stream, flush=True)

        cli = write_launcher(args.build.resolve(), Path(scratch))
        publish(f"Mantissa on {args.device}, PyTorch {torch.__version__}. All is measured.\n")
        for checks, share in STAGES:
            chosen = [c for c in checks if c.__name__ in (args.sections or names)]
            parts = [Section(cli, args.device, STARTED + share * args.seconds) for _ in chosen]
            with ThreadPoolExecutor() as pool:
                for text in pool.map(carry_out, chosen, parts):
                    publish(text)
            failed += [c.__name__ for c, part in zip(chosen, parts, strict=True) if part.failed]
        verdict = f"FAILED: {', '.join(failed)}" if failed else "Clean"
        publish(f"{verdict}, after {time.monotonic() - STARTED:.0f} s.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
