"""The edges from query points to their neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from mmaad.ops import search
from mmaad.ops.search import as_array
from mmaad.ops.threads import in_ranges, kernel


@kernel
def _offsets(
    start: int, stop: int, support: np.ndarray, query: np.ndarray, index: np.ndarray, radius: float, out: np.ndarray
) -> None:
    for i in range(start, stop):
        for k in range(index.shape[1]):
            for a in range(3):
                out[i, k, a] = (support[index[i, k], a] - query[i, a]) / radius


@kernel
def _edge_sums(index: np.ndarray, offsets: np.ndarray, per_point: np.ndarray, second: np.ndarray) -> None:
    xx = xy = xz = yy = yz = zz = 0.0
    for i in range(len(index)):
        for k in range(index.shape[1]):
            j, x, y, z = index[i, k], offsets[i, k, 0], offsets[i, k, 1], offsets[i, k, 2]
            per_point[j, 0] += 1
            per_point[j, 1] += x
            per_point[j, 2] += y
            per_point[j, 3] += z
            xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
    second[0, 0], second[0, 1], second[0, 2] = xx, xy, xz
    second[1, 0], second[1, 1], second[1, 2] = xy, yy, yz
    second[2, 0], second[2, 1], second[2, 2] = xz, yz, zz


@kernel
def _position_code(
    start: int, stop: int, support: np.ndarray, query: np.ndarray, index: np.ndarray, out: np.ndarray
) -> None:
    for i in range(start, stop):
        for k in range(index.shape[1]):
            total, j = np.float32(0), np.uint32(index[i, k])
            for a in range(3):
                offset = query[i, a] - support[j, a]
                out[i, k, 1 + a], out[i, k, 4 + a], out[i, k, 7 + a] = offset, query[i, a], support[j, a]
                total += offset * offset
            out[i, k, 0] = np.sqrt(total)


@dataclass(frozen=True)
class Neighbourhood:
    """K neighbours among N support points for each of M queries. All layers of a level share one."""

    support: Tensor  # (N, 3) metres
    query: Tensor  # (M, 3) metres
    index: Tensor  # (M, K) int32 rows of `support`
    radius: float

    @cached_property
    def offsets(self) -> Tensor:
        """d (M, K, 3): neighbour minus query, in radii."""
        if not search.uses_kernels(self.index):
            return (self.support[self.index] - self.query[:, None]) / self.radius
        out = self.support.new_empty(*self.index.shape, 3)
        arrays = [as_array(tensor) for tensor in (self.support, self.query, self.index)]
        in_ranges(_offsets, len(out), 20_000, *arrays, np.float32(self.radius), out.numpy())
        return out

    @cached_property
    def sums(self) -> tuple[Tensor, Tensor]:
        """What BatchNorm's statistics need of the geometry. Repeated padding slots count.

        Returns:
            (N, 4): how often each support point is a neighbour, then the sum of its offsets;
            and (3, 3): the sum of d dᵀ over all edges.
        """
        per_point, second = self.support.new_zeros(len(self.support), 4), self.support.new_empty(3, 3)
        if search.uses_kernels(self.index):
            _edge_sums(as_array(self.index), as_array(self.offsets), per_point.numpy(), second.numpy())
            return per_point, second
        d = self.offsets.flatten(0, 1)
        per_point.index_add_(0, self.index.flatten(), torch.nn.functional.pad(d, (1, 0), value=1))
        return per_point, d.T @ d

    @property
    def position_code(self) -> Tensor:
        """RandLA-Net's (M x K, 10), in metres: the distance, query minus neighbour, the query, and the neighbour."""
        if search.uses_kernels(self.index):
            out = self.support.new_empty(*self.index.shape, 10)
            in_ranges(_position_code, len(out), 5000, *map(as_array, (self.support, self.query, self.index, out)))
            return out.flatten(0, 1)
        query, neighbour = self.query.repeat_interleave(self.index.shape[1], 0), self.gather(self.support)
        return torch.cat([(query - neighbour).norm(dim=1, keepdim=True), query - neighbour, query, neighbour], 1)

    def rows(self, start: int, stop: int) -> "Neighbourhood":
        """The edges of a range of queries."""
        return Neighbourhood(self.support, self.query[start:stop], self.index[start:stop], self.radius)

    def gather(self, features: Tensor) -> Tensor:
        """Support features (N, C) on the edges, (M x K, C)."""
        return features.index_select(0, self.index.flatten().long())
