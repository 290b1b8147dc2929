"""Runs clang-tidy on every source of a build, but for those whose content has already passed.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER [PART_OF_A_PATH ...]
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tidy_version() -> str:
    return subprocess.check_output([TIDY, "--version"], text=True)


def fingerprint(entry: dict[str, str]) -> str:
    """Covers the flags, the checks and every included file, but not where the checkout is."""
    command = shlex.split(entry["command"])
    output = command.index("-o")
    del command[output : output + 2]
    rule = subprocess.check_output([*command, "-M"], cwd=entry["directory"], text=True)
    included = [Path(name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    checks = [folder / ".clang-tidy" for folder in Path(entry["file"]).parents]
    parts = [tidy_version(), " ".join(command).replace(str(ROOT), "")]
    parts += [digest_of(path) for path in included + checks if path.exists()]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def passes(entry: dict[str, str], build: Path, cache: Path) -> bool:
    stamp = cache / fingerprint(entry)
    if stamp.exists():
        return True
    result = subprocess.run(
        [TIDY, "--quiet", "-p", build, entry["file"]], capture_output=True, text=True, check=False
    )
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build, cache = (Path(argument).resolve() for argument in sys.argv[1:3])
    wanted = sys.argv[3:] or [""]
    cache.mkdir(parents=True, exist_ok=True)
    entries = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not Path(entry["file"]).resolve().is_relative_to(build)
        and not entry["file"].endswith(".cu")  # Checked as the tests compile them, for the host.
        and any(part in entry["file"] for part in wanted)
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: passes(entry, build, cache), entries))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
