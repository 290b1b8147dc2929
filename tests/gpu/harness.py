"""What the sections of scripts/gpu-check share: the program, a deadline and a log."""

import csv
import json
import os
import shlex
import signal
import site
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Summary = dict[str, Any]

# So that one run which hangs leaves time for the others.
MOST_TRAINING_SECONDS = 90


def write_launcher(build: Path, folder: Path) -> Path:
    """A script that starts mantissa-cli with the pack's libraries, and with pip's if it must."""
    paths = [str(build / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    module = build / "lib/mantissa/cuda.so"
    needs = subprocess.run(
        ["ldd", module],
        capture_output=True,
        text=True,
        env={**os.environ, "LD_LIBRARY_PATH": ":".join(paths)},
    )
    if "not found" in needs.stdout:
        for packages in (*site.getsitepackages(), site.getusersitepackages()):
            paths += map(str, sorted(Path(packages).glob("nvidia/*/lib")))
    launcher = folder / "mantissa-cli"
    launcher.write_text(
        f"#!/bin/sh\nLD_LIBRARY_PATH={shlex.quote(':'.join(paths))} "
        f'exec $MANTISSA_UNDER {shlex.quote(str(build / "bin/mantissa-cli"))} "$@"\n'
    )
    launcher.chmod(0o755)
    return launcher


def column(run: Summary, name: str) -> list[str]:
    with open(Path(run["dir"]) / "metrics.csv") as rows:
        return [row[name] for row in csv.DictReader(rows)]


class Section:
    """One part of the report. It has a cache of its own, so it times its engines itself."""

    def __init__(self, cli: Path, device: str, deadline: float) -> None:
        self.cli = cli
        self.device = device
        self.deadline = deadline
        self.folder = Path(tempfile.mkdtemp(dir=cli.parent))
        self.lines: list[str] = []
        self.failed = False
        self.skipped = False

    def log(self, text: str) -> None:
        self.lines += text.rstrip().splitlines()

    def expect(self, holds: bool, text: str) -> None:
        self.failed |= not holds
        self.log(f"{'ok  ' if holds else 'FAIL'} {text}")

    def skip(self, reason: str) -> None:
        self.skipped = True
        self.log(f"skipped: {reason}")

    @contextmanager
    def case(self, name: str) -> Iterator[None]:
        """What goes wrong inside fails the section, which then goes on."""
        try:
            yield
        except Exception as error:
            self.expect(False, f"{name}: {type(error).__name__}: {error}")

    def call(self, *command: object, **variables: str) -> subprocess.CompletedProcess[str]:
        """At the deadline the command is killed with its children, and its output so far kept."""
        arguments = list(map(str, command))
        with subprocess.Popen(
            arguments,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "XDG_CACHE_HOME": str(self.folder), **variables},
            start_new_session=True,
        ) as process:
            try:
                out, err = process.communicate(timeout=max(0, self.deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                out, err = process.communicate()
                err += "\nThe time ran out."
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def require(self, *command: object, **variables: str) -> str:
        """Logs a command's output, and fails the section if the command does."""
        done = self.call(*command, **variables)
        self.log(done.stdout + done.stderr)
        if done.returncode != 0:
            self.expect(False, f"exit status {done.returncode}")
        return done.stdout

    def run_command(self, options: str) -> list[object]:
        out = tempfile.mkdtemp(dir=self.folder)
        return [self.cli, "run", "--device", self.device, "--out", out, "--json", *options.split()]

    def train(self, options: str, **variables: str) -> list[Summary]:
        limit = ["timeout", "--verbose", "--signal=KILL", MOST_TRAINING_SECONDS]
        done = self.call(*limit, *self.run_command(options), **variables)
        if done.returncode != 0:
            raise RuntimeError(f"run {options}: exit status {done.returncode}: {done.stderr}")
        runs: list[Summary] = json.loads(done.stdout)
        return runs
