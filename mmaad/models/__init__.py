"""Networks and losses. Importing this package registers them."""

from mmaad.models.backbones.pointnext import PointNeXt
from mmaad.models.heads.segmentation import SegmentationHead
from mmaad.models.losses.cross_entropy import PartialCrossEntropyLoss
from mmaad.models.losses.mdeat import MDEATLoss
from mmaad.models.segmentors.segmentor import PointSegmentor

__all__ = ["MDEATLoss", "PartialCrossEntropyLoss", "PointNeXt", "PointSegmentor", "SegmentationHead"]
