"""Small models that between them use every op that Mantissa imports, for make_archives.py."""

import dataclasses
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ROWS = 16
CLASSES = 3


@dataclasses.dataclass
class Task:
    model: nn.Module
    inputs: Tensor
    targets: Tensor
    loss: str = "cross-entropy"


def labels(*shape: int) -> Tensor:
    return torch.randint(CLASSES, (ROWS, *shape))


def joined(*parts: Tensor) -> Tensor:
    return torch.cat([part.flatten(1) for part in parts], 1)


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.conv(x))
        y += x
        return y.relu_()


class Classifier(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.ReLU(True))
        self.blocks = nn.Sequential(Residual(4), Residual(4))
        self.fc = nn.Linear(4, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc(F.adaptive_avg_pool2d(self.blocks(self.stem(x)), 1).flatten(1))


class Windows(nn.Module):  # type: ignore[misc]
    """Convolutions and pooling with uneven arguments."""

    def __init__(self) -> None:
        super().__init__()
        self.same = nn.Conv2d(2, 4, (2, 3), padding="same", dilation=(1, 2))
        self.grouped = nn.Conv2d(4, 4, (3, 1), (1, 2), (2, 0), (2, 1), groups=2)
        self.depthwise = nn.Conv2d(4, 4, 3, padding=1, groups=4, padding_mode="reflect")
        self.wide_border = nn.Conv2d(4, 2, 1, 2, padding=2)
        self.up = nn.ConvTranspose2d(4, 2, (3, 2), 2, (1, 0), (1, 0))
        self.signal = nn.Conv1d(4, 2, 3, dilation=2)
        self.signal_up = nn.ConvTranspose1d(2, 1, 2, 2)
        self.out = nn.LazyLinear(2)

    def forward(self, x: Tensor) -> Tensor:
        x = self.depthwise(self.grouped(self.same(x)).tanh())
        signal = self.signal_up(self.signal(x.flatten(2)))
        pooled = (
            F.max_pool2d(x, (3, 2), 2, (1, 0), ceil_mode=True),
            F.max_pool2d(x, 2, 1, dilation=2),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
            F.avg_pool2d(x, (2, 3), divisor_override=5),
            F.adaptive_avg_pool2d(self.up(x), (3, 2)),
            F.adaptive_max_pool2d(x, 1),
            F.max_pool1d(signal, 4),
            F.avg_pool1d(signal, 5, 5, 2),
            F.adaptive_avg_pool1d(signal, 3),
        )
        return self.out(joined(self.wide_border(x), *pooled))


class Segmenter(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(1, 4, 3, 2, 1), nn.GroupNorm(2, 4), nn.SiLU())
        self.norm, self.gate = nn.InstanceNorm2d(4, affine=True), nn.Conv2d(4, 4, 1)
        self.out = nn.Conv2d(22, CLASSES, 1)

    def forward(self, x: Tensor) -> Tensor:
        low = self.down(x)
        low = self.norm(low) * F.hardsigmoid(self.gate(low.mean((2, 3), keepdim=True) + 1))
        grown = [
            F.interpolate(low, scale_factor=2),
            F.interpolate(low, x.shape[2:], mode="bilinear", align_corners=True),
            F.interpolate(low, scale_factor=2, mode="bicubic"),
            F.pad(F.pad(low, (1, 1, 0, 1), "replicate"), (0, 2, 1, 1), "circular"),
            F.pad(F.channel_shuffle(low, 2), (3, 1, 4, -1), value=0.5),
            F.pixel_shuffle(low, 2),
        ]
        return self.out(torch.cat([*grown, x], 1))


class Elements(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.prelu, self.out = nn.Linear(5, 4), nn.PReLU(4), nn.LazyLinear(2)
        self.scale = nn.Parameter(torch.rand(4) + 0.5)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        y, positive = x * self.scale, x.abs() + 0.5
        activations = [F.elu, F.selu, F.softplus, F.logsigmoid, F.mish, F.glu, F.gelu, F.relu6]
        activations += [F.hardswish, F.hardtanh, F.leaky_relu, self.prelu, torch.sigmoid]
        activations += [torch.sin, torch.cos, torch.erf, torch.exp, torch.neg, torch.square]
        roots = [torch.sqrt, torch.rsqrt, torch.log, torch.log1p, torch.reciprocal]
        return self.out(
            joined(
                *(function(x) for function in activations),
                *(function(positive) for function in roots),
                F.gelu(x, approximate="tanh"),
                torch.add(x, y, alpha=2) - (1 - y) / positive + positive**1.5 + 2**x,
                torch.addcmul(x, x, y, value=0.5) + torch.lerp(x, y.detach(), 0.25),
                torch.maximum(x, -y) + torch.minimum(x, -y) + x.clamp(-0.2, 0.3),
                torch.where((x > 0) & ~(y >= 0.5) | (x < -0.5), x, 0.1 * y),
            )
        )


class Reductions(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.out = nn.Linear(4, 4), nn.LazyLinear(1)
        self.over_two = nn.LayerNorm((3, 4), bias=False)
        self.batch = nn.BatchNorm1d(3, affine=False, momentum=0.3)
        self.untracked = nn.BatchNorm1d(3, track_running_stats=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        norms = self.over_two(x), self.batch(x), self.untracked(x), F.normalize(x, dim=1)
        sums = x.sum(1), x.mean((1, 2), True), x.amax(2), x.amin(1), x.max(1).values
        spreads = x.var(2), x.std(1, correction=0), x.norm(1, 2), x.logsumexp(1)
        centred = x - x.mean(0)
        return self.out(joined(*norms, *sums, *spreads, centred, x.softmax(1), x.log_softmax(2)))


class Shapes(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.out = nn.Linear(4, 4), nn.LazyLinear(2)
        self.token = nn.Parameter(torch.randn(1, 1, 4))
        self.mix = nn.Parameter(torch.randn(4, 2))
        self.register_buffer("order", torch.tensor([2, 0, 2]))

    def forward(self, x: Tensor) -> Tensor:
        x = torch.cat([self.token.expand(x.shape[0], -1, -1), self.first(x)], 1)
        left, right = x.chunk(2, -1)
        written = x.clone()
        written[:, 1:3, ::2] *= 2
        written[:, 0] = x[:, -1]
        picked = x[:, self.order], x.index_select(2, self.order), x[:, -1], x[:, 1::2, 1:]
        moved = x.roll((1, -1), (1, 2)).tril(), x.flip(1).cumsum(2), x.diff(dim=1).movedim(1, 2)
        repeated = left.repeat(1, 1, 2) * right.repeat_interleave(2, 2)
        products = (
            torch.einsum("bij,bkj,kl->bil", left, right, self.mix),
            torch.baddbmm(x, left, right.mT, beta=0.5, alpha=0.25),
            torch.addmm(self.mix[0], x.reshape(-1, 4), self.mix).view(-1, 8),
            x @ self.mix[:, 0],
        )
        stacked = torch.stack(x.unbind(1)[::-1], 2).permute(0, 2, 1) * torch.linspace(1, 2, 4)
        return self.out(joined(written, *picked, *moved, repeated, *products, stacked) / 4)


class Language(nn.Module):  # type: ignore[misc]
    """Grouped heads, a tied head, a padding row, and a mask that depends on the tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.position = nn.Embedding(12, 8, padding_idx=0), nn.Embedding(6, 8)
        self.norm, self.qkv = nn.RMSNorm(8, 1e-6), nn.Linear(8, 16)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 8, 0.0, batch_first=True)
        self.head = nn.Linear(8, 12, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens) + self.position(torch.arange(tokens.shape[1]))
        q, k, v = (
            part.unflatten(2, (-1, 2)).transpose(1, 2)
            for part in self.qkv(self.norm(x)).split([8, 4, 4], 2)
        )
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + y.transpose(1, 2).flatten(2)
        return self.head(self.encoder(x, src_key_padding_mask=tokens == 0)) / 4


def language() -> Task:
    tokens = torch.randint(12, (ROWS, 7))
    tokens[:, 0] = 1
    targets = tokens[:, 1:].masked_fill(tokens[:, 1:] == 0, -100)
    return Task(Language(), tokens[:, :-1].contiguous(), targets)


def values(*shape: int) -> Tensor:
    return torch.randn(ROWS, *shape)


TASKS: dict[str, Callable[[], Task]] = {
    "classifier": lambda: Task(Classifier(), values(3, 8, 8), labels()),
    "windows": lambda: Task(Windows(), values(2, 5, 7), values(2), "mse"),
    "segmenter": lambda: Task(Segmenter(), values(1, 6, 8), labels(6, 8)),
    "elements": lambda: Task(Elements(), values(5), values(2), "l1"),
    "reductions": lambda: Task(Reductions(), values(3, 4), torch.rand(ROWS, 1), "bce"),
    "shapes": lambda: Task(Shapes(), values(3, 4), values(2), "mse"),
    "language": language,
}
