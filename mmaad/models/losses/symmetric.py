"""Less Is More's segmentation loss, as the paper writes it."""

from typing import Any

from torch import Tensor

from mmaad.models.losses.cross_entropy import PartialCrossEntropyLoss
from mmaad.registry import MODELS

_LOG_ZERO = -4.0


@MODELS.register_module()
class SymmetricCrossEntropyLoss(PartialCrossEntropyLoss):
    """Eq. 1: cross-entropy plus its reverse. The authors' code has no reverse term, so the configs do not use this.

    The reverse term takes the logarithm of a one-hot label. With log 0 set to -4, it is `4 (1 - p_true)`.
    """

    def __init__(self, forward_weight: float = 1.0, reverse_weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.forward_weight, self.reverse_weight = forward_weight, reverse_weight

    def per_point(self, log_p: Tensor, labels: Tensor) -> Tensor:
        reverse = -_LOG_ZERO * (1 - log_p.gather(1, labels[:, None])[:, 0].exp())
        return self.forward_weight * super().per_point(log_p, labels) + self.reverse_weight * reverse
