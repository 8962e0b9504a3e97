"""Heights above the ground, estimated from the points alone.

Columns of points are held sparsely, so a stray point kilometres away costs nothing.
"""

from itertools import product

import numpy as np

from mmaad.ops.kdtree import KdTree
from mmaad.ops.threads import in_ranges, kernel
from mmaad.ops.voxels import group_voxels

_AROUND = np.array([(x, y, 0) for x, y in product((-1, 0, 1), repeat=2)])
_FLAT = np.array([1, 1, 0], np.float32)
_ANCHORS = 8  # ground points that each local plane is fitted to
_RISE = 0.15  # how far a column's lowest point may rise above the coarser ground, per metre of column width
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
            xx, xy, yy, xz, yz = (
                xx + w * dx * dx,
                xy + w * dx * dy,
                yy + w * dy * dy,
                xz + w * dx * dz,
                yz + w * dy * dz,
            )
        x, y, z = x / n, y / n, z / n
        ridge = 0.02 * (xx + yy) / n + 1e-9  # levels the plane where the anchors cannot fix a slope
        xx, xy, yy = xx / n - x * x + ridge, xy / n - x * y, yy / n - y * y + ridge
        xz, yz = xz / n - x * z, yz / n - y * z
        a, b = (xz * yy - yz * xy) / (xx * yy - xy * xy), (yz * xx - xz * xy) / (xx * yy - xy * xy)
        planes[i, 0], planes[i, 1], planes[i, 2] = xyz[i, 2] + z - a * x - b * y, a, b


def _planes(xyz: np.ndarray, ground: np.ndarray, size: float) -> np.ndarray:
    near = KdTree(ground * _FLAT).nearest(xyz * _FLAT, min(_ANCHORS, len(ground)))[1]
    planes = np.empty((len(xyz), 3), np.float32)
    in_ranges(_fit_planes, len(xyz), 5000, xyz, ground, near, float(size), planes)
    return planes


def height_descriptors(xyz: np.ndarray, size: float, scales: int) -> np.ndarray:
    """Heights (N, 2 * scales + 1) in metres, from vertical columns `size * 2 ** s` wide.

    The first `scales` columns are heights above the morphological opening of the lowest points by 3 x 3
    columns. The next are depths below the highest point of the own column. The last is the height above
    the ground, which grows from coarse to fine: a column's lowest point joins it if it is close to the
    plane through the ground found so far.
    """
    xyz = np.ascontiguousarray(xyz, np.float32)
    out = np.empty((len(xyz), 2 * scales + 1), np.float32)
    columns = group_voxels(xyz * _FLAT, size)
    member_of = finest = columns.member_of
    low, top = xyz, xyz[:, 2]
    candidates = []
    for scale in range(scales):
        if scale:
            columns = group_voxels(columns.cells, 2)
            member_of = columns.member_of[member_of]
        low, top = low[columns.highest(-low[:, 2])], top[columns.highest(top)]
        around = columns.adjacent(_AROUND)
        heights = np.append(low[:, 2], np.inf)[around]
        opened = np.append(heights.min(1), -np.inf)[around].max(1)
        out[:, scale], out[:, scales + scale] = xyz[:, 2] - opened[member_of], top[member_of] - xyz[:, 2]
        if not scale:
            bottoms = low
        # A pit is lifted to its rim, so that a stray return below the ground cannot anchor coarser scales.
        rim = np.delete(heights, len(_AROUND) // 2, 1).min(1)
        pit = np.isfinite(rim) & (rim - low[:, 2] > _PIT * size * 2**scale)
        low = np.column_stack([low[:, :2], np.where(pit, rim, low[:, 2])]).astype(np.float32)
        candidates.append(low)
    ground = candidates.pop()
    for scale, low in reversed(list(enumerate(candidates))):
        width = size * 2**scale
        close = low[:, 2] - _planes(low, ground, width)[:, 0] < _RISE * width
        ground = low[close] if close.any() else ground
    planes = _planes(bottoms, ground, size)[finest]
    out[:, -1] = xyz[:, 2] - planes[:, 0] - (planes[:, 1:] * (xyz - bottoms[finest])[:, :2]).sum(1)
    return out
