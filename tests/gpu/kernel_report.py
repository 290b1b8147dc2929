"""Reads the memory-bound kernels' loads, registers and occupancy from nvcc's output. Needs no GPU.

Usage: kernel_report.py [ARCHITECTURE]

It lists the BF16 kernels, and fails if one of any type spills much, leaves a multiprocessor few
threads, or loads a value of a depthwise tile twice.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent.parent
FILES = ("depthwise_tiles", "broadcast", "channels")
THREADS_PER_MULTIPROCESSOR = {75: 1024, 80: 2048, 90: 2048, 100: 2048}  # The others have 1536.
BLOCK_THREADS, TILE_ROWS, TILE_COLUMNS = 256, 2, 4
MAX_SPILL_BYTES, MIN_THREADS = 128, 512


class Kernel(NamedTuple):
    name: str
    registers: int
    spill_bytes: int
    loads: int  # From global memory, in its PTX.
    instructions: int


def output(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, stderr=subprocess.STDOUT)


def compile_kernels(file: str, architecture: int, folder: Path) -> list[Kernel]:
    ptx, cubin = folder / f"{file}.ptx", folder / f"{file}.cubin"
    flags = ["-std=c++20", "-O3", "--expt-relaxed-constexpr", f"-arch=sm_{architecture}"]
    output("nvcc", *flags, f"-I{ROOT}", "-ptx", ROOT / f"cuda/kernels/{file}.cu", "-o", ptx)
    log = output("ptxas", "-v", flags[-1], ptx, "-o", cubin)
    bodies = {body.split("(")[0]: body for body in ptx.read_text().split(".entry ")[1:]}
    sizes = dict(
        re.findall(r"\.text\.(\S+) +PROGBITS +\w+ \w+ (\w+)", output("readelf", "-SW", cubin))
    )
    usage = r"entry function '(\w+)'.*?(\d+) bytes spill stores.*?Used (\d+) registers"
    kernels = []
    for symbol, spill, registers in re.findall(usage, log, re.DOTALL):
        name = re.sub(r"(\w+|\(anonymous namespace\))::", "", output("c++filt", symbol))
        name = name.split("<", 1)[1].split(" >(")[0].replace(" >", ">")
        loads = bodies[symbol].count("ld.global")
        kernels.append(
            Kernel(name, int(registers), int(spill), loads, int(sizes[symbol], 16) // 16)
        )
    return kernels


def resident_threads(kernel: Kernel, architecture: int) -> int:
    blocks = 65536 // (-(-kernel.registers // 8) * 8 * BLOCK_THREADS)
    return min(blocks * BLOCK_THREADS, THREADS_PER_MULTIPROCESSOR.get(architecture, 1536))


def tile_costs(kernel: Kernel) -> tuple[int, float] | None:
    """The loads that a depthwise tile needs, and the bytes that it must move."""
    tiled = re.fullmatch(r"Tiled\w+<(\w+), (\d), (\d), (\d)(?:, (\w+))?>", kernel.name)
    if not tiled:
        return None
    width, size, stride = map(int, tiled.group(2, 3, 4))
    pixels, is_backward = TILE_ROWS * TILE_COLUMNS, tiled[5] == "false"
    rows, columns = (
        (side - 1) // stride + (size - 1) // stride + 1
        if is_backward
        else (side - 1) * stride + size
        for side in (TILE_ROWS, TILE_COLUMNS)
    )
    others = pixels / stride**2 if is_backward else pixels * stride**2
    value_bytes = 4 if tiled[1] == "float" else 2
    return rows * columns + (size**2 if tiled[5] else pixels), (
        pixels + others
    ) * width * value_bytes


def main() -> int:
    architecture = int(sys.argv[1]) if sys.argv[1:] else 86
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        compiled = list(pool.map(lambda f: compile_kernels(f, architecture, Path(folder)), FILES))
    faults = 0
    print(f"{f'sm_{architecture}':58} registers  spill  threads  loads  instructions a byte")
    for kernel in sorted(sum(compiled, [])):
        threads = resident_threads(kernel, architecture)
        needed_loads, tile_bytes = tile_costs(kernel) or (kernel.loads, 0)
        is_sound = (
            kernel.spill_bytes <= MAX_SPILL_BYTES
            and threads >= MIN_THREADS
            and kernel.loads == needed_loads
        )
        faults += not is_sound
        if not is_sound or "BFloat16" in kernel.name and "FinalSums" not in kernel.name:
            density = f"{kernel.instructions / tile_bytes:21.1f}" if tile_bytes else ""
            print(
                f"{kernel.name:58} {kernel.registers:9} {kernel.spill_bytes:6} {threads:8} "
                f"{kernel.loads:6}{density}{'' if is_sound else '  FAIL'}"
            )
    print(f"{sum(map(len, compiled))} kernels, {faults} at fault")
    return int(faults > 0 or not all(compiled))


if __name__ == "__main__":
    sys.exit(main())
