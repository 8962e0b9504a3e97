"""Sampling and neighbour search on tensors: the k-d tree on a CPU, chunked brute force on other devices."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmaad.ops.kdtree import KdTree

CHUNK = 1 << 24  # the most elements of any temporary on the torch path


def uses_kernels(tensor: Tensor) -> bool:
    """Whether the numba kernels, rather than the torch path, serve this tensor."""
    return tensor.device.type == "cpu"


def as_array(tensor: Tensor) -> np.ndarray:
    """A contiguous NumPy view of a CPU tensor, for a kernel."""
    return tensor.detach().contiguous().numpy()


class TreeSearch:
    """`KdTree` for CPU tensors. See there for the meaning of each method."""

    def __init__(self, xyz: Tensor) -> None:
        self._tree = KdTree(as_array(xyz))

    def farthest(self, count: int) -> Tensor:
        return torch.from_numpy(self._tree.farthest(count))

    def ball(self, query: "Query", radius: float, k: int) -> Tensor:
        return torch.from_numpy(self._tree.ball(_for_tree(query), radius, k))

    def nearest(self, query: "Query", k: int) -> tuple[Tensor, Tensor]:
        distance, index = self._tree.nearest(_for_tree(query), k)
        return torch.from_numpy(distance), torch.from_numpy(index)


def _for_tree(query: Any) -> np.ndarray | KdTree:
    return query._tree if isinstance(query, TreeSearch) else as_array(query)


class TorchSearch:
    """The same results on any device, in quadratic time and bounded memory."""

    def __init__(self, xyz: Tensor) -> None:
        self._xyz = xyz.detach().float()

    def _squared(self, query: Tensor) -> Tensor:
        # Differences, not a matrix product, which loses centimetres at a few hundred metres.
        x, y, z = ((self._xyz[:, axis] - query[:, axis, None]).square_() for axis in range(3))
        return x.add_(y).add_(z)

    def _chunks(self, query: Any) -> tuple[Tensor, ...]:
        return (query._xyz if isinstance(query, TorchSearch) else query.detach().float()).split(
            max(1, CHUNK // len(self._xyz))
        )

    def farthest(self, count: int) -> Tensor:
        picks = self._xyz.new_zeros(min(count, len(self._xyz)), dtype=torch.long)
        gap = torch.full_like(self._xyz[:, 0], torch.inf)
        for n in range(1, len(picks)):
            last = picks[n - 1 : n]
            gap = torch.minimum(gap, self._squared(self._xyz[last])[0]).index_fill_(0, last, -1)
            picks[n] = gap.argmax()
        return picks

    def ball(self, query: "Query", radius: float, k: int) -> Tensor:
        total, parts = len(self._xyz), []
        rows = torch.arange(total, dtype=torch.int32, device=self._xyz.device)
        for chunk in self._chunks(query):
            hits = torch.where(self._squared(chunk) < float(np.float32(radius) ** 2), rows, total)
            first = hits.topk(min(k, total), largest=False).values
            first = torch.nn.functional.pad(first, (0, k - first.shape[1]), value=total)
            parts.append(torch.where(first < total, first, first[:, :1] % total))
        return torch.cat(parts)

    def nearest(self, query: "Query", k: int) -> tuple[Tensor, Tensor]:
        spare = (0, max(0, k - len(self._xyz)))
        found = [self._squared(chunk).topk(k - spare[1], largest=False) for chunk in self._chunks(query)]
        distance, index = torch.cat([f.values for f in found]).sqrt(), torch.cat([f.indices for f in found])
        pad = torch.nn.functional.pad
        return pad(distance, spare, value=torch.inf), pad(index, spare).int()


Query = Tensor | TreeSearch | TorchSearch  # points (M, 3), or their own search structure, which is faster


def search_in(xyz: Tensor) -> TreeSearch | TorchSearch:
    """The search structure for one cloud (N, 3) on its device."""
    return TreeSearch(xyz) if uses_kernels(xyz) else TorchSearch(xyz)
