"""The fused layer's back ends: numba on a CPU, Triton on CUDA, and else torch.

Each supplies the argmax over neighbours, and its scatter.
With G (N, C), offsets d (M, K, 3) and W (3, C), an edge has the value `z_ik = G[index_ik] + d_ik W`.
"""

import warnings
from importlib.util import find_spec
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from mmaad.ops import search
from mmaad.ops.search import as_array
from mmaad.ops.threads import in_ranges, kernel


@kernel
def _argmax(
    start: int,
    stop: int,
    g: np.ndarray,
    w: np.ndarray,
    sign: np.ndarray,
    index: np.ndarray,
    d: np.ndarray,
    z: np.ndarray,
    slots: np.ndarray,
) -> None:
    channels = g.shape[1]
    best, slot = np.empty(channels, g.dtype), np.empty(channels, np.int32)
    for i in range(start, stop):
        j, dx, dy, dz = index[i, 0], d[i, 0, 0], d[i, 0, 1], d[i, 0, 2]
        for c in range(channels):
            best[c], slot[c] = g[j, c] + dx * w[0, c] + dy * w[1, c] + dz * w[2, c], 0
        for k in range(1, index.shape[1]):
            j, dx, dy, dz = index[i, k], d[i, k, 0], d[i, k, 1], d[i, k, 2]
            if j == index[i, 0]:  # padding
                continue
            for c in range(channels):
                value, held, held_slot = g[j, c] + dx * w[0, c] + dy * w[1, c] + dz * w[2, c], best[c], slot[c]
                wins = sign[c] * value > sign[c] * held
                best[c] = value if wins else held
                slot[c] = np.int32(k) if wins else held_slot
        for c in range(channels):
            z[i, c], slots[i, c] = best[c], slot[c]


@kernel
def _scatter(
    start: int,
    stop: int,
    grad: np.ndarray,
    slots: np.ndarray,
    index: np.ndarray,
    d: np.ndarray,
    grad_g: np.ndarray,
    grad_w: np.ndarray,
) -> None:
    """Threads own blocks of 16 channels, so none shares a sum and the result is repeatable."""
    first, last = np.uint64(16 * start), np.uint64(min(16 * stop, grad.shape[1]))
    sums = np.zeros((grad.shape[1], 3), grad.dtype)
    for i in range(len(grad)):
        for c in range(first, last):
            k, value = slots[i, c], grad[i, c]
            grad_g[np.uint32(index[i, k]), c] += value
            sums[c, 0] += value * d[i, k, 0]
            sums[c, 1] += value * d[i, k, 1]
            sums[c, 2] += value * d[i, k, 2]
    for c in range(first, last):
        for a in range(3):
            grad_w[a, c] = sums[c, a]


def _argmax_in_torch(g: Tensor, w: Tensor, sign: Tensor, index: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
    z = g.new_empty(len(index), g.shape[1])
    slots, step = torch.empty_like(z, dtype=torch.uint8), max(1, search.CHUNK // (index.shape[1] * g.shape[1]))
    for start in range(0, len(z), step):
        rows = slice(start, start + step)
        edges = g[index[rows]] + d[rows] @ w
        slot = (edges * sign).argmax(1)
        z[rows], slots[rows] = edges.gather(1, slot[:, None])[:, 0], slot
    return z, slots


def _scatter_in_torch(grad: Tensor, slots: Tensor, index: Tensor, d: Tensor, grad_g: Tensor) -> Tensor:
    slots = slots.long()
    grad_g.scatter_add_(0, index.gather(1, slots).long(), grad)
    return torch.stack([(d[..., axis].gather(1, slots) * grad).sum(0) for axis in range(3)])


def _suits_triton(tensor: Tensor) -> bool:
    return tensor.is_cuda and tensor.dtype == torch.float32 and find_spec("triton") is not None


_trusted: dict[tuple[torch.device, int, int], ModuleType | None] = {}


def _triton_for(values: Tensor, k: int) -> ModuleType | None:
    """Triton's kernels, once they have agreed with the torch path on this device at this size."""
    if (key := (values.device, k, values.shape[1])) not in _trusted and _suits_triton(values):
        generator = torch.Generator().manual_seed(0)

        def whole(*shape: int, below: int = 7) -> Tensor:  # small integers, so that all sums are exact and ties occur
            return torch.randint(below, shape, generator=generator).to(values.device)

        g, w, grad, d = (whole(*shape) - 3.0 for shape in ((50, key[2]), (3, key[2]), (70, key[2]), (70, k, 3)))
        given, sums = (
            (g, w, w[0].sign(), index := whole(70, k, below=50).int(), d),
            torch.zeros(2, *g.shape, device=g.device),
        )
        try:
            from mmaad.ops import edge_max_triton as kernels

            ours, theirs = kernels.argmax(*given), _argmax_in_torch(*given)
            to_w = [f(grad, theirs[1], index, d, s) for f, s in zip((kernels.scatter, _scatter_in_torch), sums)]
            if not all(torch.equal(*pair) for pair in (*zip(ours, theirs), to_w, sums)):
                raise RuntimeError("they disagree with torch")
            _trusted[key] = kernels
        except Exception as error:
            _trusted[key] = None
            warnings.warn(f"mmaad's Triton kernels failed, so the slower torch path is used: {error}", stacklevel=1)
    return _trusted.get(key) if values.dtype == torch.float32 else None


def edge_argmax(g: Tensor, w: Tensor, sign: Tensor, index: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
    """z (M, C) at the slot (M, C; uint8) that maximises `sign * z`. Ties go to the first slot."""
    if not search.uses_kernels(g):
        triton = _triton_for(g, index.shape[1])
        return (triton.argmax if triton else _argmax_in_torch)(g, w, sign, index, d)
    z = g.new_empty(len(index), g.shape[1])
    slots = torch.empty_like(z, dtype=torch.uint8)
    in_ranges(_argmax, len(z), 65_536 // g.shape[1], *map(as_array, (g, w, sign, index, d, z, slots)))
    return z, slots


def edge_scatter(grad: Tensor, slots: Tensor, index: Tensor, d: Tensor, grad_g: Tensor) -> Tensor:
    """Add the gradient of z (M, C) to the contiguous `grad_g` (N, C), and return the gradient of W (3, C)."""
    if not search.uses_kernels(grad):
        triton = _triton_for(grad, index.shape[1])
        return (triton.scatter if triton else _scatter_in_torch)(grad, slots, index, d, grad_g)
    grad_w, blocks = grad.new_empty(3, grad.shape[1]), -(-grad.shape[1] // 16)
    grain = blocks if grad.numel() < 100_000 else blocks // 2
    in_ranges(_scatter, blocks, grain, *map(as_array, (grad, slots, index, d, grad_g, grad_w)))
    return grad_w
