"""AADNet's multiplicative dynamic entropy."""

from typing import Any, Literal

from torch import Tensor

from mmaad.models.losses.cross_entropy import PartialCrossEntropyLoss
from mmaad.registry import MODELS

Phase = Literal["weighted", "penalty", "plain"]


@MODELS.register_module()
class MDEATLoss(PartialCrossEntropyLoss):
    """AADNet's Eq. 7. `AsyncTrainingHook` sets `phase`, which starts as "weighted".

    With ℓ a labelled point's cross-entropy and H the entropy of its softmax, in nats (both positive;
    the paper omits the signs), the point's loss is

    - "weighted": `H ℓ`, with no gradient through H;
    - "penalty": `ℓ + λ H`, with one;
    - "plain": `ℓ`, for an optional warm-up that the paper does not have.

    Args:
        entropy_weight: λ.
        variant: Table 4's rows. The paper has no formulas for the last two, so these are mmaad's reading.
            "ADE" has `ℓ + H` in the weighted phase, where H's gradient is the additive correction.
            "MDE-ST" has no phases: `H ℓ + λ H`, with a gradient through both.
        label_smoothing, **kwargs: see `PartialCrossEntropyLoss`.
    """

    def __init__(
        self,
        entropy_weight: float = 0.01,
        label_smoothing: float = 0.2,
        variant: Literal["MDE-AT", "ADE", "MDE-ST"] = "MDE-AT",
        **kwargs: Any,
    ) -> None:
        super().__init__(label_smoothing, **kwargs)
        if variant not in ("MDE-AT", "ADE", "MDE-ST"):
            raise ValueError(f"variant must be 'MDE-AT', 'ADE' or 'MDE-ST', not {variant!r}")
        self.entropy_weight, self.variant = entropy_weight, variant
        self.phase: Phase = "weighted"

    def per_point(self, log_p: Tensor, labels: Tensor) -> Tensor:
        loss, entropy = super().per_point(log_p, labels), -(log_p.exp() * log_p).sum(1)
        if self.variant == "MDE-ST":
            return entropy * (loss + self.entropy_weight)
        if self.phase == "weighted":
            return loss + entropy if self.variant == "ADE" else entropy.detach() * loss
        return loss + self.entropy_weight * entropy if self.phase == "penalty" else loss
