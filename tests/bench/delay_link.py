#!/usr/bin/env python3
"""Runs a command behind a slow link: delay_link.py MILLISECONDS COMMAND...

Each byte is held back for that long, in each direction."""

import os
import queue
import subprocess
import sys
import threading
import time


def carry(source: int, target: int, delay: float) -> None:
    pieces: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def read() -> None:
        while piece := os.read(source, 1 << 16):
            pieces.put((time.monotonic() + delay, piece))
        pieces.put((0, b""))

    threading.Thread(target=read, daemon=True).start()
    with open(target, "wb") as output:
        while True:
            due, piece = pieces.get()
            if not piece:
                return
            time.sleep(max(0, due - time.monotonic()))
            output.write(piece)
            output.flush()


def main() -> None:
    delay = float(sys.argv[1]) / 1000
    (their_input, to_them), (from_them, their_output) = os.pipe(), os.pipe()
    subprocess.Popen(sys.argv[2:], stdin=their_input, stdout=their_output)
    os.close(their_input)
    os.close(their_output)
    threading.Thread(target=carry, args=(0, to_them, delay), daemon=True).start()
    carry(from_them, 1, delay)


if __name__ == "__main__":
    main()
