"""A unit on `EdgeRows` h: the linear map, BatchNorm's statistics, and perhaps the maximum over neighbours.

The statistics of `z = h W + e_j` follow from `hᵀh` and from h summed for each neighbour j, so autograd differentiates
them. As in the fused layer, the maximum comes before BatchNorm, and its gradient touches one edge in K.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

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
from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.statistics import as_affine, batch_statistics, without_autocast
from mmaad.ops.threads import in_parts, kernel


@kernel
def _forward(part: int, start: int, stop: int, rows: Arrays, given: Arrays, results: Arrays) -> None:
    (weight, extra, sign), (z, slots, gram, sums), index = given, results, rows[5]
    k, (width, channels) = index.shape[1], weight.shape
    step = max(1, CHUNK // k)
    u, h, values = (
        np.empty((step * k, width), z.dtype),
        np.empty((step * k, width), z.dtype),
        np.empty((step * k, channels), z.dtype),
    )
    best, slot, total = np.empty(channels, z.dtype), np.empty(channels, np.int32), np.empty((1, width), z.dtype)
    for first in range(start, stop, step):
        n, neighbours = k * min(step, stop - first), index[first:].ravel()
        make_rows(rows, first * k, u[:n], h[:n])
        np.dot(h[:n], weight, values[:n] if len(sign) else z[first * k : first * k + n])
        if gram.size:
            gram[part] += np.dot(h[:n].T, h[:n])
            total[:], into = 0, sums[part] if len(extra) else total
            for r in range(n):
                j = np.uint32(neighbours[r] if len(extra) else 0)
                for c in range(width):
                    into[j, c] += h[r, c]
            sums[part, 0] += total[0]
        for r in range(n if len(extra) else 0):
            for c in range(channels):
                values[r, c] += extra[np.uint32(neighbours[r]), c]
        for q in range(n // k if len(sign) else 0):
            for c in range(channels):
                best[c], slot[c] = values[q * k, c], 0
            for s in range(1, k):
                row = np.uint32(q * k + s)
                for c in range(channels):
                    value, held, held_slot = values[row, c], best[c], slot[c]
                    wins = sign[c] * value > sign[c] * held
                    best[c] = value if wins else held
                    slot[c] = np.int32(s) if wins else held_slot
            for c in range(channels):
                z[first + q, c], slots[first + q, c] = best[c], slot[c]


@kernel
def _backward(part: int, start: int, stop: int, rows: Arrays, given: Arrays, to_rows: Arrays, results: Arrays) -> None:
    (transposed, slots, grad_z, grad_gram, grad_sums), index = given, rows[5]
    to_weight, to_extra = results[0][part], results[1][part]
    k, (channels, width) = index.shape[1], transposed.shape
    step = max(1, CHUNK // k)
    u, h, grad = (
        np.empty((step * k, width), grad_z.dtype),
        np.empty((step * k, width), grad_z.dtype),
        np.empty((step * k, width), grad_z.dtype),
    )
    for first in range(start, stop, step):
        n, neighbours = k * min(step, stop - first), index[first:].ravel()
        make_rows(rows, first * k, u[:n], h[:n])
        if grad_gram.size:
            np.dot(h[:n], grad_gram, grad[:n])
            for r in range(n):
                j = np.uint32(neighbours[r] if len(to_extra) else 0)
                for c in range(width):
                    grad[r, c] += grad_sums[j, c]
        else:
            grad[:] = 0
        if not len(slots):
            grad[:n] += np.dot(grad_z[first * k : first * k + n], transposed)
            to_weight += np.dot(grad_z[first * k : first * k + n].T, h[:n])
        for q in range(n // k if len(slots) else 0):
            for channel in range(channels):
                row, value = np.uint32(q * k + slots[first + q, channel]), grad_z[first + q, channel]
                if value != 0:
                    if len(to_extra):
                        to_extra[np.uint32(neighbours[row]), channel] += value
                    for c in range(width):
                        grad[row, c] += value * transposed[channel, c]
                    for c in range(width):
                        to_weight[channel, c] += value * h[row, c]
        pass_back(rows, first * k, u[:n], h[:n], grad[:n], to_rows, part)


class _EdgeLinear(torch.autograd.Function):
    """The kernels' twin of `_in_torch`. An absent tensor is empty."""

    @staticmethod
    def forward(
        ctx: Any, measure: bool, weight: Tensor, extra: Tensor, sign: Tensor, *rows: Tensor
    ) -> tuple[Tensor, ...]:
        index, (channels, width) = rows[-1], weight.shape
        parts, z = part_count(index), weight.new_empty(len(index) if len(sign) else index.numel(), channels)
        slots = torch.empty(len(z) if len(sign) else 0, channels, dtype=torch.uint8)
        gram, sums = (weight.new_zeros(parts, measure * count, width) for count in (width, max(1, len(extra))))
        in_parts(
            _forward, len(index), parts, arrays(rows), arrays((weight.T, extra, sign)), arrays((z, slots, gram, sums))
        )
        ctx.save_for_backward(weight, slots, *rows)
        ctx.extra_shape = extra.shape
        return z, gram.sum(0), sums.sum(0)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad_z: Tensor, grad_gram: Tensor, grad_sums: Tensor) -> Any:
        (weight, slots), rows = ctx.saved_tensors[:2], ctx.saved_tensors[2:]
        parts, grad_gram = part_count(rows[-1]), grad_gram + grad_gram.T if len(grad_gram) else grad_gram
        to_rows, results = (
            zero_gradients(rows, parts),
            (weight.new_zeros(parts, *weight.shape), weight.new_zeros(parts, *ctx.extra_shape)),
        )
        given = weight, slots, grad_z, grad_gram, grad_sums
        in_parts(_backward, len(rows[-1]), parts, *map(arrays, (rows, given, to_rows, results)))
        return None, results[0].sum(0), results[1].sum(0), None, *summed(to_rows)


