"""Activations on edges that are never held whole: kernels make them a cache-sized chunk at a time, in both passes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.search import as_array
from mmaad.ops.threads import kernel, thread_count

CHUNK = 512  # edges
Arrays = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class EdgeRows:
    """`leaky_relu(scale * u + shift)` on the M x K edges, (E, H), where u is the sum of the terms that are given."""

    edges: Neighbourhood
    scale: Tensor  # (H,)
    shift: Tensor  # (H,)
    slope: float = 0.0
    of_points: Tensor | None = None  # (N, H), of each edge's neighbour
    of_edges: Tensor | None = None  # (E, H)
    code: Tensor | None = None  # (E, D) geometry, without a gradient, that is multiplied by w
    w: Tensor | None = None  # (D, H)

    def dense(self, start: int, stop: int) -> Tensor:
        """The rows of a range of queries, in plain torch."""
        k, terms = self.edges.index.shape[1], []
        terms += [] if self.of_points is None else [self.edges.rows(start, stop).gather(self.of_points)]
        terms += [] if self.of_edges is None else [self.of_edges[start * k : stop * k]]
        terms += [] if self.code is None or self.w is None else [self.code[start * k : stop * k] @ self.w]
        return F.leaky_relu(torch.addcmul(self.shift, sum(terms[1:], terms[0]), self.scale), self.slope)

    def tensors(self) -> tuple[Tensor, ...]:
        """For an autograd function, in the order of the kernels' `rows`. An absent one is empty."""
        empty = self.scale.new_empty(0, len(self.scale))
        optional = [
            empty if t is None else t.to(empty.dtype) for t in (self.of_points, self.of_edges, self.w, self.code)
        ]
        return (
            torch.stack([self.scale, self.shift, torch.full_like(self.scale, self.slope)]),
            *optional,
            self.edges.index,
        )


def part_count(index: Tensor) -> int:
    return max(1, min(thread_count(), index.numel() // CHUNK))


def zero_gradients(rows: tuple[Tensor, ...], parts: int) -> tuple[Tensor, ...]:
    """For the first four of `EdgeRows.tensors`. Each part has its own sums, except on edges, which it alone touches."""
    affine, of_points, of_edges, w = rows[:4]
    return (
        *(t.new_zeros(parts, *t.shape) for t in (affine, of_points)),
        torch.empty_like(of_edges),
        w.new_zeros(parts, *w.shape),
    )


def summed(gradients: tuple[Tensor, ...]) -> tuple[Tensor | None, ...]:
    """What `backward` returns for `EdgeRows.tensors`."""
    return *(grad.sum(0) if grad.dim() == 3 else grad for grad in gradients), None, None


def arrays(tensors: tuple[Tensor, ...]) -> Arrays:
    return tuple(map(as_array, tensors))


@kernel
def make_rows(rows: Arrays, first: int, u: np.ndarray, h: np.ndarray) -> None:
    """Fill u and h (n, H) for the edges from `first` on."""
    affine, of_points, of_edges, w, code, index = rows
    neighbours, scale, shift, slope = index.ravel()[first:], affine[0], affine[1], affine[2, 0]
    if len(code):
        np.dot(code[first : first + len(u)], w, u)
    else:
        u[:] = 0
    for r in range(len(u) if len(of_points) else 0):
        for c in range(u.shape[1]):
            u[r, c] += of_points[np.uint32(neighbours[r]), c]
    flat, held = u.ravel(), of_edges[first:].ravel()
    for n in range(len(flat) if len(of_edges) else 0):
        flat[n] += held[n]
    for r in range(len(u)):
        for c in range(u.shape[1]):
            value = u[r, c] * scale[c] + shift[c]
            h[r, c] = value if value > 0 else slope * value


@kernel
def pass_back(
    rows: Arrays, first: int, u: np.ndarray, h: np.ndarray, grad: np.ndarray, gradients: Arrays, part: int
) -> None:
    """Add what follows from the gradient of h, which is overwritten, to `zero_gradients`."""
    affine, of_points, of_edges, _, code, index = rows
    neighbours, scale, slope = index.ravel()[first:], affine[0], affine[2, 0]
    to_scale, to_shift, to_points = np.zeros_like(scale), np.zeros_like(scale), gradients[1][part]
    for r in range(len(u)):
        for c in range(u.shape[1]):
            value = grad[r, c] if h[r, c] > 0 else slope * grad[r, c]
            to_scale[c] += value * u[r, c]
            to_shift[c] += value
            grad[r, c] = value * scale[c]
    gradients[0][part, 0] += to_scale
    gradients[0][part, 1] += to_shift
    for r in range(len(u) if len(of_points) else 0):
        for c in range(u.shape[1]):
            to_points[np.uint32(neighbours[r]), c] += grad[r, c]
    flat, to_edges = grad.ravel(), gradients[2][first:].ravel()
    for n in range(len(flat) if len(of_edges) else 0):
        to_edges[n] = flat[n]
    if len(code):
        gradients[3][part] += np.dot(code[first : first + len(u)].T, grad)
