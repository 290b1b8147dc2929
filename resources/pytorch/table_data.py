# Preprocessing the table. The medians, means and deviations are those of the training rows.
import math
from dataclasses import dataclass

import torch
from csv_rows import name_lookup, number_in, place_in
from exported import CLASSES, DROP_INCOMPLETE_ROWS, FEATURES, MISSING, TABLE, TARGET
from holdout import hold_out_a_fifth
from torch.utils.data import Dataset, Subset, TensorDataset


def standardised(values: torch.Tensor, mean: list[float], std: list[float]) -> torch.Tensor:
    """A constant column becomes zero."""
    deviation = values.new_tensor(std)
    return torch.where(deviation > 0, (values - values.new_tensor(mean)) / deviation, 0)


@dataclass
class Number:
    name: str
    column: int
    mean: float
    std: float
    fill: float = math.nan  # For a missing cell.

    def is_missing(self, row: list[str]) -> bool:
        return math.isnan(number_in(row[self.column]))

    def encode(self, rows: list[list[str]]) -> torch.Tensor:
        values = torch.tensor([[number_in(row[self.column])] for row in rows], dtype=torch.float64)
        return standardised(values.nan_to_num(self.fill), [self.mean], [self.std])


@dataclass
class Categories:
    """One-hot. A last category with no name is for missing cells."""

    name: str
    column: int
    categories: list[str]
    mean: list[float]
    std: list[float]

    def is_missing(self, row: list[str]) -> bool:
        cell = row[self.column]
        return cell.lower() in MISSING and (not cell or cell not in self.categories)

    def labels(self, rows: list[list[str]]) -> torch.Tensor:
        places = name_lookup(self.categories)
        cells = ("" if self.is_missing(row) else row[self.column] for row in rows)
        return torch.tensor([place_in(places, cell) for cell in cells])

    def encode(self, rows: list[list[str]]) -> torch.Tensor:
        one_hot = torch.nn.functional.one_hot(self.labels(rows), len(self.categories))
        return standardised(one_hot.double(), self.mean, self.std)


def load_splits() -> tuple[Dataset, Dataset]:
    needed = [TARGET, *FEATURES] if DROP_INCOMPLETE_ROWS else [TARGET]
    rows = [row for row in TABLE.rows() if not any(column.is_missing(row) for column in needed)]
    inputs = torch.cat([column.encode(rows) for column in FEATURES], dim=1)
    targets = TARGET.labels(rows) if CLASSES else TARGET.encode(rows).squeeze(1)
    train, test = hold_out_a_fifth(targets.tolist() if CLASSES else [0] * len(rows))
    examples = TensorDataset(inputs, targets)
    return Subset(examples, train), Subset(examples, test)
