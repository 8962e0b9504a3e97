"""RandLA-Net's encoder (Hu et al., 2020)."""

import math
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmaad.models.backbones.base import Backbone
from mmaad.models.layers import Unit
from mmaad.ops.attentive import attend, attentive_pool
from mmaad.ops.edge_linear import coded_rows, next_rows
from mmaad.ops.edge_rows import EdgeRows
from mmaad.ops.fused import plain_max
from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.pyramid import Geometry, Pyramid
from mmaad.registry import MODELS

_SLOPE = 0.2


def in_randla_style(module: nn.Module) -> None:
    """Give each unit RandLA-Net's leaky ReLU, BatchNorm settings and initial weights."""
    for unit in module.modules():
        if isinstance(unit, Unit):
            unit.slope, unit.norm.eps, unit.norm.momentum = _SLOPE, 1e-6, 0.01
            deviation = math.sqrt(2 / unit.linear.out_features)
            nn.init.trunc_normal_(unit.linear.weight, 0, deviation, -2 * deviation, 2 * deviation)


class _AttentivePooling(nn.Module):
    """A softmax over the neighbours weights each channel of `[f_j ; code_ij]`. One unit follows the sum."""

    def __init__(self, channels: int, out_channels: int) -> None:
        super().__init__()
        self.score = nn.Linear(channels, channels, bias=False)
        self.unit = Unit(channels, out_channels)

    def forward(self, features: Tensor, code: Tensor | EdgeRows, edges: Neighbourhood) -> Tensor:
        if isinstance(code, EdgeRows):
            return self.unit(attentive_pool(features, code, self.score.weight))
        x = torch.cat([edges.gather(features), code], 1).unflatten(0, edges.index.shape)
        return self.unit(attend(x, self.score.weight))


class _Block(nn.Module):
    """The dilated residual block: from `in_channels` to 2d."""

    def __init__(self, in_channels: int, d: int, fused: bool) -> None:
        super().__init__()
        self.fused = fused
        self.enter, self.shortcut = Unit(in_channels, d // 2), Unit(in_channels, 2 * d, relu=False)
        self.codes = nn.ModuleList([Unit(10, d // 2), Unit(d // 2, d // 2)])
        self.poolings = nn.ModuleList([_AttentivePooling(d, d // 2), _AttentivePooling(d, d)])
        self.leave = Unit(d, 2 * d, relu=False)

    def _codes(self, code: Tensor, edges: Neighbourhood) -> Sequence[Tensor | EdgeRows]:
        first, second = cast(list[Unit], self.codes)
        if not self.fused:
            return [hidden := first(code), second(hidden)]
        rows = coded_rows(code, first.linear.weight, first.norm, edges, _SLOPE)
        return [rows, next_rows(rows, second.linear.weight, second.norm)]

    def forward(self, features: Tensor, edges: Neighbourhood) -> Tensor:
        x = self.enter(features)
        for code, pool in zip(self._codes(edges.position_code, edges), self.poolings):
            x = pool(x, code, edges)
        return F.leaky_relu_(self.leave(x) + self.shortcut(features), _SLOPE)


@MODELS.register_module()
class RandLANet(Backbone):
    """The official five-level network for S3DIS by default. Use it with `RandLAHead`, on shuffled clouds.

    The official units have a bias before their BatchNorm, which has no effect and is left out.

    Args:
        in_channels: feature columns after xyz. The network also takes xyz itself as three more.
        channels: each level's d. A level puts out 2d channels.
        strides: each level's thinning.
        neighbours: the nearest points, each point itself among them.
        fused: false selects the expanded form, with the same parameters and results.
    """

    def __init__(
        self,
        in_channels: int = 3,
        channels: Sequence[int] = (16, 64, 128, 256, 512),
        strides: Sequence[int] = (4, 4, 4, 4, 2),
        neighbours: int = 16,
        fused: bool = True,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if len(channels) != len(strides):
            raise ValueError("channels and strides must be equally long")
        self.geometry = Geometry(1.0, strides, neighbours, [True] * len(strides), "random")
        self.out_channels = [2 * d for d in (channels[0], *channels)]
        self.stem = Unit(3 + in_channels, 8)
        self.blocks = nn.ModuleList(_Block(width, d, fused) for width, d in zip([8, *self.out_channels[1:]], channels))
        self.bottom = Unit(self.out_channels[-1], self.out_channels[-1])
        in_randla_style(self)

    def encode(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        x, levels = self.stem(torch.cat([pyramid.xyz, features], 1)), []
        for level, block in enumerate(self.blocks):
            x, edges = block(x, pyramid.local(level)), pyramid.pooling(level + 1)
            levels += [] if level else [x]
            levels.append(
                x := plain_max(x, edges)
                if block.fused
                else edges.gather(x).unflatten(0, edges.index.shape).max(1).values
            )
        return [*levels[:-1], self.bottom(x)]
