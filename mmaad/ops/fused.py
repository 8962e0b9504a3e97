"""The fused neighbourhood layer: `max_j ReLU(BN(W [d_ij ; f_j]))` with no (M, K, C) tensor.

1. W splits, so `z_ij = G_j + d_ij W_d` with one product `G = f W_f` a point.
2. BatchNorm and ReLU are monotone in each channel, so the maximum of `sign(γ) z` can be taken first.
3. BatchNorm's statistics over all edges follow from G and from sums of the geometry.
"""

from typing import Any

import torch
from torch import Tensor, nn

from mmaad.ops.edge_max import edge_argmax, edge_scatter
from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.statistics import as_affine, batch_statistics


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


def fused_max(g: Tensor, w: Tensor, edges: Neighbourhood, norm: nn.BatchNorm1d) -> Tensor:
    """`max_j ReLU(norm(G_j + d_ij W_d))`, (M, C). It stays in the precision of `w` under autocast.

    Args:
        g: (N, C) the support points' features times the feature part of the weight.
        w: (3, C) the offset part of the weight.
        edges: the neighbours.
        norm: BatchNorm over all M x K edges, of all ranks if it is synchronised. Training updates its statistics.
    """
    with torch.autocast(g.device.type, enabled=False):
        g, sign = g.to(w.dtype), norm.weight.detach().sign()
        if norm.training:
            count, (sums, second) = edges.index.numel(), edges.sums
            centre = g.detach().mean(0)  # keeps E[z²] - E[z]² from cancelling
            z, linear, square = _EdgeMax.apply(g - centre, w, sign, edges.index, edges.offsets, sums)
            mean = (linear[0] + sums[:, 1:].sum(0) @ w) / count
            power = (square + ((2 * linear[1:] + second @ w) * w).sum(0)) / count
            mean, variance = batch_statistics(norm, mean + centre, (power - mean.square()).clamp_min(0), count)
            scale, shift = as_affine(norm, mean - centre, variance)
        else:
            z = _EdgeMax.apply(g, w, sign, edges.index, edges.offsets, None)[0]
            scale, shift = as_affine(norm)
        return torch.addcmul(shift, z, scale).relu_()
