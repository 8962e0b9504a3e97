"""RandLA-Net's attentive pooling, with no tensor over edges."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmaad.ops import search
from mmaad.ops.edge_rows import (
    CHUNK,
    Arrays,
    EdgeRows,
    arrays,
    make_rows,
    part_count,
    pass_back,
    summed,
    zero_gradients,
)
from mmaad.ops.threads import in_parts, kernel

_TAYLOR = tuple(np.float32(1 / np.prod(np.arange(1, n + 1))) for n in range(7, -1, -1))


@kernel
def _attend(
    rows: Arrays, first: int, features: np.ndarray, score: np.ndarray, scratch: Arrays, sums: np.ndarray
) -> None:
    """For the queries from `first` on: x = [f_j ; h], p = softmax(x score) over neighbours, and `sums` of p x."""
    (u, h, x, p), index = scratch, rows[5]
    k, half, neighbours = index.shape[1], features.shape[1], index[first:].ravel()
    make_rows(rows, first * k, u, h)
    for r in range(len(x)):
        for c in range(half):
            x[r, c] = features[np.uint32(neighbours[r]), c]
        for c in range(half):
            x[r, np.uint32(half + c)] = h[r, c]
    np.dot(x, score, p)
    row, flat = np.empty(2 * half, x.dtype), p.ravel()
    for q in range(len(sums)):
        own = p[q * k : q * k + k]
        row[:] = -np.inf
        for s in range(k):
            for c in range(2 * half):
                row[c] = own[s, c] if own[s, c] > row[c] else row[c]
        for s in range(k):
            for c in range(2 * half):
                own[s, c] -= row[c]
    for n in range(len(flat)):  # exp(t) as exp(t / 64) to the 64th, since numba's own is not vectorised
        t, value = (flat[n] if flat[n] > np.float32(-32) else np.float32(-32)) * np.float32(1 / 64), np.float32(0)
        for coefficient in _TAYLOR:
            value = value * t + coefficient
        for _ in range(6):
            value *= value
        flat[n] = value
    for q in range(len(sums)):
        own, values, row[:], sums[q] = p[q * k : q * k + k], x[q * k : q * k + k], 0, 0
        for s in range(k):
            for c in range(2 * half):
                row[c] += own[s, c]
        for c in range(2 * half):
            row[c] = np.float32(1) / row[c]
        for s in range(k):
            for c in range(2 * half):
                own[s, c] *= row[c]
                sums[q, c] += own[s, c] * values[s, c]


@kernel
def _scratch(count: int, features: np.ndarray) -> Arrays:
    narrow, wide = (
        np.empty((2, count, features.shape[1]), features.dtype),
        np.empty((2, count, 2 * features.shape[1]), features.dtype),
    )
    return narrow[0], narrow[1], wide[0], wide[1]


@kernel
def _forward(
    part: int, start: int, stop: int, rows: Arrays, features: np.ndarray, score: np.ndarray, out: np.ndarray
) -> None:
    k = rows[5].shape[1]
    for first in range(start, stop, max(1, CHUNK // k)):
        sums = out[first : min(first + max(1, CHUNK // k), stop)]
        _attend(rows, first, features, score, _scratch(k * len(sums), features), sums)


@kernel
def _backward(part: int, start: int, stop: int, rows: Arrays, given: Arrays, to_rows: Arrays, results: Arrays) -> None:
    (features, score, grad), to_features, index = given, results[0][part], rows[5]
    k, half = index.shape[1], features.shape[1]
    for first in range(start, stop, max(1, CHUNK // k)):
        sums, neighbours = (
            np.empty((min(max(1, CHUNK // k), stop - first), 2 * half), grad.dtype),
            index[first:].ravel(),
        )
        u, h, x, p = scratch = _scratch(k * len(sums), features)
        _attend(rows, first, features, score, scratch, sums)
        to_scores, to_h = np.empty_like(x), np.empty_like(h)
        for r in range(len(x)):
            q = np.uint32(r // k)
            for c in range(2 * half):
                p[r, c] *= grad[np.uint32(first + q), c]
                to_scores[r, c] = p[r, c] * (x[r, c] - sums[q, c])
        results[1][part] += np.dot(x.T, to_scores)
        np.dot(to_scores, score.T, x)
        for r in range(len(x)):
            for c in range(half):
                to_features[np.uint32(neighbours[r]), c] += x[r, c] + p[r, c]
            for c in range(half):
                to_h[r, c] = x[r, np.uint32(half + c)] + p[r, np.uint32(half + c)]
        pass_back(rows, first * k, u, h, to_h, to_rows, part)


class _Attentive(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, score: Tensor, *rows: Tensor) -> Tensor:
        out = score.new_empty(len(rows[-1]), len(score))
        in_parts(_forward, len(out), part_count(rows[-1]), arrays(rows), *arrays((features, score, out)))
        ctx.save_for_backward(features, score, *rows)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        given, rows = ctx.saved_tensors[:2], ctx.saved_tensors[2:]
        to_rows = zero_gradients(rows, parts := part_count(rows[-1]))
        results = tuple(tensor.new_zeros(parts, *tensor.shape) for tensor in given)
        in_parts(_backward, len(grad), parts, *map(arrays, (rows, (*given, grad), to_rows, results)))
        return *(result.sum(0) for result in results), *summed(to_rows)


def attend(x: Tensor, weight: Tensor) -> Tensor:
    """The plain form, on (M, K, C)."""
    return (torch.nn.functional.linear(x, weight).softmax(1) * x).sum(1)


def attentive_pool(features: Tensor, rows: EdgeRows, weight: Tensor) -> Tensor:
    """`attend` on each neighbour's `features` (N, H) beside `rows`, with `weight` (2H, 2H). It gives (M, 2H)."""
    if search.uses_kernels(features):
        return _Attentive.apply(features.to(weight.dtype), weight.T, *rows.tensors())
    (queries, k), parts = rows.edges.index.shape, []
    for start in range(0, queries, step := max(1, search.CHUNK // (k * len(weight)))):
        x = torch.cat([rows.edges.rows(start, start + step).gather(features), rows.dense(start, start + step)], 1)
        parts.append(attend(x.unflatten(0, (-1, k)), weight))
    return torch.cat(parts)
