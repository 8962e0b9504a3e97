"""The decoder and classifier for semantic segmentation."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmaad.datasets import IGNORE_INDEX
from mmaad.models.encoding import Encoding, as_stacked
from mmaad.models.heads.decoder import Decoder
from mmaad.models.layers import Dropout, Unit
from mmaad.registry import MODELS, build_part


@MODELS.register_module()
class SegmentationHead(BaseModule):
    """Decoder, one unit, dropout and a linear classifier.

    Args:
        in_channels: the encoder's widths, fine to coarse. mmaad's segmentors fill this in.
        num_classes: logits a point.
        decoder_channels: see `Decoder`.
        global_max: append each cloud's channel-wise maximum to its points, as PointNeXt does on ScanNet.
        dropout_ratio: before the classifier.
        loss_decode: the loss's config. The default is partial cross-entropy.
        loss_pseudo: the config of a loss on `pts_pseudo_mask`, for the hooks that make pseudo-labels.
        ignore_index: the label of unlabelled points.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        num_classes: int,
        decoder_channels: Sequence[Sequence[int]] | None = None,
        global_max: bool = False,
        dropout_ratio: float = 0.5,
        loss_decode: dict[str, Any] | None = None,
        loss_pseudo: dict[str, Any] | None = None,
        ignore_index: int = IGNORE_INDEX,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.num_classes, self.global_max, self.ignore_index = num_classes, global_max, ignore_index
        self.decoder = Decoder(in_channels, decoder_channels)
        width = self.decoder.out_channels * (2 if global_max else 1)
        self.unit: nn.Module = Unit(width, width)
        self.dropout = Dropout(dropout_ratio)
        self.classifier = nn.Linear(width, num_classes)
        self.loss_decode = build_part(MODELS, loss_decode or {"type": "PartialCrossEntropyLoss"})
        self.loss_pseudo = build_part(MODELS, loss_pseudo) if loss_pseudo else None

    def features(self, encoding: Encoding) -> Tensor:
        """What the classifier sees, (N, C)."""
        x = self.decoder(encoding)
        if self.global_max:
            peaks = [cloud.amax(0).expand_as(cloud) for cloud in x.split(encoding.pyramid.sizes[0])]
            x = torch.cat([x, torch.cat(peaks)], 1)
        return self.unit(x)

    def forward(self, encoding: Encoding) -> Tensor:
        """Logits (N, num_classes)."""
        return self.classifier(self.dropout(self.features(encoding)))

    def predict(self, encoding: Encoding, batch_input_metas: Any = None, test_cfg: Any = None) -> Tensor:
        """Logits (B, num_classes, N), for MMDetection3D's `EncoderDecoder3D`."""
        return as_stacked(self(encoding), len(encoding.pyramid.sizes[0]))

    def loss(self, encoding: Encoding, data_samples: Sequence[Any], train_cfg: Any = None) -> dict[str, Tensor]:
        """The samples' `gt_pts_seg` holds their labels, and perhaps pseudo-labels and a `pts_weight` a label."""

        def packed(key: str) -> Tensor | None:
            held = key in data_samples[0].gt_pts_seg
            return torch.cat([sample.gt_pts_seg.get(key) for sample in data_samples]) if held else None

        logits = self(encoding)
        clicks = packed("pts_semantic_mask"), packed("pts_weight")
        losses = {"loss_sem_seg": self.loss_decode(logits, *clicks, ignore_index=self.ignore_index)}
        if self.loss_pseudo is not None and (taught := packed("pts_pseudo_mask")) is not None:
            losses["loss_pseudo"] = self.loss_pseudo(logits, taught, ignore_index=self.ignore_index)
        return losses
