"""Partial cross-entropy: the baseline of both papers."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from mmengine.dist import all_reduce, get_world_size
from torch import Tensor, nn
from torch.nn import functional as F

from mmaad.datasets import IGNORE_INDEX
from mmaad.registry import MODELS


@MODELS.register_module()
class PartialCrossEntropyLoss(nn.Module):
    """Cross-entropy over the labelled points alone (AADNet's Eq. 1, with its missing minus sign).

    A batch without labels gives a zero that is attached to the graph.

    Args:
        label_smoothing: inside each point's cross-entropy.
        divisor: "labelled" is the paper's M, pooled over the batch and over ranks. "all" is every point,
            as in the authors' code.
        class_weight: a factor for each class's points. It does not change the divisor.
        loss_weight: a factor for the whole loss.
    """

    class_weight: Tensor | None

    def __init__(
        self,
        label_smoothing: float = 0.2,
        divisor: Literal["labelled", "all"] = "labelled",
        class_weight: Sequence[float] | None = None,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        if divisor not in ("labelled", "all"):
            raise ValueError(f"divisor must be 'labelled' or 'all', not {divisor!r}")
        self.label_smoothing, self.divisor, self.loss_weight = label_smoothing, divisor, loss_weight
        weights = None if class_weight is None else torch.tensor(class_weight, dtype=torch.float32)
        self.register_buffer("class_weight", weights, persistent=False)

    def per_point(self, log_p: Tensor, labels: Tensor) -> Tensor:
        """The loss (M,) of labelled points with log-probabilities (M, C)."""
        return F.cross_entropy(log_p, labels, reduction="none", label_smoothing=self.label_smoothing)

    def forward(
        self, logits: Tensor, labels: Tensor, weight: Tensor | None = None, ignore_index: int = IGNORE_INDEX
    ) -> Tensor:
        """Logits (N, C) with labels (N,), or (B, C, N) with (B, N). `weight` has the shape of the labels."""
        labelled = labels != ignore_index
        rows: Any = labelled if labels.device.type == "cpu" else ...  # picking rows would make the host wait for a GPU
        known, logits = labels.where(labelled, 0)[rows].flatten().long(), logits.movedim(1, -1)[rows].flatten(0, -2)
        losses = self.per_point(logits.float().log_softmax(1), known).where(labelled[rows].flatten(), 0)
        if weight is not None:
            losses = losses * weight[rows].flatten()
        if self.class_weight is not None:
            losses = losses * self.class_weight[known]
        count = labelled.sum().float() if self.divisor == "labelled" else losses.new_full((), labels.numel())
        all_reduce(count)
        # Gradients are averaged over ranks, so each rank scales its share up.
        return self.loss_weight * get_world_size() * losses.sum() / count.clamp_min(1)
