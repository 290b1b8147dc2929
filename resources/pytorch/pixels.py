# Preprocessing images. Pixels are bytes, with the channels first, until they are normalised.
import torch
from exported import CHANNELS, FULL_PRECISION, PIXEL_MEAN, PIXEL_STD


def resized(pixels: torch.Tensor, height: int, width: int) -> torch.Tensor:
    if pixels.shape[-2:] == (height, width):
        return pixels
    images = pixels.reshape(-1, *pixels.shape[-3:]).float()
    smooth = torch.nn.functional.interpolate(
        images, (height, width), mode="bilinear", antialias=True
    )
    return (smooth + 0.5).byte().reshape(*pixels.shape[:-2], height, width)


def per_channel(values: list[float]) -> torch.Tensor:
    return torch.tensor(values, dtype=FULL_PRECISION).reshape(-1, 1, 1)


def normalised(pixels: torch.Tensor) -> torch.Tensor:
    """A grey image is repeated for a model that takes more channels."""
    unit = pixels.expand(CHANNELS, -1, -1).to(FULL_PRECISION) / 255
    return (unit - per_channel(PIXEL_MEAN)) / per_channel(PIXEL_STD)
