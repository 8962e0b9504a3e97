"""Carry features from a coarse level to a finer one."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmaad.ops import search
from mmaad.ops.search import as_array
from mmaad.ops.threads import in_ranges, kernel


@kernel
def _spread(start: int, stop: int, coarse: np.ndarray, index: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    for i in range(start, stop):
        j0, j1, j2, w0, w1, w2 = index[i, 0], index[i, 1], index[i, 2], weight[i, 0], weight[i, 1], weight[i, 2]
        for c in range(out.shape[1]):
            out[i, c] = w0 * coarse[j0, c] + w1 * coarse[j1, c] + w2 * coarse[j2, c]


@kernel
def _collect(grad: np.ndarray, index: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(grad)):
        for k in range(3):
            j, w = index[i, k], weight[i, k]
            for c in range(grad.shape[1]):
                out[j, c] += w * grad[i, c]


class _Interpolate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, coarse: Tensor, index: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(index, weight)
        ctx.shape, out = coarse.shape, coarse.new_empty(len(index), coarse.shape[1])
        in_ranges(_spread, len(out), 20_000, *map(as_array, (coarse, index, weight, out)))
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        out = grad.new_zeros(ctx.shape)
        _collect(*map(as_array, (grad, *ctx.saved_tensors, out)))
        return out, None, None


def interpolate(coarse: Tensor, index: Tensor, weight: Tensor) -> Tensor:
    """`sum_k weight[i, k] * coarse[index[i, k]]`: (M, C) with `index` and `weight` (N, 3) gives (N, C)."""
    coarse = coarse.to(weight.dtype)
    if search.uses_kernels(coarse):
        return _Interpolate.apply(coarse, index, weight)
    return torch.nn.functional.embedding_bag(index.long(), coarse, per_sample_weights=weight, mode="sum")
