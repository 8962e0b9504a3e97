"""RandLA-Net's attentive pooling, with no tensor over edges."""

import math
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
from mmaad.ops.lanes import WIDTH, lanes, load, store
from mmaad.ops.threads import in_parts, inlined, kernel

_TAYLOR = tuple(np.float32(1 / math.factorial(n)) for n in range(7, -1, -1))


@inlined
def _exp(t: Any) -> Any:
    """For t <= 0, as exp(t / 64) to the 64th. Its relative error is about 4e-6."""
    t, value = max(t, -32) * (1 / 64), lanes(0)
    for coefficient in _TAYLOR:
        value = value * t + coefficient
    for _ in range(6):
        value = value * value
    return value


@kernel
def _attend(rows: Arrays, first: int, given: Arrays, scratch: Arrays, sums: np.ndarray) -> None:
    """For the queries from `first` on: x = [f_j ; h], p = softmax(s_j + h W) over neighbours, and `sums` of p x."""
    (features, of_points, score), (u, h, x, p), index = given, scratch, rows[5]
    k, half, width, neighbours = index.shape[1], features.shape[1], x.shape[1], index[first:].ravel()
    make_rows(rows, first * k, u, h)
    for r in range(len(x)):
        for c in range(0, half, 8):
            for n in range(8):
                x[r, np.uint32(c + n)] = features[np.uint32(neighbours[r]), np.uint32(c + n)]
                x[r, np.uint32(half + c + n)] = h[r, np.uint32(c + n)]
    np.dot(h, score, p)
    for q in range(len(sums)):
        for c in range(0, width, WIDTH):
            top, total, weighted = lanes(-np.inf), lanes(0), lanes(0)
            for r in range(q * k, q * k + k):
                value = load(p, r * width + c) + load(of_points, neighbours[r] * width + c)
                store(p, r * width + c, value)
                top = max(top, value)
            for r in range(q * k, q * k + k):
                value = _exp(load(p, r * width + c) - top)
                store(p, r * width + c, value)
                total, weighted = total + value, weighted + value * load(x, r * width + c)
            share = 1 / total
            store(sums, q * width + c, weighted * share)
            for r in range(q * k, q * k + k):
                store(p, r * width + c, load(p, r * width + c) * share)


@kernel
def _scratch(count: int, features: np.ndarray) -> Arrays:
    narrow, wide = (
        np.empty((2, count, features.shape[1]), features.dtype),
        np.empty((2, count, 2 * features.shape[1]), features.dtype),
    )
    return narrow[0], narrow[1], wide[0], wide[1]


@kernel
def _forward(part: int, start: int, stop: int, rows: Arrays, given: Arrays, out: np.ndarray) -> None:
    k = rows[5].shape[1]
    for first in range(start, stop, max(1, CHUNK // k)):
        sums = out[first : min(first + max(1, CHUNK // k), stop)]
        _attend(rows, first, given, _scratch(k * len(sums), given[0]), sums)


@kernel
def _backward(
    part: int, start: int, stop: int, rows: Arrays, given: Arrays, grad: np.ndarray, to_rows: Arrays, results: Arrays
) -> None:
    to_features, to_points, index = results[0][part], results[1][part], rows[5]
    k, half = index.shape[1], given[0].shape[1]
    for first in range(start, stop, max(1, CHUNK // k)):
        sums, neighbours = (
            np.empty((min(max(1, CHUNK // k), stop - first), 2 * half), grad.dtype),
            index[first:].ravel(),
        )
        u, h, x, p = scratch = _scratch(k * len(sums), given[0])
        _attend(rows, first, given, scratch, sums)
        for q in range(len(sums)):  # p becomes the gradient of x, and x that of the scores
            for r in range(q * k, q * k + k):
                for c in range(0, 2 * half, WIDTH):
                    at, own = 2 * half * r + c, 2 * half * neighbours[r] + c
                    to_x = load(p, at) * load(grad, 2 * half * (first + q) + c)
                    to_score = to_x * (load(x, at) - load(sums, 2 * half * q + c))
                    store(p, at, to_x)
                    store(x, at, to_score)
                    store(to_points, own, load(to_points, own) + to_score)
        results[2][part] += np.dot(h.T, x)
        to_h = np.dot(x, given[2].T)
        for r in range(len(x)):
            for c in range(0, half, 8):
                for n in range(8):
                    to_features[np.uint32(neighbours[r]), np.uint32(c + n)] += p[r, np.uint32(c + n)]
                    to_h[r, np.uint32(c + n)] += p[r, np.uint32(half + c + n)]
        pass_back(rows, first * k, u, h, to_h, to_rows, part)


class _Attentive(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Tensor:
        given, rows = tensors[:3], tensors[3:]
        out = given[2].new_empty(len(rows[-1]), given[2].shape[1])
        in_parts(_forward, len(out), part_count(rows[-1]), arrays(rows), arrays(given), out.numpy())
        ctx.save_for_backward(*tensors)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        given, rows = ctx.saved_tensors[:3], ctx.saved_tensors[3:]
        to_rows = zero_gradients(rows, parts := part_count(rows[-1]))
        results = tuple(tensor.new_zeros(parts, *tensor.shape) for tensor in given)
        in_parts(
            _backward, len(grad), parts, arrays(rows), arrays(given), *arrays((grad,)), arrays(to_rows), arrays(results)
        )
        return *(result.sum(0) for result in results), *summed(to_rows)


def attend(x: Tensor, weight: Tensor) -> Tensor:
    """The plain form, on (M, K, C)."""
    return (torch.nn.functional.linear(x, weight).softmax(1) * x).sum(1)


def attentive_pool(features: Tensor, rows: EdgeRows, weight: Tensor) -> Tensor:
    """`attend` on each neighbour's `features` (N, H) beside `rows`, with `weight` (2H, 2H). It gives (M, 2H)."""
    if search.uses_kernels(features) and weight.dtype == torch.float32 and len(weight) % WIDTH == 0:
        of_features, of_rows = weight.T.chunk(2)  # the first half is one product a point
        given = features.to(weight.dtype), (features @ of_features).to(weight.dtype), of_rows
        return _Attentive.apply(*given, *rows.tensors())
    (queries, k), parts = rows.edges.index.shape, []
    for start in range(0, queries, step := max(1, search.CHUNK // (k * len(weight)))):
        x = torch.cat([rows.edges.rows(start, start + step).gather(features), rows.dense(start, start + step)], 1)
        parts.append(attend(x.unflatten(0, (-1, k)), weight))
    return torch.cat(parts)
