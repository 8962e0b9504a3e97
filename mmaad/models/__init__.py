"""Networks and losses. Importing this package registers them."""

from mmaad.models.backbones.anchored import AnchoredBackbone
from mmaad.models.backbones.base import Backbone
from mmaad.models.backbones.decoded import DecodedBackbone
from mmaad.models.backbones.pointnet2 import PointNet2
from mmaad.models.backbones.pointnext import PointNeXt
from mmaad.models.backbones.randlanet import RandLANet
from mmaad.models.backbones.sparse_unet import SparseUNet
from mmaad.models.heads.contrastive import HardestContrastiveHead, PointInfoNCEHead
from mmaad.models.heads.pretext import ColourisationHead, CompletionHead, UpsamplingHead
from mmaad.models.heads.randlanet import RandLAHead
from mmaad.models.heads.segmentation import SegmentationHead
from mmaad.models.losses.cross_entropy import PartialCrossEntropyLoss
from mmaad.models.losses.mdeat import MDEATLoss
from mmaad.models.losses.symmetric import SymmetricCrossEntropyLoss
from mmaad.models.necks.label_attention import LabelAttention
from mmaad.models.segmentors.forest import ForestSegmentor
from mmaad.models.segmentors.pretext import InductiveBiasLearner
from mmaad.models.segmentors.segmentor import PointSegmentor
