"""AADNet's section 3.2: how far the gradient on sparse labels is from the one on all labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mmaad.datasets.annotation import draw_labels

_REGION = 4  # an annotator's clusters hold this many times the points that get a label


def bias_and_variance(
    losses: Tensor,
    weights: Tensor,
    xyz: np.ndarray,
    parameters: Sequence[Tensor],
    count: int,
    clusters: int | None,
    draws: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """The squared bias and the variance of the sparse gradient, over the full gradient's squared length.

    One annotator is simulated: `count` labels at a time, drawn uniformly from G fixed `clusters`, or from all points.
    The bias is what more labels from the same clusters would not cure.

    Args:
        losses: (N,) of every point, attached to `parameters`.
        weights: (N,) the calibration. It is scaled to a mean of 1 over the annotator's points, since Adam
            ignores a constant factor.
        xyz: (N, 3).
        draws: of labels, for the variance.
    """

    def gradient(loss: Tensor) -> Tensor:
        return torch.cat([part.flatten() for part in torch.autograd.grad(loss, list(parameters), retain_graph=True)])

    region = (
        draw_labels(xyz, min(len(xyz), _REGION * count), rng, min(clusters, count)) if clusters else np.arange(len(xyz))
    )
    weighted = losses * weights / weights[region].mean()
    full, expected = gradient(losses.mean()), gradient(weighted[region].mean())
    spread = [
        (gradient(weighted[rng.choice(region, count, replace=False)].mean()) - expected).square().sum()
        for _ in range(draws)
    ]
    scale = full.square().sum()
    return float((expected - full).square().sum() / scale), float(torch.stack(spread).mean() / scale)
