"""Carry LabelAttention's anchors past a backbone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from mmengine.model import BaseModule
from torch import Tensor

from mmaad.ops.pyramid import Geometry, Pyramid
from mmaad.registry import MODELS, build_part


def _positions(xyz: Tensor, marker: Tensor) -> Tensor:
    """The mean (A, 3) of the points that carry each anchor's number."""
    marked = marker > 0
    _, anchor, counts = marker[marked].unique(return_inverse=True, return_counts=True)
    return xyz.new_zeros(len(counts), 3).index_add_(0, anchor, xyz[marked]) / counts[:, None]


@MODELS.register_module()
class AnchoredBackbone(BaseModule):
    """Strips the column that `MarkAnchors` made, runs `backbone`, and hands the anchors' positions to the neck.

    Args:
        marker_index: that column of the points. Negative values count from the end.
        in_channels: feature columns with the marker. If given, it sets the backbone's.
    """

    def __init__(self, backbone: dict[str, Any], marker_index: int = -1, in_channels: int | None = None) -> None:
        super().__init__()
        self.backbone = build_part(MODELS, {**backbone, "in_channels": in_channels - 1} if in_channels else backbone)
        self.marker_index = marker_index

    @property
    def geometry(self) -> Geometry:
        return self.backbone.geometry

    @property
    def out_channels(self) -> list[int]:
        return self.backbone.out_channels

    def forward(self, points: Tensor, sizes: Sequence[int] | None = None, pyramid: Pyramid | None = None) -> Any:
        """As `Backbone.forward`. The dict that one of MMDetection3D's backbones returns gains the key `anchors`."""
        index = self.marker_index % points.shape[-1]
        clouds = points.detach().unbind() if sizes is None else points.detach().split(list(sizes))
        anchors = [_positions(cloud[:, :3], cloud[:, index]) for cloud in clouds]
        stripped = torch.cat([points[..., :index], points[..., index + 1 :]], -1)
        encoded = self.backbone(stripped) if sizes is None else self.backbone(stripped, sizes, pyramid)
        return {**encoded, "anchors": anchors} if isinstance(encoded, dict) else replace(encoded, anchors=anchors)
