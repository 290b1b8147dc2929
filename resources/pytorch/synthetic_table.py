# Mantissa's synthetic table: a noisy function of eight normal features.
import numpy as np
import torch
from streams import Draw, Stream
from torch.utils.data import Dataset, TensorDataset


def load_splits() -> tuple[Dataset, Dataset]:
    random = Stream(0, Draw.TABLE, np.arange(60_000))
    x = [random.normal(feature) for feature in range(8)]
    y = np.sin(x[0]) + 0.5 * x[1] * x[2] + 0.5 * np.tanh(x[3] + x[4])
    y += 0.3 * x[5] - 0.2 * x[6] + 0.1 * x[7] + 0.05 * random.normal(8)
    inputs, targets = torch.from_numpy(np.stack(x, axis=1)), torch.from_numpy(y)
    return (
        TensorDataset(inputs[:50_000], targets[:50_000]),
        TensorDataset(inputs[50_000:], targets[50_000:]),
    )
