"""The encoder of single-scale PointNet++ (Qi et al., 2017)."""

from collections.abc import Sequence
from typing import Any, Literal

from torch import Tensor, nn

from mmaad.models.aggregation import Aggregation
from mmaad.models.backbones.base import Backbone
from mmaad.ops.pyramid import Geometry, Pyramid
from mmaad.registry import MODELS


@MODELS.register_module()
class PointNet2(Backbone):
    """Set abstractions alone. The finest skip is the input's own features.

    Args:
        sa_channels: each set abstraction's units.
        strides: each set abstraction's thinning.
        in_channels, radius, neighbours, sampler, fused: as in `PointNeXt`.
    """

    def __init__(
        self,
        in_channels: int = 4,
        sa_channels: Sequence[Sequence[int]] = ((32, 32, 64), (64, 64, 128), (128, 128, 256), (256, 256, 512)),
        strides: Sequence[int] = (4, 4, 4, 4),
        radius: float = 0.1,
        neighbours: int = 32,
        sampler: Literal["farthest", "grid"] = "farthest",
        fused: bool = True,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.geometry = Geometry(radius, strides, neighbours, [False] * len(sa_channels), sampler)
        self.out_channels = [in_channels, *(widths[-1] for widths in sa_channels)]
        self.stages = nn.ModuleList(
            Aggregation([width, *widths], fused=fused) for width, widths in zip(self.out_channels, sa_channels)
        )

    def encode(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        levels = [features]
        for level, stage in enumerate(self.stages, 1):
            levels.append(stage(levels[-1], pyramid.pooling(level)))
        return levels
