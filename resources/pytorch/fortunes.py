# Quotations from Debian's fortunes package. Every tenth entry is held out.
import os
from pathlib import Path

FORTUNES = Path(os.environ.get("MANTISSA_FORTUNES") or "/usr/share/games/fortunes")


def load_texts() -> tuple[bytes, bytes]:
    train, test = bytearray(), bytearray()
    entry = 0
    for name in ("computers", "science", "people"):
        for line in (FORTUNES / name).read_bytes().split(b"\n"):
            (test if entry % 10 == 9 else train).extend(b"\n" if line == b"%" else line + b"\n")
            entry += line == b"%"
    return bytes(train), bytes(test)
