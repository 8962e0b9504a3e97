"""What the backbones share."""

from collections.abc import Sequence

from mmengine.model import BaseModule
from torch import Tensor

from mmaad.models.encoding import Encoding
from mmaad.ops.pyramid import Geometry, Pyramid, build_pyramid


class Backbone(BaseModule):
    """Subclass this, set `geometry` and `out_channels` (one a level, fine to coarse), and define `encode`."""

    geometry: Geometry
    out_channels: list[int]

    def encode(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        """From the input's packed features (N, C), those at every level of the pyramid."""
        raise NotImplementedError

    def forward(self, points: Tensor, sizes: Sequence[int] | None = None, pyramid: Pyramid | None = None) -> Encoding:
        """Encode packed clouds (N, 3 + C) of `sizes` points each, or MMDetection3D's stacked ones (B, N, 3 + C).

        A pyramid is built here if none is given, or if it has another geometry.
        """
        if sizes is None:
            points, sizes = points.flatten(0, 1), [points.shape[1]] * len(points)
        pyramid = build_pyramid(points[:, :3], sizes, self.geometry, pyramid)
        return Encoding(self.encode(points[:, 3:], pyramid), pyramid)
