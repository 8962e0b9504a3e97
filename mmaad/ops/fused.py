"""The fused neighbourhood layer: `max_j ReLU(BN(W [d_ij ; f_j]))` with no (M, K, C) tensor.

1. W splits, so `z_ij = G_j + d_ij W_d` with one product `G = f W_f` a point.
2. BatchNorm and ReLU are monotone in each channel, so the maximum of `sign(γ) z` can be taken first.
3. BatchNorm's statistics over all edges follow from G and from sums of the geometry.
"""

from typing import Any

import torch
from torch import Tensor, nn

from mmaad.ops.edge_max import edge_argmax, edge_scatter
from mmaad.ops.edge_rows import EdgeRows
from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.statistics import as_affine, batch_statistics, without_autocast


class _EdgeMax(torch.autograd.Function):
    """The extreme edge z (M, C). Given `sums` (N, 4) = [n, D], also `sumsᵀ G` (4, C) and `n · G²` (C,)."""

    @staticmethod
    def forward(
        ctx: Any, g: Tensor, w: Tensor, sign: Tensor, index: Tensor, d: Tensor, sums: Tensor | None
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        z, slots = edge_argmax(g, w, sign, index, d)
        ctx.save_for_backward(g, slots, index, d, sums)
        if sums is None:
            return z, None, None
        return z, sums.T @ g, (sums[:, :1] * g).mul_(g).sum(0)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad_z: Tensor, grad_linear: Tensor, grad_square: Tensor) -> Any:
        g, slots, index, d, sums = ctx.saved_tensors
        if sums is None:
            grad_g = g.new_zeros(g.shape)
        else:
            grad_g = (g * (2 * grad_square)).mul_(sums[:, :1]).addmm_(sums, grad_linear).contiguous()
        return grad_g, edge_scatter(grad_z, slots, index, d, grad_g), None, None, None, None


def _from_moments(
    norm: nn.BatchNorm1d, w: Tensor, edges: Neighbourhood, centre: Tensor, linear: Tensor, square: Tensor
) -> tuple[Tensor, Tensor]:
    count, (sums, second) = edges.index.numel(), edges.sums
    mean = (linear[0] + sums[:, 1:].sum(0) @ w) / count
    power = (square + ((2 * linear[1:] + second @ w) * w).sum(0)) / count
    return as_affine(norm, *batch_statistics(norm, mean + centre, (power - mean.square()).clamp_min(0), count))


def first_rows(g: Tensor | None, w: Tensor, edges: Neighbourhood, norm: nn.BatchNorm1d) -> EdgeRows:
    """`ReLU(norm(G_j + d_ij W_d))` for a layer with more units on its edges. The arguments are `fused_max`'s."""
    with without_autocast(w):
        g = None if g is None else g.to(w.dtype)
        if not norm.training:
            scale, shift = as_affine(norm)
        elif g is None:
            scale, shift = _from_moments(norm, w, edges, w.new_zeros(()), w.new_zeros(4, w.shape[1]), w.new_zeros(()))
        else:
            centred, sums = g - (centre := g.detach().mean(0)), edges.sums[0]
            scale, shift = _from_moments(norm, w, edges, centre, sums.T @ centred, sums[:, 0] @ centred.square())
        return EdgeRows(edges, scale, shift, of_points=g, code=edges.offsets.flatten(0, 1), w=w)


def fused_max(g: Tensor, w: Tensor, edges: Neighbourhood, norm: nn.BatchNorm1d) -> Tensor:
    """`max_j ReLU(norm(G_j + d_ij W_d))`, (M, C). It stays in the precision of `w` under autocast.

    Args:
        g: (N, C) the support points' features times the feature part of the weight.
        w: (3, C) the offset part of the weight.
        edges: the neighbours.
        norm: BatchNorm over all M x K edges, of all ranks if it is synchronised. Training updates its statistics.
    """
    with without_autocast(g):
        g, sign = g.to(w.dtype), norm.weight.detach().sign()
        if norm.training:
            centre = g.detach().mean(0)  # keeps E[z²] - E[z]² from cancelling
            z, *moments = _EdgeMax.apply(g - centre, w, sign, edges.index, edges.offsets, edges.sums[0])
            scale, shift = _from_moments(norm, w, edges, centre, *moments)
            shift = shift + centre * scale
        else:
            z = _EdgeMax.apply(g, w, sign, edges.index, edges.offsets, None)[0]
            scale, shift = as_affine(norm)
        return torch.addcmul(shift, z, scale).relu_()


def plain_max(features: Tensor, edges: Neighbourhood) -> Tensor:
    """`max_j f_j`, (M, C), by the same kernels."""
    g = features.to(edges.support.dtype)
    return _EdgeMax.apply(g, g.new_zeros(3, g.shape[1]), g.new_ones(g.shape[1]), edges.index, edges.offsets, None)[0]
