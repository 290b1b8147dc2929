# Reading a CSV file.
import csv
import itertools
import math
from dataclasses import dataclass


@dataclass
class CsvFile:
    path: str
    encoding: str
    separator: str  # A space stands for any run of spaces and tabs.
    quote: str
    first_line: int  # Of the data, from 1.
    columns: int

    def rows(self) -> list[list[str]]:
        """Without blank rows, and without the space around each cell."""
        csv.field_size_limit(2**30)
        with open(self.path, encoding=self.encoding, newline="") as file:
            lines = itertools.chain([file.readline().removeprefix("\ufeff")], file)
            data = list(itertools.islice(lines, self.first_line - 1, None))
        if self.separator == " ":
            data = [line.replace("\t", " ").strip() for line in data]
        reader = csv.reader(
            data, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True
        )
        rows = ([cell.strip(" \t\r\n") for cell in row] for row in reader)
        return [row + [""] * (self.columns - len(row)) for row in rows if any(row)]


def number_in(cell: str) -> float:
    """NaN if the cell holds no number. A comma is a decimal mark."""
    try:
        value = float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def name_lookup(names: list[str]) -> dict[str | float, int]:
    """The place of each name. Numbers are found by their value too, so that 1.0 is the class 1."""
    places: dict[str | float, int] = {name: place for place, name in enumerate(names)}
    if all(math.isfinite(number_in(name)) for name in names if name):
        places |= {number_in(name): place for place, name in enumerate(names) if name}
    return places


def place_in(places: dict[str | float, int], cell: str) -> int:
    place = places.get(cell, places.get(number_in(cell)))
    if place is None:
        raise ValueError(f"{cell!r} was not in the data when this script was exported.")
    return place
