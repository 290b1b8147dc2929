# The learning rate's course.
import math

import torch
from exported import LEARNING_RATE, LEARNING_RATE_AFTER_STEP, SCHEDULE, WARMUP


def rate_share(step: int, steps: int) -> float:
    """Steps count from 0, and those that the loss scaler skips count too."""
    if step < WARMUP:
        return float((step + 1) / WARMUP)
    progress = min(1.0, float((step - WARMUP) / max(1, steps - WARMUP)))
    cosine = (1 + math.cos(math.pi * progress)) / 2
    return {"constant": 1.0, "linear": 1 - progress, "cosine": cosine}[SCHEDULE]


def set_rate(optimizer: torch.optim.Optimizer, step: int, steps: int) -> None:
    changed = [rate for after, rate in LEARNING_RATE_AFTER_STEP.items() if after <= step]
    for group in optimizer.param_groups:
        group["lr"] = [LEARNING_RATE, *changed][-1] * rate_share(step, steps)
