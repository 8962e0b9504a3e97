"""The height above the ground, estimated from the points alone.

The lowest points of vertical columns are the candidates. From coarse columns to fine ones, a candidate joins
the ground if it is close to the plane through the nearest ground found so far. Columns are held sparsely, so a
stray point kilometres away costs nothing.
"""

from itertools import product

import numpy as np

from mmaad.ops.kdtree import KdTree
from mmaad.ops.threads import in_ranges, kernel
from mmaad.ops.voxels import group_voxels

FLAT = np.array([1, 1, 0], np.float32)
AROUND = np.array([(x, y, 0) for x, y in product((-1, 0, 1), repeat=2)])
_SCALES = 7  # the coarsest column is 64 of the finest wide; a wider building is taken for ground
_ANCHORS = 8  # ground points that each local plane is fitted to
_RISE = 0.15  # how far a candidate may rise above the coarser ground, in column widths
_CLIMB, _PASSES = 0.33, 5  # the same, for the passes in which the three finest scales climb slopes
_PIT = 1.0  # how far, in column widths, a lowest point may sink below all around it before it is a stray


@kernel
def _fit_planes(
    start: int, stop: int, xyz: np.ndarray, ground: np.ndarray, near: np.ndarray, size: float, planes: np.ndarray
) -> None:
    """A weighted least-squares plane about each point: its height there, and its slopes in x and y."""
    for i in range(start, stop):
        n = x = y = z = xx = xy = yy = xz = yz = 0.0
        for j in near[i]:
            dx, dy, dz = ground[j, 0] - xyz[i, 0], ground[j, 1] - xyz[i, 1], np.float64(ground[j, 2] - xyz[i, 2])
            w = 1 / (dx * dx + dy * dy + size * size)
            n, x, y, z = n + w, x + w * dx, y + w * dy, z + w * dz
            xx, xy, yy = xx + w * dx * dx, xy + w * dx * dy, yy + w * dy * dy
            xz, yz = xz + w * dx * dz, yz + w * dy * dz
        x, y, z = x / n, y / n, z / n
        ridge = 0.02 * (xx + yy) / n + 1e-9  # levels the plane where the anchors cannot fix a slope
        xx, xy, yy = xx / n - x * x + ridge, xy / n - x * y, yy / n - y * y + ridge
        xz, yz = xz / n - x * z, yz / n - y * z
        a, b = (xz * yy - yz * xy) / (xx * yy - xy * xy), (yz * xx - xz * xy) / (xx * yy - xy * xy)
        planes[i, 0], planes[i, 1], planes[i, 2] = xyz[i, 2] + z - a * x - b * y, a, b


def _planes(xyz: np.ndarray, ground: np.ndarray, size: float) -> np.ndarray:
    near = KdTree(ground * FLAT).nearest(xyz * FLAT, min(_ANCHORS, len(ground)))[1]
    planes = np.empty((len(xyz), 3), np.float32)
    in_ranges(_fit_planes, len(xyz), 5000, xyz, ground, near, float(size), planes)
    return planes


def _refine(ground: np.ndarray, low: np.ndarray, width: float, passes: int) -> np.ndarray:
    close = low[:, 2] - _planes(low, ground, width)[:, 0] < _RISE * width
    if not close.any():
        return ground
    for _ in range(passes):
        rest = np.flatnonzero(~close)
        close[rest] = low[rest, 2] - _planes(low[rest], low[close], width)[:, 0] < _CLIMB * width
        if close[rest].sum() <= len(low) // 500:
            break
    return low[close]


def heights_above_ground(xyz: np.ndarray, size: float) -> np.ndarray:
    """Heights (N, 2) in metres above the ground that columns `size` wide give, and columns twice as wide.

    The first follows the terrain closely. The second is less apt to ride on low vegetation.
    """
    columns = group_voxels(xyz * FLAT, size)
    finest, low, candidates = columns.member_of, xyz, []
    for scale in range(_SCALES):
        columns = group_voxels(columns.cells, 2) if scale else columns
        low = low[columns.highest(-low[:, 2])]
        # A pit is lifted to its rim, so that a stray return below the ground cannot anchor coarser scales.
        rim = np.append(low[:, 2], np.float32(np.inf))[columns.adjacent(AROUND[AROUND.any(1)])].min(1)
        pit = np.isfinite(rim) & (rim - low[:, 2] > _PIT * size * 2**scale)
        low[pit, 2] = rim[pit]
        candidates.append(low)
    out, ground, bottoms = np.empty((len(xyz), 2), np.float32), candidates.pop(), candidates[0]
    for scale, low in reversed(list(enumerate(candidates))):
        ground = _refine(ground, low, size * 2**scale, _PASSES if scale < 3 else 0)
        if scale < 2:
            z, a, b = _planes(bottoms, ground, size * 2**scale).T
            out[:, scale] = xyz[:, 2] - (z - a * bottoms[:, 0] - b * bottoms[:, 1])[finest]
            out[:, scale] -= a[finest] * xyz[:, 0] + b[finest] * xyz[:, 1]
    return out
