# The training loop, with the non-saturating loss, and the evaluation.
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from exported import ACCUMULATE, BATCH, CHANNELS, NOISE_SHAPE, PIXEL_MEAN, PIXEL_STD, SEED
from pixels import per_channel, resized
from streams import Draw, Stream
from torch import nn
from torch.nn.functional import softplus
from torch.utils.data import DataLoader, Dataset
from trainer import MakeTrainer, take_step

METRIC = "frechet"


def noise(random: Stream, first: int, count: int) -> torch.Tensor:
    size = math.prod(NOISE_SHAPE)
    values = random.normal(first * size + np.arange(count * size))
    return torch.from_numpy(values).float().reshape(count, *NOISE_SHAPE)


def features_of(images: torch.Tensor) -> torch.Tensor:
    """The responses of 64 fixed random filters to images at 16 px, pooled over each quarter."""
    unit = images.cpu().double() * per_channel(PIXEL_STD) + per_channel(PIXEL_MEAN)
    pixels = (255 * unit + 0.5).nan_to_num(0).clamp(0, 255).byte()
    values = Stream(0, Draw.SCORES, 0).normal(np.arange(64 * 9 * CHANNELS))
    filters = nn.functional.normalize(torch.from_numpy(values).reshape(64, -1))
    responses = nn.functional.conv2d(
        resized(pixels, 16, 16).double() / 255 - 0.5,
        filters.reshape(64, 3, 3, CHANNELS).permute(0, 3, 1, 2),
    )
    return nn.functional.avg_pool2d(responses.relu(), 7).flatten(1)


def frechet_score(real: torch.Tensor, fake: torch.Tensor) -> float:
    """Mantissa's score: a thousand times the Fréchet distance of two sets of features."""
    real_covariance, fake_covariance = real.T.cov(), fake.T.cov()
    values, vectors = torch.linalg.eigh(real_covariance)
    root = vectors * values.clamp(min=0).sqrt()
    shared = torch.linalg.eigvalsh(root.T @ fake_covariance @ root).clamp(min=0).sqrt().sum()
    distance = (real.mean(0) - fake.mean(0)).square().sum() - 2 * shared
    return 1000 * max(0.0, float(distance + real_covariance.trace() + fake_covariance.trace()))


class Training:
    """Each network has an optimizer and a loss scale of its own."""

    def __init__(self, model: nn.Module, make_trainer: MakeTrainer, device: str) -> None:
        self.discriminator = make_trainer(model["discriminator"], device)
        self.generator = make_trainer(model["generator"], device)
        self.trainers = [self.discriminator, self.generator]

    def steps(self, batches: Iterable[Any]) -> Iterator[dict[str, float]]:
        for step, (real, _) in enumerate(batches):
            yield self.step(real, Stream(SEED, Draw.NOISE, step))

    def step(self, real: torch.Tensor, random: Stream) -> dict[str, float]:
        judge = self.discriminator.forward
        kept: list[torch.Tensor] = []

        def generate(number: int) -> torch.Tensor:
            return self.generator.forward(noise(random, number * BATCH, BATCH))

        def discriminator_loss(number: int) -> torch.Tensor:
            real_loss = softplus(-judge(real.split(BATCH)[number])).mean()
            kept[:] = [generate(number)]
            return real_loss + softplus(judge(kept[0].detach())).mean()

        def generator_loss(number: int) -> torch.Tensor:
            # Keeping the images of several batches would save no memory, so they are made again.
            return softplus(-judge(kept[0] if ACCUMULATE == 1 else generate(number))).mean()

        losses = {
            "loss": take_step(self.discriminator, discriminator_loss).item(),
            "generator_loss": take_step(self.generator, generator_loss).item(),
        }
        self.discriminator.model.zero_grad()  # The generator's loss has reached it too.
        return losses

    def evaluate(self, test: Dataset) -> float:
        if len(test) < 2:
            return float("nan")
        random = Stream(SEED, Draw.SAMPLE_NOISE, 0)
        real, fake = [], []
        for number, (images, _) in enumerate(DataLoader(test, BATCH)):
            real.append(features_of(images))
            fake.append(
                features_of(self.generator.forward(noise(random, number * BATCH, len(images))))
            )
        return frechet_score(torch.cat(real), torch.cat(fake))
