"""Pooling over each point's neighbours: where point networks spend their time."""

from collections.abc import Callable, Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmaad.models.layers import Unit, normalise, units
from mmaad.ops.fused import fused_max
from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.statistics import as_affine, batch_statistics

_EDGE_CHUNK = 1 << 20  # elements of a tensor over edges at prediction


class Aggregation(nn.Module):
    """`max_j units([d_ij ; f_j])` over each query's neighbours j, with d the offset in radii.

    Args:
        widths: the incoming width C, then each unit's.
        last_relu: whether the last unit has its ReLU.
        fused: avoid work on the edges. One unit needs no edge tensor at all (`ops.fused`); otherwise the
            first linear map runs before the gather. False is the usual expanded form of the same function.
        position_encoding: Less Is More's Eq. 6. The input is `f_j + δ(d_ij)`, with δ two units 3 → C/2 → C.
    """

    def __init__(
        self, widths: Sequence[int], last_relu: bool = True, fused: bool = True, position_encoding: bool = False
    ) -> None:
        super().__init__()
        self.units = units(widths if position_encoding else [3 + widths[0], *widths[1:]], last_relu)
        self.delta = units([3, widths[0] // 2, widths[0]], last_relu=False) if position_encoding else None
        self.fused = fused

    def forward(self, features: Tensor, edges: Neighbourhood) -> Tensor:
        """Support features (N, C) to query features (M, C')."""
        first, *rest = cast(list[Unit], self.units)
        weight = first.linear.weight
        if not self.fused:
            return self._pool(edges, lambda part: first.linear(self._expand(features, part)))
        if self.delta is not None:
            g = first.linear(features)
            return self._pool(edges, lambda part: self._encode(part, weight).add_(part.gather(g)))
        w, g = weight[:, :3].T, F.linear(features, weight[:, 3:])
        if not rest and first.relu:
            return fused_max(g, w, edges, first.norm)
        return self._pool(edges, lambda part: torch.addmm(part.gather(g), part.offsets.flatten(0, 1), w))

    def _expand(self, features: Tensor, edges: Neighbourhood) -> Tensor:
        d, f = edges.offsets.flatten(0, 1), edges.gather(features)
        return torch.cat([d, f], 1) if self.delta is None else f + self.delta(d)

    def _encode(self, edges: Neighbourhood, weight: Tensor) -> Tensor:
        """`δ(d) weightᵀ`. δ's second unit is affine, so it folds into `weight`, and δ itself is never formed."""
        inner, outer = cast(list[Unit], self.delta)
        hidden, w, norm = inner(edges.offsets.flatten(0, 1)), outer.linear.weight, outer.norm
        statistics: tuple[Tensor, ...] = ()
        if norm.training:
            with torch.autocast(hidden.device.type, enabled=False):
                centre = hidden.to(w.dtype).mean(0)
                h = hidden - centre.detach()  # the covariance does not depend on the centre, to first order
                statistics = batch_statistics(
                    norm, w @ centre, (w @ (h.T @ h / len(h)) * w).sum(1).clamp_min(0), len(h)
                )
        scale, shift = as_affine(norm, *statistics)
        return F.linear(hidden, (weight * scale) @ w, weight @ shift)

    def _pool(self, edges: Neighbourhood, first_map: Callable[[Neighbourhood], Tensor]) -> Tensor:
        """The rest, given the first unit's linear output on edges. Prediction goes in cache-sized chunks."""
        first, *rest = cast(list[Unit], self.units)

        def pool(part: Neighbourhood) -> Tensor:
            x = first.activate(normalise(first.norm, first_map(part)))
            for unit in rest:
                x = unit(x)
            return x.unflatten(0, part.index.shape).max(1).values

        if self.training:
            return pool(edges)
        step = max(1, _EDGE_CHUNK // (edges.index.shape[1] * first.linear.out_features))
        return torch.cat([pool(edges.rows(start, start + step)) for start in range(0, len(edges.index), step)])
