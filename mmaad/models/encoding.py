"""What a backbone hands to a neck and a head."""

from dataclasses import dataclass

from torch import Tensor

from mmaad.ops.pyramid import Pyramid


@dataclass(frozen=True)
class Encoding:
    """Packed features (points of the level, channels) at each level of `pyramid`, fine to coarse."""

    features: list[Tensor]
    pyramid: Pyramid
    anchors: list[Tensor] | None = None  # each cloud's anchor positions (A, 3), for LabelAttention


def as_stacked(features: Tensor, clouds: int) -> Tensor:
    """Packed features (B x N, C) of equally large clouds, in MMDetection3D's layout (B, C, N)."""
    return features.unflatten(0, (clouds, -1)).transpose(1, 2).contiguous()
