"""Prints tests/train/gan_values.json: PyTorch's results for the GAN steps in trainer_test.cpp.

It needs PyTorch, which the tests do not: they read its stored output.
"""

import json

import models
import torch
from torch import nn
from torch.nn.functional import softplus

WIDTH, BATCH, STEPS = 4, 4, 5


def pattern(key: int, *shape: int) -> torch.Tensor:
    """Values in [-1, 1) that are exact in FP32, and the same as the test's."""
    i = torch.arange(torch.Size(shape).numel())
    return (((31 * i * i + 7919 * i + 104729 * key) % 2039 - 1024).double() / 1024).reshape(shape)


def main() -> None:
    painter, judge = models.dcgan(3, 32, WIDTH).double().values()
    gan = nn.ModuleDict({"discriminator": judge, "generator": painter})  # in Mantissa's order
    for key, parameter in enumerate(gan.parameters()):
        centre = parameter.data if parameter.dim() == 1 else 0  # batch norm's ones and zeros
        parameter.data = centre + pattern(key, *parameter.shape) / 8
    optimizers = [torch.optim.Adam(net.parameters(), 2e-4, (0.5, 0.999)) for net in gan.values()]

    def train(network: int, loss: torch.Tensor) -> float:
        optimizers[network].zero_grad()
        loss.backward()
        optimizers[network].step()
        return float(loss.detach())

    losses = []
    for step in range(STEPS):
        pixels = (128 * pattern(100 + step, BATCH, 32, 32, 3) + 128).floor().permute(0, 3, 1, 2)
        fake = painter(pattern(200 + step, BATCH, 100, 1, 1))
        on_real = softplus(-judge(pixels / 127.5 - 1)).mean()
        judged = train(0, on_real + softplus(judge(fake.detach())).mean())
        losses.append([judged, train(1, softplus(-judge(fake)).mean())])

    def digest(values: torch.Tensor) -> float:
        return float((values.detach() * pattern(300, *values.shape)).sum())

    sample = painter.eval()(pattern(200 + STEPS - 1, BATCH, 100, 1, 1))[0].permute(1, 2, 0)
    result = {
        "made_with": f"PyTorch {torch.__version__}",
        "losses": losses,
        "state": {name: digest(values) for name, values in gan.state_dict().items()},
        "sample": digest(sample),
    }
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