def _in_torch(measure: bool, weight: Tensor, extra: Tensor, sign: Tensor, rows: EdgeRows) -> tuple[Tensor, ...]:
    """z on every edge, or where `sign * z` is highest; `hᵀh`; and h summed, for each neighbour if there is `extra`."""
    (queries, k), parts = rows.edges.index.shape, []
    gram, sums = weight.new_zeros(()), weight.new_zeros(max(1, len(extra)), weight.shape[1])
    for start in range(0, queries, step := max(1, search.CHUNK // (k * len(weight)))):
        h, edges = rows.dense(start, start + step), rows.edges.rows(start, start + step)
        z = h @ weight.T + edges.gather(extra) if len(extra) else h @ weight.T
        if len(sign):
            z = z.unflatten(0, (-1, k))
            z = z.gather(1, (z.detach() * sign).argmax(1, keepdim=True))[:, 0]
        if measure:
            gram, sums = gram + h.T @ h, sums.index_add(0, edges.index.flatten(), h) if len(extra) else sums + h.sum(0)
        parts.append(z)
    return torch.cat(parts), gram, sums


def _run(
    rows: EdgeRows, measure: bool, weight: Tensor, gamma: Tensor | None = None, extra: Tensor | None = None
) -> tuple[Tensor, ...]:
    """With BatchNorm's weight `gamma`, z is pooled."""
    sign = weight.new_empty(0) if gamma is None else gamma.detach().sign()
    given = measure, weight, weight.new_empty(0, len(weight)) if extra is None else extra, sign
    return _EdgeLinear.apply(*given, *rows.tensors()) if search.uses_kernels(weight) else _in_torch(*given, rows)


def _affine(
    norm: nn.BatchNorm1d, weight: Tensor, gram: Tensor, sums: Tensor, count: int, centre: Tensor | int = 0
) -> tuple[Tensor, Tensor]:
    """What `norm` amounts to for `h weightᵀ`, from the moments of `h - centre`."""
    if not norm.training:
        return as_affine(norm)
    mean = sums.sum(0) / count
    variance = (weight @ (gram / count - mean[:, None] * mean) * weight).sum(1).clamp_min(0)
    return as_affine(norm, *batch_statistics(norm, weight @ (mean + centre), variance, count))


def coded_rows(code: Tensor, weight: Tensor, norm: nn.BatchNorm1d, edges: Neighbourhood, slope: float) -> EdgeRows:
    """`leaky_relu(norm(code weightᵀ))` for geometry (E, D) without a gradient."""
    with without_autocast(weight):
        centre = code[0]  # keeps the variance from cancelling far from the origin
        k = edges.index.shape[1]  # wide rows are faster
        near = (code.view(-1, k * len(centre)) - centre.repeat(k)).view_as(code) if norm.training else code[:0]
        sums = near.new_ones(1, len(near)) @ near
        return EdgeRows(
            edges, *_affine(norm, weight, near.T @ near, sums, len(code), centre), slope, code=code, w=weight.T
        )


def next_rows(rows: EdgeRows, weight: Tensor, norm: nn.BatchNorm1d) -> EdgeRows:
    """`leaky_relu(norm(h weightᵀ))`, with `weight` (C, H). All of these stay in its precision under autocast."""
    with without_autocast(weight):
        z, gram, sums = _run(rows, norm.training, weight)
        return EdgeRows(rows.edges, *_affine(norm, weight, gram, sums, len(z)), rows.slope, of_edges=z)


def unit_max(rows: EdgeRows, weight: Tensor, norm: nn.BatchNorm1d) -> Tensor:
    """`max_j norm(h weightᵀ)`, (M, C)."""
    with without_autocast(weight):
        z, gram, sums = _run(rows, norm.training, weight, norm.weight)
        scale, shift = _affine(norm, weight, gram, sums, rows.edges.index.numel())
        return torch.addcmul(shift, z, scale)


def encoded_max(
    rows: EdgeRows, features: Tensor, delta: tuple[Tensor, nn.BatchNorm1d], unit: tuple[Tensor, nn.BatchNorm1d]
) -> Tensor:
    """`max_j norm((f_j + δ) weightᵀ)`, (M, C), for the `unit`'s weight and norm, where δ is `delta`'s map of h.

    δ is affine in h, so it folds into the weight and is never formed. The fold needs δ's statistics, which cost a pass.
    """
    (weight, norm), count = unit, rows.edges.index.numel()
    extra = torch.nn.functional.linear(features, weight).to(weight.dtype)
    with without_autocast(weight):
        gram = sums = extra
        if norm.training or delta[1].training:
            _, gram, sums = _run(rows, True, delta[0][:1].detach(), extra.new_ones(1), extra[:, :1].detach())
        scale, shift = _affine(delta[1], delta[0], gram, sums, count)
        folded, extra = (weight * scale) @ delta[0], extra + weight @ shift
        z = _run(rows, False, folded, norm.weight, extra)[0]
        if not norm.training:
            scale, shift = as_affine(norm)
        else:
            mean, uses = sums.sum(0) / count, rows.edges.sums[0][:, 0]
            centred = extra - (centre := uses @ extra / count)
            variance = (folded @ (gram / count - mean[:, None] * mean) * folded).sum(1)
            variance = variance + (uses @ centred.square() + 2 * (centred.T @ sums * folded).sum(1)) / count
            scale, shift = as_affine(
                norm, *batch_statistics(norm, folded @ mean + centre, variance.clamp_min(0), count)
            )
        return torch.addcmul(shift, z, scale)
