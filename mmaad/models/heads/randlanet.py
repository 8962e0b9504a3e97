"""RandLA-Net's decoder and classifier."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from mmaad.models.backbones.randlanet import in_randla_style
from mmaad.models.heads.segmentation import SegmentationHead
from mmaad.models.layers import units
from mmaad.registry import MODELS


@MODELS.register_module()
class RandLAHead(SegmentationHead):
    """One unit a level, then units to 64 and 32 channels. The arguments are `SegmentationHead`'s."""

    def __init__(self, in_channels: Sequence[int], num_classes: int, **kwargs: Any) -> None:
        super().__init__(in_channels, num_classes, [(width,) for width in in_channels[:-1]], **kwargs)
        self.unit = units([self.classifier.in_features, 64, 32])
        self.classifier = nn.Linear(32, num_classes)
        in_randla_style(self)
