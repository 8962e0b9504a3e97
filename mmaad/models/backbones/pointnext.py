"""PointNeXt's encoder (Qian et al., 2022)."""

from collections.abc import Sequence
from typing import Any, Literal, cast

from torch import Tensor, nn

from mmaad.models.aggregation import Aggregation
from mmaad.models.backbones.base import Backbone
from mmaad.models.layers import InvResMLP
from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.pyramid import Geometry, Pyramid
from mmaad.registry import MODELS


class SetAbstraction(nn.Module):
    """Pool the finer level's features about the sampled centres, with an optional linear shortcut."""

    def __init__(self, in_channels: int, out_channels: int, layers: int, residual: bool, **options: bool) -> None:
        super().__init__()
        widths = [in_channels, *[out_channels // 2] * (layers - 1), out_channels]
        self.aggregate = Aggregation(widths, not residual, **options)
        self.shortcut = nn.Linear(in_channels, out_channels) if residual else None

    def forward(self, features: Tensor, edges: Neighbourhood, centres: Tensor) -> Tensor:
        pooled = self.aggregate(features, edges)
        if self.shortcut is None:
            return pooled
        return (pooled + self.shortcut(features.index_select(0, centres))).relu_()


@MODELS.register_module()
class PointNeXt(Backbone):
    """A linear stem, then stages of one set abstraction and `blocks[s] - 1` InvResMLP blocks.

    The defaults are PointNeXt-L for S3DIS. Stage s has `width * 2 ** s` channels.

    Args:
        in_channels: feature columns after xyz. Coordinates themselves are not features.
        width: the stem's channels.
        blocks: per stage, the stem's 1 first.
        strides: per stage, the stem's 1 first.
        radius: of the first set abstraction, in metres. It doubles at each stage.
        neighbours: slots in each ball.
        sa_layers: units in each set abstraction.
        sa_residual: give each set abstraction a shortcut, as PointNeXt-S has.
        expansion: the widening inside each InvResMLP.
        sampler: "farthest" or "grid"; see `Geometry`.
        position_encoding: Less Is More's δ in every grouping layer; see `Aggregation`.
        fused: false selects the expanded form, with the same parameters and results.
    """

    def __init__(
        self,
        in_channels: int = 4,
        width: int = 32,
        blocks: Sequence[int] = (1, 3, 5, 3, 3),
        strides: Sequence[int] = (1, 4, 4, 4, 4),
        radius: float = 0.1,
        neighbours: int = 32,
        sa_layers: int = 1,
        sa_residual: bool = False,
        expansion: int = 4,
        sampler: Literal["farthest", "grid"] = "farthest",
        position_encoding: bool = False,
        fused: bool = True,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if len(blocks) != len(strides) or blocks[0] != 1 or strides[0] != 1:
            raise ValueError("blocks and strides must be equally long, and each start with the stem's 1")
        self.geometry = Geometry(radius, strides[1:], neighbours, [count > 1 for count in blocks[1:]], sampler)
        self.out_channels = [width * 2**stage for stage in range(len(blocks))]
        options = {"fused": fused, "position_encoding": position_encoding}
        self.stem = nn.Linear(in_channels, width)
        self.stages = nn.ModuleList(
            nn.ModuleList(
                [SetAbstraction(c // 2, c, sa_layers, sa_residual, **options)]
                + [InvResMLP(Aggregation([c, c], **options), c, expansion) for _ in range(count - 1)]
            )
            for c, count in zip(self.out_channels[1:], blocks[1:])
        )

    def encode(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        levels = [self.stem(features)]
        for level, (abstraction, *blocks) in enumerate(cast(list[nn.ModuleList], self.stages), 1):
            x = abstraction(levels[-1], pyramid.pooling(level), pyramid.levels[level - 1].centres)
            edges = pyramid.local(level)
            for block in blocks:
                x = block(x, edges)
            levels.append(x)
        return levels
