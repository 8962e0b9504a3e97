"""Everything that the default recipe knows of a point. No descriptor depends on the heading or on a label.

Model files depend on these definitions: a changed descriptor needs a new transform, not an edit.
"""

import numpy as np

from mmaad.ops.ground import AROUND, FLAT, heights_above_ground
from mmaad.ops.groups import gather_into, group_maxima, group_means, neighbour_means
from mmaad.ops.kdtree import KdTree
from mmaad.ops.moments import squash
from mmaad.ops.patches import SHAPE_COLUMNS, describe_patches
from mmaad.ops.surfaces import fit_planes, local_planes, segment_surfaces
from mmaad.ops.threads import in_ranges, kernel, side_by_side
from mmaad.ops.voxels import bucket, group_voxels

_PATCH_SCALES = 4
_COLUMN_WIDTHS = (2, 4, 12)  # voxels
_SEGMENT_SCALES = (3.0, 20.0)
_LARGEST = 12  # voxels: a segment's deviations are capped, so that a tile's border changes little


def scaled(length: np.ndarray, size: float) -> np.ndarray:
    """Lengths as numbers of order one: linear up to a quarter of the voxel `size`, and logarithmic beyond."""
    return np.arcsinh(length * np.float32(4 / size)) / 2


def widths(channels: int) -> dict[str, int]:
    """The descriptors' blocks in order, with their numbers of columns."""
    return {
        "heights": 2,
        "neighbours": 9 + channels,
        "patches": _PATCH_SCALES * (len(SHAPE_COLUMNS) + channels + 2),
        "columns": len(_COLUMN_WIDTHS) * (channels + 4),
        "segments": len(_SEGMENT_SCALES) * (channels + 14),
    }


@kernel
def _compare(
    start: int,
    stop: int,
    z: np.ndarray,
    height: np.ndarray,
    near: np.ndarray,
    in_plan: np.ndarray,
    planes: np.ndarray,
    unit: float,
    out: np.ndarray,
) -> None:
    """How a point sits among its nearest, in plan and in space: this tells the ground from what lies on it."""
    for i in range(start, stop):
        closest = most = least = below = mean = highest = 0.0
        for k, j in enumerate(in_plan[i]):
            rise = height[i] - height[j]
            most, least, below = max(most, rise), min(least, rise), below + (rise > 0)
            closest = most if k < 6 else closest
        for j in near[i]:
            mean, highest = mean + z[i] - z[j], max(highest, z[i] - z[j])
        for column, length in enumerate((closest, most, -least / 4, mean / near.shape[1], highest)):
            out[i, column] = squash(length, unit)
        out[i, 5], out[i, 6] = below / in_plan.shape[1], squash(planes[i, 2], unit)
        out[i, 7], out[i, 8] = planes[i, 2] / max(planes[i, 0], 0.1 * unit), planes[i, 5]


def _nearest(xyz: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's nearest in space, their plane, and its nearest in plan."""
    return *local_planes(xyz, 10, 0.01 * size), KdTree(xyz * FLAT).among_themselves(min(14, len(xyz)))


def _columns(xyz: np.ndarray, values: np.ndarray, level: np.ndarray, size: float, out: np.ndarray) -> None:
    """What is above and below: means over 3 x 3 vertical columns, and the own column's top."""
    for width, part in zip(_COLUMN_WIDTHS, np.split(out, len(_COLUMN_WIDTHS), axis=1)):
        columns = group_voxels(xyz * FLAT, width * size)
        means = neighbour_means(group_means(columns.member_of, values, len(columns)), columns.adjacent(AROUND))
        top = group_maxima(columns.member_of, level, len(columns))
        gather_into(part, np.column_stack([means, top]), columns.member_of)


def _segment_table(
    xyz: np.ndarray, values: np.ndarray, level: np.ndarray, segment: np.ndarray, size: float
) -> np.ndarray:
    """Each segment's means, its deviations and slope, and its top and bottom."""
    count = int(segment.max()) + 1
    planes = fit_planes(xyz, *bucket(segment, count), 0.01 * size)
    shape = scaled(np.minimum(planes[:, :3], _LARGEST * size), size), planes[:, 5]
    span = group_maxima(segment, level, count), -group_maxima(segment, -level, count)
    return np.column_stack([group_means(segment, values, count), *shape, *span])


def describe(xyz: np.ndarray, channels: np.ndarray, size: float, out: np.ndarray) -> np.ndarray:
    """Fill `out` (N, total of `widths`) with descriptors of order one, and return each point's larger segment (N,).

    Args:
        xyz: (N, 3) local coordinates in metres, z up.
        channels: (N, C) sensor channels of order one.
        size: the voxel in metres, which sets every scale.
    """
    xyz, channels = np.ascontiguousarray(xyz, np.float32), np.ascontiguousarray(channels, np.float32)
    blocks = widths(channels.shape[1])
    parts = dict(zip(blocks, np.split(out, np.cumsum(list(blocks.values()))[:-1], axis=1)))
    heights, nearest = side_by_side(lambda: heights_above_ground(xyz, 2 * size), lambda: _nearest(xyz, size))
    parts["heights"][:] = levels = scaled(heights, size)
    height, level = heights[:, 0].copy(), levels[:, 0].copy()

    def describe_shapes() -> np.ndarray:
        near, planes, in_plan = nearest
        in_ranges(
            _compare, len(xyz), 10_000, xyz[:, 2].copy(), height, near, in_plan, planes, size / 16, parts["neighbours"]
        )
        parts["neighbours"][:, 9:] = neighbour_means(channels, near)
        context = np.column_stack([channels, level, height < size / 2])
        describe_patches(xyz, context, size, _PATCH_SCALES, parts["patches"])
        second = parts["patches"].shape[1] // _PATCH_SCALES
        shapes = parts["patches"][:, [1, 2, 3, 5, second + 2, second + 3, second + 5]]
        _columns(xyz, np.column_stack([context, shapes[:, 1]]), level, size, parts["columns"])
        return np.column_stack([context[:, :-1], shapes])

    values, segments = side_by_side(
        describe_shapes, lambda: segment_surfaces(xyz, np.column_stack([level, channels]), size, _SEGMENT_SCALES)
    )
    for segment, part in zip(segments, np.split(parts["segments"], len(segments), axis=1)):
        gather_into(part, _segment_table(xyz, values, level, segment, size), segment)
    return segments[-1]
