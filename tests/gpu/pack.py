"""Packs all that scripts/gpu-check needs on a server that has only PyTorch.

Usage: pack.py BUILD_FOLDER PACK_FOLDER [window]
"""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
MAX_MIB = 60
EXAMPLES = {"train": 12_800, "t10k": 2_000}
FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono")
# The server has its own C and C++ libraries, and NVIDIA's come with PyTorch.
ON_THE_SERVER = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so")


def output(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True).strip()


def libraries_of(*binaries: Path) -> set[Path]:
    found = re.findall(r"=> (/\S+)", output("ldd", *binaries))
    return {Path(path) for path in found if not ON_THE_SERVER.match(Path(path).name)}


def install(files: Iterable[Path], folder: Path, *options: str) -> None:
    output("install", "-D", *options, "-t", folder, *files)


def pack_data(folder: Path) -> None:
    source = Path(os.getenv("MANTISSA_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    if not source.is_dir():
        sys.exit(f"gpu-check: {source} is missing. Install dataset-fashion-mnist.")
    folder.mkdir()
    for split, count in EXAMPLES.items():
        for kind, header, size in (("images-idx3", 16, 28 * 28), ("labels-idx1", 8, 1)):
            name = f"{split}-{kind}-ubyte.gz"
            with gzip.open(source / name) as file:
                part = file.read(header + count * size)
            counted = part[:4] + count.to_bytes(4, "big") + part[8:]
            (folder / name).write_bytes(gzip.compress(counted))


def pack_qt(window: Path, archive: Path, packed: set[Path]) -> None:
    """Compressed, since Qt and its libraries alone would exceed the limit."""
    core = next(path for path in libraries_of(window) if path.name.startswith("libQt6Core"))
    plugin = core.parent / "qt6/plugins/platforms/libqoffscreen.so"
    with tarfile.open(archive, "w:xz", dereference=True) as qt:
        qt.add(plugin, f"plugins/platforms/{plugin.name}")
        for library in sorted(libraries_of(window, plugin) - packed):
            qt.add(library, f"lib/{library.name}")
        for font in FONTS:
            qt.add(f"/usr/share/fonts/truetype/dejavu/{font}.ttf", f"fonts/{font}.ttf")


def main() -> int:
    build, pack = Path(sys.argv[1]), Path(sys.argv[2])
    if pack.exists() and any(pack.iterdir()):
        if not (pack / "tests/gpu/check.py").exists() or (pack / "CMakeLists.txt").exists():
            print(f"gpu-check: {pack} holds other files. Name a new folder.", file=sys.stderr)
            return 2
        for stale in ("bin", "lib", "tests", "fashion-mnist"):
            shutil.rmtree(pack / stale, ignore_errors=True)
        (pack / "qt.tar.xz").unlink(missing_ok=True)
    if not (build / "lib/mantissa/cuda.so").exists():
        print("gpu-check: the GPU back end is not built, so this pack serves the CPU only.")

    cli, window = build / "bin/mantissa-cli", build / "bin/mantissa"
    install([cli], pack / "bin", "--strip")
    install(build.glob("lib/mantissa/*.so"), pack / "lib/mantissa", "--strip")
    install(libraries_of(cli), pack / "lib")
    install([ROOT / "scripts/gpu-check"], pack / "scripts")
    for folder in ("tests/gpu", "tests/peer"):
        install((ROOT / folder).glob("*.py"), pack / folder)
    pack_data(pack / "fashion-mnist")
    if sys.argv[3:] == ["window"]:
        install([window], pack / "bin", "--strip")
        pack_qt(window, pack / "qt.tar.xz", libraries_of(cli))
    describe = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
    commit = subprocess.run(describe, capture_output=True, text=True).stdout
    (pack / "commit").write_text(commit or "unknown")

    mib = sum(file.stat().st_size for file in pack.rglob("*") if file.is_file()) / 2**20
    print(f"Packed {mib:.1f} MiB into {pack}. On the server, run its scripts/gpu-check.")
    if mib >= MAX_MIB:
        print(f"gpu-check: that is over {MAX_MIB} MiB. Set CUDAARCHS to the server's GPU alone.")
    return int(mib >= MAX_MIB)


if __name__ == "__main__":
    sys.exit(main())
