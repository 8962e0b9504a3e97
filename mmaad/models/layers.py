"""The layers that backbones, necks and heads share. Features are packed: (points, channels)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmaad.ops.fused import fused_max
from mmaad.ops.neighbourhood import Neighbourhood

_EDGE_CHUNK = 1 << 20  # elements of an expanded edge tensor at prediction


class Unit(nn.Module):
    """A linear map without bias, BatchNorm, and ReLU unless `relu` is false."""

    def __init__(self, in_channels: int, out_channels: int, relu: bool = True) -> None:
        super().__init__()
        self.linear = nn.Linear(in_channels, out_channels, bias=False)
        self.norm = nn.BatchNorm1d(out_channels)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(self.linear(x))

    def finish(self, z: Tensor) -> Tensor:
        """Everything after the linear map, on (rows, channels)."""
        z = normalise(self.norm, z)
        return z.relu_() if self.relu else z


def normalise(norm: nn.BatchNorm1d, z: Tensor) -> Tensor:
    """Apply BatchNorm. A single row has no variance, so it meets the running statistics, in training too."""
    if len(z) == 1 and type(norm) is nn.BatchNorm1d:
        return F.batch_norm(z, norm.running_mean, norm.running_var, norm.weight, norm.bias, eps=norm.eps)
    return norm(z)


def units(widths: Sequence[int], last_relu: bool = True) -> nn.Sequential:
    """Units from each width to the next."""
    steps = list(pairwise(widths))
    return nn.Sequential(*(Unit(*step, relu=last_relu or n < len(steps) - 1) for n, step in enumerate(steps)))


class Aggregation(nn.Module):
    """`max_j units([d_ij ; f_j])` over each query's neighbours j, with d the offset in radii.

    Args:
        widths: the incoming width, then each unit's.
        last_relu: whether the last unit has its ReLU.
        fused: avoid work on the edges. One unit needs no edge tensor at all (`ops.fused`); with more, the
            first linear map runs before the gather. False is the usual expanded form of the same function.
    """

    def __init__(self, widths: Sequence[int], last_relu: bool = True, fused: bool = True) -> None:
        super().__init__()
        self.units = units([3 + widths[0], *widths[1:]], last_relu)
        self.fused = fused

    def forward(self, features: Tensor, edges: Neighbourhood) -> Tensor:
        """Support features (N, C) to query features (M, C')."""
        first, *rest = cast(list[Unit], self.units)
        if not self.fused:
            expanded = self.units(torch.cat([edges.offsets, edges.gather(features)], -1).flatten(0, 1))
            return expanded.unflatten(0, edges.index.shape).max(1).values
        w, g = first.linear.weight[:, :3].T, F.linear(features, first.linear.weight[:, 3:])
        if not rest and first.relu:
            return fused_max(g, w, edges, first.norm)

        def pool(part: Neighbourhood) -> Tensor:
            x = first.finish(torch.addmm(part.gather(g).flatten(0, 1), part.offsets.flatten(0, 1), w))
            for unit in rest:
                x = unit(x)
            return x.unflatten(0, part.index.shape).max(1).values

        if self.training:
            return pool(edges)
        step = max(1, _EDGE_CHUNK // (edges.index.shape[1] * g.shape[1]))
        return torch.cat([pool(edges.rows(start, start + step)) for start in range(0, len(edges.index), step)])
