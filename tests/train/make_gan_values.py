"""Prints gan_values.json: what PyTorch computes in the GAN steps that trainer_test.cpp repeats.

It needs PyTorch, which the tests do not: they read its stored output.
"""

import json

import torch
from torch import nn
from torch.nn.functional import softplus

WIDTH, BATCH, STEPS = 4, 4, 5


def pattern(key: int, *shape: int) -> torch.Tensor:
    """Values in [-1, 1) that are exact in FP32, and the same as the test's."""
    i = torch.arange(torch.Size(shape).numel())
    return (((31 * i * i + 7919 * i + 104729 * key) % 2039 - 1024).double() / 1024).reshape(shape)


def build() -> nn.ModuleDict:
    """The DCGAN for three channels at 32 px."""

    def up(inputs: int, outputs: int, stride: int = 2) -> nn.Module:
        return nn.ConvTranspose2d(inputs, outputs, 4, stride, stride - 1, bias=False)

    def down(inputs: int, outputs: int, stride: int = 2) -> nn.Module:
        return nn.Conv2d(inputs, outputs, 4, stride, stride - 1, bias=False)

    painter = [up(100, 4 * WIDTH, 1), nn.BatchNorm2d(4 * WIDTH), nn.ReLU()]
    judge = [down(3, WIDTH), nn.LeakyReLU(0.2)]
    for narrow in (2 * WIDTH, WIDTH):
        painter += [up(2 * narrow, narrow), nn.BatchNorm2d(narrow), nn.ReLU()]
    for narrow in (WIDTH, 2 * WIDTH):
        judge += [down(narrow, 2 * narrow), nn.BatchNorm2d(2 * narrow), nn.LeakyReLU(0.2)]
    networks = {
        "discriminator": nn.Sequential(*judge, down(4 * WIDTH, 1, 1)),
        "generator": nn.Sequential(*painter, up(WIDTH, 3), nn.Tanh()),
    }
    return nn.ModuleDict(networks).double()


def main() -> None:
    gan = build()
    judge, painter = gan.discriminator, gan.generator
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
