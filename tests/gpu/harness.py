"""What the sections of scripts/gpu-check share: the programs, time limits and the report."""

import csv
import json
import multiprocessing
import os
import re
import shlex
import signal
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

Summary = dict[str, Any]

PEER = Path(__file__).resolve().parent.parent / "peer"
sys.path.append(str(PEER))

# A case gets a process of its own, which can be killed, and which has PyTorch imported already.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["torch", "torchvision"])


def pytorchs_libraries(module: Path) -> list[Path]:
    """The folders of pip's NVIDIA libraries, if they are for the CUDA version of `module`."""
    packages = (*site.getsitepackages(), site.getusersitepackages())
    folders = [folder for each in packages for folder in sorted(Path(each).glob("nvidia/*/lib"))]
    needs = subprocess.run(["ldd", module], capture_output=True, text=True).stdout
    cublas = re.search(r"libcublasLt\.so\.\d+", needs)
    return folders if cublas and any((each / cublas[0]).exists() for each in folders) else []


def write_launcher(build: Path, program: str, folder: Path, **variables: object) -> Path:
    """A script that starts a program with the pack's libraries, and with the cuDNN of PyTorch."""
    paths = [
        variables.get("LD_LIBRARY_PATH"),
        build / "lib",
        *pytorchs_libraries(build / "lib/mantissa/cuda.so"),
        os.getenv("LD_LIBRARY_PATH"),
    ]
    variables["LD_LIBRARY_PATH"] = ":".join(str(path) for path in paths if path)
    if (build / "fashion-mnist").is_dir():
        variables["MANTISSA_FASHION_MNIST"] = build / "fashion-mnist"
    settings = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in variables.items())
    launcher = folder / program
    launcher.write_text(
        f"#!/bin/sh\nexport {settings}\n"
        f'exec $MANTISSA_UNDER {shlex.quote(str(build / "bin" / program))} "$@"\n'
    )
    launcher.chmod(0o755)
    return launcher


def column(run: Summary, name: str) -> list[str]:
    with open(Path(run["dir"]) / "metrics.csv") as rows:
        return [row[name] for row in csv.DictReader(rows)]


def record_of(folder: Path | str) -> Summary:
    record: Summary = json.loads((Path(folder) / "run.json").read_text())
    return record


def answer(pipe: Connection, function: Callable[..., Any], *arguments: object) -> None:
    os.setsid()
    try:
        pipe.send(function(*arguments))
    except Exception as error:
        pipe.send(RuntimeError(f"{type(error).__name__}: {error}"))


@dataclass
class Check:
    """One whole run of scripts/gpu-check."""

    build: Path
    scratch: Path
    results: Path  # For pictures and measured speeds.
    cli: Path
    target: str  # cuda, or for a dry run, cpu or stand-in.
    commit: str
    quick: bool
    outcomes: dict[str, str]  # By section.


class Section:
    """One part of the report."""

    def __init__(
        self, check: Check, deadline: float, write: Callable[[str], None], alone: bool
    ) -> None:
        self.check = check
        self.cli = check.cli
        self.on_gpu = check.target == "cuda"
        self.device = "cpu" if check.target == "cpu" else "cuda"
        self.torch_device = "cuda" if self.on_gpu else "cpu"
        self.deadline = deadline
        self.write = write
        self.folder = Path(tempfile.mkdtemp(dir=check.scratch))
        # Engines that were timed on a shared GPU must not be those whose speed is reported.
        self.cache = check.scratch if alone else self.folder
        self.failed = False
        self.skipped = False

    def log(self, text: str) -> None:
        for line in text.rstrip().splitlines():
            self.write(line)

    def expect(self, holds: bool, text: str) -> None:
        self.failed |= not holds
        self.log(f"{'ok  ' if holds else 'FAIL'} {text}")

    def skip(self, reason: str) -> None:
        self.skipped = True
        self.log(f"skipped: {reason}")

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("no time was left for it")
        return left

    @contextmanager
    def case(self, name: str, seconds: float = float("inf")) -> Iterator[None]:
        """What goes wrong inside, or takes over `seconds`, fails the section, which goes on."""
        outer = self.deadline
        self.deadline = min(outer, time.monotonic() + seconds)
        try:
            yield
        except Exception as error:
            self.expect(False, f"{name}: {type(error).__name__}: {error}")
        finally:
            self.deadline = outer

    def call(self, *command: object, **variables: str) -> subprocess.CompletedProcess[str]:
        """At the deadline the command is killed with its children, and its output so far kept."""
        arguments = list(map(str, command))
        seconds = self.seconds_left()
        with subprocess.Popen(
            arguments,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "XDG_CACHE_HOME": str(self.cache), **variables},
            start_new_session=True,
        ) as process:
            try:
                out, err = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                out, err = process.communicate()
                err += f"\nIt was killed after {seconds:.0f} s."
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def in_process(self, function: Callable[..., Any], *arguments: object) -> Any:  # noqa: ANN401
        """The function's result. Its GPU memory is free again afterwards."""
        seconds = self.seconds_left()
        ours, theirs = PROCESSES.Pipe()
        process = PROCESSES.Process(target=answer, args=(theirs, function, *arguments))
        process.start()
        theirs.close()
        try:
            if not ours.poll(seconds):
                raise TimeoutError(f"PyTorch was killed after {seconds:.0f} s")
            result = ours.recv()
        finally:
            assert process.pid is not None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()
        if isinstance(result, Exception):
            raise result
        return result

    def require(self, *command: object, **variables: str) -> str:
        """Logs a command's output, and fails the section if the command does."""
        done = self.call(*command, **variables)
        self.log(done.stdout + done.stderr)
        if done.returncode != 0:
            self.expect(False, f"exit status {done.returncode}")
        return done.stdout

    def output(self, *command: object, **variables: str) -> str:
        done = self.call(*command, **variables)
        if done.returncode != 0:
            raise RuntimeError(f"exit status {done.returncode}: {done.stderr.strip()}")
        return done.stdout

    def run_command(self, options: str, verb: str = "run") -> list[object]:
        out = tempfile.mkdtemp(dir=self.folder)
        return [self.cli, verb, "--device", self.device, "--out", out, "--json", *options.split()]

    def train(self, options: str, **variables: str) -> list[Summary]:
        runs: list[Summary] = json.loads(self.output(*self.run_command(options), **variables))
        return runs
