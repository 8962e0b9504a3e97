"""BatchNorm from a batch's mean and variance, however those were found, on one rank or pooled over all."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm


def without_autocast(tensor: Tensor) -> torch.autocast:
    """Sums over many rows need more than 16 bits."""
    return torch.autocast("cuda" if tensor.is_cuda else "cpu", enabled=False)


class _SumOverRanks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        values = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(values)
        return values

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _SumOverRanks.apply(grad)


def _track(norm: _BatchNorm, mean: Tensor, variance: Tensor) -> None:
    assert norm.running_mean is not None and norm.running_var is not None and norm.num_batches_tracked is not None
    norm.num_batches_tracked += 1
    momentum = 1 / int(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
    norm.running_mean.lerp_(mean.detach(), momentum)
    norm.running_var.lerp_(variance.detach(), momentum)


def batch_statistics(norm: _BatchNorm, mean: Tensor, variance: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The mean and variance (C,) that `norm` trains with, if this rank has `count` rows with these.

    Both variances are the biased one. The running statistics are updated.
    """
    correction: Any = count / max(count - 1, 1)
    if isinstance(norm, nn.SyncBatchNorm | PooledBatchNorm) and dist.is_initialized():
        wide = mean.double()  # keeps E[z²] - E[z]² from cancelling
        total, first, second = _SumOverRanks.apply(
            count * torch.stack([torch.ones_like(wide), wide, variance + wide**2])
        )
        total, wide = total.detach(), first / total.detach()
        mean, variance = wide.to(mean.dtype), (second / total - wide**2).clamp_min(0).to(mean.dtype)
        correction = (total / (total - 1).clamp_min(1)).to(mean.dtype)
    _track(norm, mean, variance * correction)
    return mean, variance


def as_affine(norm: _BatchNorm, mean: Tensor | None = None, variance: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The scale and shift (C,) that `norm` amounts to with these statistics, or else with its running ones."""
    mean, variance = (norm.running_mean, norm.running_var) if mean is None else (mean, variance)
    assert mean is not None and variance is not None
    scale = norm.weight * torch.rsqrt(variance + norm.eps)
    return scale, norm.bias - mean * scale


class PooledBatchNorm(_BatchNorm):
    """`SyncBatchNorm` for CPUs, where torch has none. Channels are the second dimension."""

    def forward(self, input: Tensor) -> Tensor:
        x = input.to(self.weight.dtype).movedim(1, -1)
        statistics: tuple[Tensor, ...] = ()
        if self.training:
            variance, mean = torch.var_mean(x.flatten(0, -2), 0, correction=0)
            statistics = batch_statistics(self, mean, variance, x[..., 0].numel())
        scale, shift = as_affine(self, *statistics)
        return torch.addcmul(shift, x, scale).movedim(-1, 1)


def pool_batch_norms(module: nn.Module) -> nn.Module:
    """Replace each BatchNorm in `module` by a `PooledBatchNorm` with the same state."""
    for name, child in module.named_children():
        if isinstance(child, _BatchNorm):
            pooled = PooledBatchNorm(child.num_features, child.eps, child.momentum).to(child.weight.dtype)
            pooled.load_state_dict(child.state_dict())
            setattr(module, name, pooled.train(child.training))
        else:
            pool_batch_norms(child)
    return module
