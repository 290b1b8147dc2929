"""Runs clang-tidy on every source of a build, but for those whose content has already passed.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER [PART_OF_A_PATH ...]
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Unit:
    """What one run of the compiler is given: a file, or in a unity build a folder's files."""

    sources: list[Path]
    compiler: str
    flags: list[str]
    directory: str

    @property
    def checks(self) -> Path:
        files = (folder / ".clang-tidy" for folder in self.sources[0].parents)
        return next(file for file in files if file.exists())

    def paste(self) -> tuple[str, list[str]]:
        """The sources as one text, and where each of its lines is from.

        A unity file only includes them, and many checks look at nothing but the main file.
        """
        lines, places = [], []
        included: set[str] = set()
        for source in self.sources:
            own = source.read_text().splitlines()
            lines += ["" if line in included else line for line in own]
            places += [f"{source}:{number + 1}" for number in range(len(own))]
            included.update(line for line in own if line.startswith("#include"))
        return "\n".join(lines) + "\n", places


def unit_of(entry: dict[str, str]) -> Unit:
    file = Path(entry["file"])
    sources = [file]
    if file.parent.name == "Unity":
        sources = [Path(name) for name in re.findall(r'#include "(.+)"', file.read_text())]
    compiler, *flags = shlex.split(entry["command"])
    for option in ("-o", "-c"):
        del flags[flags.index(option) : flags.index(option) + 2]
    return Unit([source.resolve() for source in sources], compiler, flags, entry["directory"])


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tidy_version() -> str:
    return subprocess.check_output([TIDY, "--version"], text=True)


def fingerprint(unit: Unit, pasted: Path) -> str:
    """Covers the flags, the checks and every included file, but not where the checkout is."""
    command = [unit.compiler, *unit.flags, "-M", str(pasted)]
    rule = subprocess.check_output(command, cwd=unit.directory, text=True)
    files = [Path(name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    parts = [tidy_version(), " ".join(unit.flags).replace(str(ROOT), "")]
    parts += [digest_of(path) for path in [*files, unit.checks]]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def passes(unit: Unit, cache: Path) -> bool:
    text, places = unit.paste()
    with tempfile.TemporaryDirectory() as folder:
        pasted = Path(folder) / "pasted.cpp"
        pasted.write_text(text)
        stamp = cache / fingerprint(unit, pasted)
        if stamp.exists():
            return True
        command = [TIDY, "--quiet", f"--config-file={unit.checks}", str(pasted), "--", *unit.flags]
        result = subprocess.run(
            command, cwd=unit.directory, capture_output=True, text=True, check=False
        )
    if result.returncode == 0:
        stamp.touch()
    else:
        place = re.compile(re.escape(str(pasted)) + r":(\d+)")
        report = result.stdout or result.stderr
        print(place.sub(lambda match: places[int(match[1]) - 1], report), flush=True)
    return result.returncode == 0


def main() -> int:
    build, cache = (Path(argument).resolve() for argument in sys.argv[1:3])
    wanted = sys.argv[3:] or [""]
    cache.mkdir(parents=True, exist_ok=True)
    units = [
        unit
        for unit in map(unit_of, json.loads((build / "compile_commands.json").read_text()))
        if not unit.sources[0].is_relative_to(build)
        and unit.sources[0].suffix != ".cu"  # Checked as the tests compile them, for the host.
        and any(part in str(source) for part in wanted for source in unit.sources)
    ]
    # The largest start first, so that no core is idle at the end.
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(unit, cache), units))
    files = sum(len(unit.sources) for unit in units)
    print(f"clang-tidy: {results.count(True)} of {len(results)} units ({files} files) are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
