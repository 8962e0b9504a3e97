"""The fused layer's argmax and scatter for CUDA. Each program takes a block of queries and of channels."""

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = {"QUERIES": 32, "CHANNELS": 32}


@triton.jit
def argmax_kernel(  # type: ignore[no-untyped-def]
    g, w, sign, index, d, z, slots, queries, channels, K: tl.constexpr, QUERIES: tl.constexpr, CHANNELS: tl.constexpr
):
    i = tl.program_id(0).to(tl.int64) * QUERIES + tl.arange(0, QUERIES)
    c = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    real_i, real_c = i < queries, c < channels
    real = real_i[:, None] & real_c[None, :]
    wx = tl.load(w + c, real_c, 0.0)[None, :]
    wy = tl.load(w + channels + c, real_c, 0.0)[None, :]
    wz = tl.load(w + 2 * channels + c, real_c, 0.0)[None, :]
    direction = tl.load(sign + c, real_c, 0.0)[None, :]
    best, slot = tl.zeros((QUERIES, CHANNELS), tl.float32), tl.zeros((QUERIES, CHANNELS), tl.int32)
    for k in range(K):
        edge = i * K + k
        j = tl.load(index + edge, real_i, 0).to(tl.int64)
        value = tl.load(g + j[:, None] * channels + c[None, :], real, 0.0)
        value += tl.load(d + 3 * edge, real_i, 0.0)[:, None] * wx
        value += tl.load(d + 3 * edge + 1, real_i, 0.0)[:, None] * wy
        value += tl.load(d + 3 * edge + 2, real_i, 0.0)[:, None] * wz
        wins = (direction * value > direction * best) | (k == 0)
        best, slot = tl.where(wins, value, best), tl.where(wins, k, slot)
    at = i[:, None] * channels + c[None, :]
    tl.store(z + at, best, real)
    tl.store(slots + at, slot.to(tl.uint8), real)


@triton.jit
def scatter_kernel(  # type: ignore[no-untyped-def]
    grad,
    slots,
    index,
    d,
    grad_g,
    grad_w,
    queries,
    channels,
    K: tl.constexpr,
    QUERIES: tl.constexpr,
    CHANNELS: tl.constexpr,
):
    block = tl.program_id(0).to(tl.int64)
    i, c = block * QUERIES + tl.arange(0, QUERIES), tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    real, at = (i < queries)[:, None] & (c < channels)[None, :], i[:, None] * channels + c[None, :]
    value, edge = tl.load(grad + at, real, 0.0), i[:, None] * K + tl.load(slots + at, real, 0).to(tl.int64)
    j = tl.load(index + edge, real, 0).to(tl.int64)
    tl.atomic_add(grad_g + j * channels + c[None, :], value, real, sem="relaxed")
    for axis in tl.static_range(3):
        sums = tl.sum(value * tl.load(d + 3 * edge + axis, real, 0.0), 0)
        tl.store(grad_w + (block * 3 + axis) * channels + c, sums, c < channels)


def _grid(queries: int, channels: int) -> tuple[int, int]:
    return triton.cdiv(queries, BLOCK["QUERIES"]), triton.cdiv(channels, BLOCK["CHANNELS"])


def argmax(g: Tensor, w: Tensor, sign: Tensor, index: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
    z = g.new_empty(len(index), g.shape[1])
    slots, given = torch.empty_like(z, dtype=torch.uint8), [t.contiguous() for t in (g, w, sign, index, d)]
    with torch.cuda.device_of(g):
        argmax_kernel[_grid(*z.shape)](*given, z, slots, *z.shape, K=index.shape[1], **BLOCK)
    return z, slots


def scatter(grad: Tensor, slots: Tensor, index: Tensor, d: Tensor, grad_g: Tensor) -> Tensor:
    grid, given = _grid(*grad.shape), [t.contiguous() for t in (grad, slots, index, d)]
    grad_w = grad.new_empty(grid[0], 3, grad.shape[1])
    with torch.cuda.device_of(grad):
        scatter_kernel[grid](*given, grad_g, grad_w, *grad.shape, K=index.shape[1], **BLOCK)
    return grad_w.sum(0)
