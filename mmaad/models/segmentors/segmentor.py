"""Backbone, optional neck and head, on packed batches."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from mmengine.dataset import pseudo_collate
from mmengine.model import BaseModel
from mmengine.structures import BaseDataElement
from torch import Tensor

from mmaad.models.encoding import Encoding
from mmaad.ops.pyramid import join_pyramids
from mmaad.registry import MODELS, build_part


@MODELS.register_module()
class PointSegmentor(BaseModel):
    """A point cloud segmentor. The clouds of a batch may differ in size: nothing is padded."""

    def __init__(
        self,
        backbone: dict[str, Any],
        decode_head: dict[str, Any],
        neck: dict[str, Any] | None = None,
        data_preprocessor: dict[str, Any] | None = None,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(data_preprocessor or {"type": "BaseDataPreprocessor", "non_blocking": True}, init_cfg)
        self.backbone = build_part(MODELS, backbone)
        self.neck = build_part(MODELS, neck, in_channels=self.backbone.out_channels[-1]) if neck else None
        self.decode_head = build_part(MODELS, decode_head, in_channels=self.backbone.out_channels)

    def encode(self, inputs: dict[str, Any]) -> Encoding:
        """`inputs` holds `points`, a list of (N, 3 + C) tensors, and perhaps each one's `pyramid`."""
        clouds = list(inputs["points"])
        points = torch.cat(clouds) if len(clouds) > 1 else clouds[0]
        pyramid = join_pyramids([part.to(points.device) for part in inputs["pyramid"]]) if "pyramid" in inputs else None
        encoding = self.backbone(points, [len(cloud) for cloud in clouds], pyramid)
        return encoding if self.neck is None else self.neck(encoding)

    def forward(
        self, inputs: dict[str, Any], data_samples: Sequence[Any] | None = None, mode: str = "tensor"
    ) -> Tensor | dict[str, Tensor] | list[BaseDataElement]:
        """Mode "tensor" gives packed logits (total points, classes), and "loss" a dict of losses.

        Mode "predict" sets each sample's `pred_pts_seg`: the `pts_semantic_mask`, its `confidence` in 0-1, and all
        `probabilities`.
        """
        if mode not in ("tensor", "loss", "predict"):
            raise ValueError(f"mode must be 'tensor', 'loss' or 'predict', not {mode!r}")
        if mode == "tensor":
            return self.decode_head(self.encode(inputs))
        if mode == "loss":
            losses = self.decode_head.loss(self.encode(inputs), data_samples)
            return {f"decode.{name}": loss for name, loss in losses.items()}
        samples = list(data_samples or [BaseDataElement() for _ in inputs["points"]])
        for sample, probabilities in zip(samples, self.probabilities(inputs, samples)):
            confidence, classes = probabilities.max(1)
            sample.pred_pts_seg = BaseDataElement(
                pts_semantic_mask=classes, confidence=confidence, probabilities=probabilities
            )
        return samples

    def _mean_over_views(self, points: Tensor, views: Iterable[dict[str, Any]]) -> Tensor:
        """The mean logits (N, classes) of a cloud's points over its `VoxelViews`."""
        sums, counts = points.new_zeros(len(points), self.decode_head.num_classes), points.new_zeros(len(points), 1)
        for view in views:
            inputs, sample = self.data_preprocessor(pseudo_collate([view]))["inputs"], view["data_samples"]
            logits, rows = self.decode_head(self.encode(inputs)), sample.get("rows", slice(None))
            sums[rows] += logits[sample.inverse] if "inverse" in sample else logits
            counts[rows] += 1
        return sums / counts

    def probabilities(self, inputs: dict[str, Any], data_samples: Sequence[Any]) -> list[Tensor]:
        """Each cloud's (N, classes); for every point of its scan, if the sample has an `inverse`."""
        if "views" in data_samples[0]:
            logits = [self._mean_over_views(cloud, s.views) for cloud, s in zip(inputs["points"], data_samples)]
        else:
            logits = self.decode_head(self.encode(inputs)).split([len(cloud) for cloud in inputs["points"]])
        clouds = [cloud.float().softmax(1) for cloud in logits]
        return [cloud[sample.inverse] if "inverse" in sample else cloud for cloud, sample in zip(clouds, data_samples)]
