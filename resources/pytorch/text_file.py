# Reading a text file.
from pathlib import Path

from exported import DATA_FILE, ENCODING
from text_data import with_end_held_out


def load_texts() -> tuple[bytes, bytes]:
    """As UTF-8 with Unix line ends, however it was saved."""
    text = Path(DATA_FILE).read_bytes().decode(ENCODING).removeprefix("\ufeff")
    return with_end_held_out(text.replace("\r", "" if "\n" in text else "\n").encode())
