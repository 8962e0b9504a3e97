"""Pooling over each point's neighbours: where point networks spend their time."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmaad.models.layers import Unit, units
from mmaad.ops.edge_linear import encoded_max, next_rows, unit_max
from mmaad.ops.fused import first_rows, fused_max
from mmaad.ops.neighbourhood import Neighbourhood

_EDGE_CHUNK = 1 << 20  # elements of a tensor over edges at prediction


class Aggregation(nn.Module):
    """`max_j units([d_ij ; f_j])` over each query's neighbours j, with d the offset in radii.

    Args:
        widths: the incoming width C, then each unit's.
        last_relu: whether the last unit has its ReLU.
        fused: avoid tensors over the edges (`ops.fused` and `ops.edge_linear`). δ with several units is
            always expanded. False is the usual expanded form of the same function.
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
        if self.fused and self.delta is not None and not rest:
            inner, outer = cast(list[Unit], self.delta)
            rows = first_rows(None, inner.linear.weight.T, edges, inner.norm)
            maps = (outer.linear.weight, outer.norm), (first.linear.weight, first.norm)
            return first.activate(encoded_max(rows, features, *maps))
        if not self.fused or self.delta is not None or not (rest or first.relu):
            return self._expanded(features, edges)
        w, g = first.linear.weight[:, :3].T, F.linear(features, first.linear.weight[:, 3:])
        if not rest:
            return fused_max(g, w, edges, first.norm)
        rows = first_rows(g, w, edges, first.norm)
        for unit in rest[:-1]:
            rows = next_rows(rows, unit.linear.weight, unit.norm)
        return rest[-1].activate(unit_max(rows, rest[-1].linear.weight, rest[-1].norm))

    def _expanded(self, features: Tensor, edges: Neighbourhood) -> Tensor:
        """Prediction goes in cache-sized chunks."""

        def pool(part: Neighbourhood) -> Tensor:
            d, f = part.offsets.flatten(0, 1), part.gather(features)
            x = self.units(torch.cat([d, f], 1) if self.delta is None else f + self.delta(d))
            return x.unflatten(0, part.index.shape).max(1).values

        if self.training:
            return pool(edges)
        step = max(1, _EDGE_CHUNK // (edges.index.shape[1] * features.shape[1]))
        return torch.cat([pool(edges.rows(start, start + step)) for start in range(0, len(edges.index), step)])
