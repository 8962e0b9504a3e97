"""Less Is More's inductive bias learning."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor

from mmaad.registry import MODELS, build_part


@MODELS.register_module()
class InductiveBiasLearner(BaseModel):
    """A backbone and a pretext head. It learns from points alone, and its features are what is clustered."""

    def __init__(
        self,
        backbone: dict[str, Any],
        head: dict[str, Any],
        data_preprocessor: dict[str, Any] | None = None,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(data_preprocessor, init_cfg)
        self.backbone = build_part(MODELS, backbone)
        self.head = build_part(MODELS, head, in_channels=self.backbone.out_channels)

    def describe(self, clouds: Sequence[Tensor]) -> list[Tensor]:
        """Each cloud's (N, 3 + C) features (N, D)."""
        sizes = [len(cloud) for cloud in clouds]
        return list(self.head(self.backbone(torch.cat(list(clouds)), sizes)).split(sizes))

    def forward(
        self, inputs: dict[str, Any], data_samples: Sequence[Any] | None = None, mode: str = "tensor"
    ) -> Tensor | dict[str, Tensor]:
        """Mode "loss" gives the pretext loss. Any other gives the packed features of the whole clouds."""
        if mode == "loss":
            return {"loss_pretext": self.head.loss(inputs["points"], self.describe)}
        return torch.cat(self.describe(inputs["points"]))
