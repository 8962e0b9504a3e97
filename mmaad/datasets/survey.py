"""Settings that come from the scans themselves: the voxel size and the usable channels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mmaad.io.scan import CHANNELS, Scan
from mmaad.ops.voxels import group_voxels

_KEPT = 0.6  # the share of points that the chosen voxel keeps
_FINEST = 0.04  # metres: the papers' indoor voxel. Dense scans gain cost, not accuracy, below it.
_LADDER = [float(f"{10 ** (step / 10):.2g}") for step in range(-30, 21)]


def natural_voxel(scan: Scan) -> float:
    """The finest voxel, in metres, that merges 40% of a scan's distinct points.

    It is at least 4 cm, unless the scan is of an object under two metres across.
    """
    xyz = scan.local()
    extent = np.ptp(np.percentile(xyz[:: 1 + len(xyz) // 100_000], [1, 99], axis=0), axis=0).max()
    sizes = [size for size in _LADDER if size >= min(_FINEST, extent / 50)]
    distinct = len(group_voxels(xyz, 1e-4))
    low, high = 0, len(sizes) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if len(group_voxels(xyz, sizes[middle])) <= _KEPT * distinct else (middle + 1, high)
    return sizes[low] if distinct > 1 else _FINEST


@dataclass(frozen=True)
class Survey:
    voxel_size: float  # the median of the scans' own, weighted by their points
    channels: Sequence[str]  # those that every scan has and that vary in some


def survey(scans: Iterable[Scan]) -> Survey:
    """Look at scans with finite coordinates, one at a time."""
    sizes, everywhere, varying = [], set(CHANNELS), set()
    for scan in scans:
        sizes.append((natural_voxel(scan), len(scan)))
        everywhere &= {channel for channel in CHANNELS if scan.has(channel)}
        varying |= {channel for channel in CHANNELS if scan.varies(channel)}
    sizes.sort()
    weights = np.cumsum([count for _, count in sizes])
    voxel_size = sizes[int(np.searchsorted(weights, weights[-1] / 2))][0]
    return Survey(voxel_size, [channel for channel in CHANNELS if channel in everywhere & varying])
