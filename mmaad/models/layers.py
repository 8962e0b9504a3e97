"""The layers that backbones, necks and heads share. Features are packed: (points, channels)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmaad.ops.statistics import as_affine


class Unit(nn.Module):
    """A linear map without bias, BatchNorm, and ReLU unless `relu` is false."""

    def __init__(self, in_channels: int, out_channels: int, relu: bool = True) -> None:
        super().__init__()
        self.linear = nn.Linear(in_channels, out_channels, bias=False)
        self.norm = nn.BatchNorm1d(out_channels)
        self.relu, self.slope = relu, 0.0  # with a slope, the ReLU is leaky

    def affine(self) -> tuple[Tensor, Tensor | None]:
        """The weight and bias to apply before `finish`. At prediction, BatchNorm is folded into them."""
        if self.norm.training:
            return self.linear.weight, None
        scale, shift = as_affine(self.norm)
        return self.linear.weight * scale[:, None], shift

    def forward(self, x: Tensor) -> Tensor:
        if not self.norm.training and len(x) < self.linear.in_features:  # scaling the weight would cost more
            return self.activate(self.norm(self.linear(x)))
        return self.finish(F.linear(x, *self.affine()))

    def finish(self, z: Tensor) -> Tensor:
        """Everything after `affine`, on (rows, channels)."""
        return self.activate(normalise(self.norm, z) if self.norm.training else z)

    def activate(self, z: Tensor) -> Tensor:
        if not self.relu:
            return z
        return F.leaky_relu_(z, self.slope) if self.slope else z.relu_()


def normalise(norm: nn.BatchNorm1d, z: Tensor) -> Tensor:
    """Apply BatchNorm. A single row has no variance, so it meets the running statistics, in training too."""
    if len(z) == 1 and type(norm) is nn.BatchNorm1d:
        return F.batch_norm(z, norm.running_mean, norm.running_var, norm.weight, norm.bias, eps=norm.eps)
    return norm(z)


def units(widths: Sequence[int], last_relu: bool = True) -> nn.Sequential:
    """Units from each width to the next."""
    steps = list(pairwise(widths))
    return nn.Sequential(*(Unit(*step, relu=last_relu or n < len(steps) - 1) for n, step in enumerate(steps)))


class Dropout(nn.Dropout):
    """On a CPU, torch spends a 64-bit draw on each element, on one thread. This takes 16 bits."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and input.device.type == "cpu"):
            return super().forward(input)
        bits = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = bits[: input.numel()].view_as(input) >= round(self.p * 65535) - 32768
        return (input * kept).mul_(1 / (1 - self.p))


class InvResMLP(nn.Module):
    """`ReLU(f + pointwise(aggregate(f)))`, where the pointwise part widens by `expansion` and narrows again."""

    def __init__(self, aggregate: nn.Module, channels: int, expansion: int) -> None:
        super().__init__()
        self.aggregate = aggregate
        self.pointwise = units([channels, expansion * channels, channels], last_relu=False)

    def forward(self, features: Tensor, *context: Any) -> Tensor:
        return (self.pointwise(self.aggregate(features, *context)) + features).relu_()
