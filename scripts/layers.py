"""Fails if a folder includes one that comes after it in CMakeLists.txt's MANTISSA_FOLDERS,
or if code outside core/base includes a header of the operating system."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SYSTEM_HEADER = r"^#include <(sys/.+|unistd.h|fcntl.h|dlfcn.h|sched.h|signal.h|csignal)>"


def folders_in_order() -> list[Path]:
    build = (ROOT / "CMakeLists.txt").read_text()
    [names] = re.findall(r"set\(MANTISSA_FOLDERS(.*?)\)", build, re.DOTALL)
    return [Path(name) for name in names.split()]


def place_of(file: Path, folders: list[Path]) -> int:
    for place, folder in enumerate(folders):
        if file.is_relative_to(folder):
            return place
    sys.exit(f"{file} is in none of MANTISSA_FOLDERS in CMakeLists.txt. Add its folder.")


def main() -> int:
    folders = folders_in_order()
    faults = []
    for top in ("core", "cuda", "ui", "app"):
        for path in sorted((ROOT / top).rglob("*.[ch][pu]*")):
            file = path.relative_to(ROOT)
            own = place_of(file, folders)
            for name in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE):
                if place_of(Path(name), folders) > own:
                    faults.append(f"{file} includes {name}, which lies above it.")
            if not file.is_relative_to("core/base"):
                for name in re.findall(SYSTEM_HEADER, path.read_text(), re.MULTILINE):
                    faults.append(f"{file} includes <{name}>. Put that call in core/base.")
    print("\n".join(faults) or f"Includes point one way through {len(folders)} folders.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
