"""mmaad's backbones in MMDetection3D's detectors."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseModule
from torch import Tensor

from mmaad.models.encoding import as_stacked
from mmaad.models.heads.decoder import Decoder
from mmaad.registry import MODELS, build_part


@MODELS.register_module()
class DecodedBackbone(BaseModule):
    """Runs `backbone`, decodes part of the way back, and answers as MMDetection3D's `PointNet2SASSG` does.

    The backbone must sample farthest points, so that all clouds have equally many at each level.

    Args:
        fp_channels: the units of each decoding step, coarse to fine. The default is VoteNet's.
    """

    def __init__(
        self, backbone: dict[str, Any], fp_channels: Sequence[Sequence[int]] = ((256, 256), (256, 256))
    ) -> None:
        super().__init__()
        self.backbone = build_part(MODELS, backbone)
        if self.backbone.geometry.sampler != "farthest" or not 0 < len(fp_channels) < len(self.backbone.out_channels):
            raise ValueError("the backbone needs sampler='farthest', and a level for each of fp_channels")
        self.decoder = Decoder(self.backbone.out_channels[-len(fp_channels) - 1 :], fp_channels[::-1])

    def forward(self, points: Tensor) -> dict[str, list[Tensor]]:
        """From (B, N, 3 + C): `xyz` (B, M, 3), `features` (B, C, M) and `indices` (B, M) into each input cloud.

        Those with the prefix `sa_` are the encoder's, fine to coarse; with `fp_`, the decoder's, coarse to fine.
        """
        encoding, (clouds, size, _) = self.backbone(points), points.shape
        rows = [torch.arange(size, device=points.device).repeat(clouds)]
        for level in encoding.pyramid.levels:
            rows.append(rows[-1][level.centres])
        xyz = [encoding.pyramid.points(level).unflatten(0, (clouds, -1)) for level in range(len(rows))]
        indices = [level.unflatten(0, (clouds, -1)) for level in rows]
        decoded = [encoding.features[-1], *self.decoder.steps(encoding)]
        return {
            "sa_xyz": xyz,
            "sa_features": [as_stacked(features, clouds) for features in encoding.features],
            "sa_indices": indices,
            "fp_xyz": xyz[::-1][: len(decoded)],
            "fp_features": [as_stacked(features, clouds) for features in decoded],
            "fp_indices": indices[::-1][: len(decoded)],
        }
