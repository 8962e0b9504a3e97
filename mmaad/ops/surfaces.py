"""Local planes, and segments of smooth surface with similar channels."""

from collections.abc import Sequence

import numpy as np

from mmaad.ops.groups import group_means
from mmaad.ops.kdtree import KdTree
from mmaad.ops.moments import deviations, normal
from mmaad.ops.threads import in_ranges, inlined, kernel, thread_map
from mmaad.ops.voxels import group_voxels

_LINKS = 8  # neighbours of each voxel in the graph
_SMALLEST = 4  # voxels in a segment


@inlined
def _fit(xyz: np.ndarray, rows: np.ndarray, floor: float, out: np.ndarray, i: int) -> None:
    x = y = z = xx = xy = xz = yy = yz = zz = 0.0
    x0, y0, z0 = np.float64(xyz[rows[0], 0]), np.float64(xyz[rows[0], 1]), np.float64(xyz[rows[0], 2])
    for j in rows:
        dx, dy, dz = xyz[j, 0] - x0, xyz[j, 1] - y0, xyz[j, 2] - z0
        x, y, z = x + dx, y + dy, z + dz
        xx, xy, xz, yy, yz, zz = xx + dx * dx, xy + dx * dy, xz + dx * dz, yy + dy * dy, yz + dy * dz, zz + dz * dz
    n = len(rows)
    x, y, z = x / n, y / n, z / n
    covariance = (xx / n - x * x, xy / n - x * y, xz / n - x * z, yy / n - y * y, yz / n - y * z, zz / n - z * z)
    s1, s2, s3 = deviations(covariance)
    out[i, 0], out[i, 1], out[i, 2] = s1, s2, s3
    out[i, 3], out[i, 4], out[i, 5] = normal(covariance, s2, s3, floor)


@kernel
def _fit_sets(
    start: int, stop: int, xyz: np.ndarray, starts: np.ndarray, members: np.ndarray, floor: float, out: np.ndarray
) -> None:
    for i in range(start, stop):
        _fit(xyz, members[starts[i] : starts[i + 1]], floor, out, i)


def fit_planes(xyz: np.ndarray, starts: np.ndarray, members: np.ndarray, floor: float) -> np.ndarray:
    """For each set `members[starts[i]:starts[i + 1]]`, (M, 6): its three deviations, largest first, and its normal.

    A set that is within `floor` metres of a line gets a vertical normal.
    """
    out = np.empty((len(starts) - 1, 6), np.float32)
    in_ranges(_fit_sets, len(out), 5000, xyz, starts, members.astype(np.int32, copy=False), float(floor), out)
    return out


def local_planes(xyz: np.ndarray, k: int, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest rows (N, k or fewer), itself among them, and `fit_planes` of those."""
    near = KdTree(xyz).among_themselves(min(k, len(xyz)))
    return near, fit_planes(xyz, np.arange(len(xyz) + 1) * near.shape[1], near.ravel(), floor)


@kernel
def _weigh(
    start: int, stop: int, xyz: np.ndarray, planes: np.ndarray, values: np.ndarray, near: np.ndarray, out: np.ndarray
) -> None:
    """An edge costs the bend between two normals, the step along them, and the change in `values`."""
    for i in range(start, stop):
        for k, j in enumerate(near[i]):
            cosine = step_i = step_j = change = 0.0
            for axis in range(3):
                cosine += planes[i, 3 + axis] * planes[j, 3 + axis]
                step_i += (xyz[i, axis] - xyz[j, axis]) * planes[i, 3 + axis]
                step_j += (xyz[i, axis] - xyz[j, axis]) * planes[j, 3 + axis]
            for column in range(1, values.shape[1]):
                change += (values[i, column] - values[j, column]) ** 2
            cost = 1 - abs(cosine) + (abs(step_i) + abs(step_j) + abs(values[i, 0] - values[j, 0])) / 2
            out[i, k] = min(max(cost + np.sqrt(change), 0.0) * 4096, 65535)


@inlined
def _root(parent: np.ndarray, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def _merge(first: np.ndarray, second: np.ndarray, cost: np.ndarray, scale: float, segment: np.ndarray) -> int:
    """Felzenszwalb and Huttenlocher's merging, along edges in order of cost; then the smallest segments join."""
    parent, size = np.arange(len(segment)).astype(np.int32), np.ones(len(segment), np.int32)
    limit = np.full(len(segment), scale, np.float32)
    small = np.ones(len(segment), np.bool_)
    for sweep in range(2):
        for i in range(len(segment) if sweep else 0):
            small[i] = size[_root(parent, i)] < _SMALLEST
        for e in range(len(cost)):
            if sweep and not (small[first[e]] | small[second[e]]):
                continue
            i, j = _root(parent, first[e]), _root(parent, second[e])
            if i != j and (min(size[i], size[j]) < _SMALLEST if sweep else cost[e] <= min(limit[i], limit[j])):
                i, j = (i, j) if size[i] >= size[j] else (j, i)
                parent[j] = i
                size[i] += size[j]
                limit[i] = cost[e] + scale / size[i]
    count = 0
    for i in range(len(segment)):
        if parent[i] == i:
            segment[i] = count
            count += 1
    for i in range(len(segment)):
        segment[i] = segment[_root(parent, i)]
    return count


def segment_surfaces(xyz: np.ndarray, values: np.ndarray, size: float, scales: Sequence[float]) -> list[np.ndarray]:
    """Each point's segment (N,), numbered from 0, at each scale. Larger scales give larger segments.

    Args:
        xyz: (N, 3) local coordinates.
        values: (N, 1 + C) of order one: a scaled height, then channels. Segments end where they change.
        size: the voxel that is the graph's node, in metres.
    """
    voxels = group_voxels(xyz, size)
    centres = group_means(voxels.member_of, xyz, len(voxels)) / np.float32(size)
    near, planes = local_planes(centres, 1 + _LINKS, 0.01)
    near = np.ascontiguousarray(near[:, 1:])
    cost = np.empty(near.shape, np.uint16)  # 16 bits, so that sorting is linear
    in_ranges(_weigh, len(near), 5000, centres, planes, group_means(voxels.member_of, values, len(voxels)), near, cost)
    order = np.argsort(cost.ravel(), kind="stable")
    edges = (order // max(near.shape[1], 1)).astype(np.int32), near.ravel()[order], cost.ravel()[order]

    def cut(scale: float) -> np.ndarray:
        segment = np.empty(len(voxels), np.int32)
        _merge(*edges, 4096.0 * scale, segment)
        return segment[voxels.member_of]

    return thread_map(cut, scales)
