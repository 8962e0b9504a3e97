"""Shape descriptors at several scales, from sums over voxels. They do not depend on the heading.

At each scale a voxel's patch is the 3 x 3 x 3 voxels around it. Each scale's sums are added up from the
finer scale's, so the points are read once and the time is linear.
"""

from itertools import product

import numpy as np

from mmaad.ops.moments import deviations, normal, principal_axis, squash
from mmaad.ops.threads import in_ranges, inlined, kernel
from mmaad.ops.voxels import group_voxels

SHAPE_COLUMNS = (
    "linearity",
    "planarity",
    "scatter",
    "normal z",
    "direction z",
    "thickness",
    "above plane",
    "above bottom",
    "below top",
    "occupancy",
)
_AROUND = np.array(list(product((-1, 0, 1), repeat=3)))
_BOTTOM, _TOP, _COUNT, _CHANNELS = 0, 1, 2, 12  # columns of the sums; 3-5 are x y z, and 6-11 their products


@kernel
def _sum_points(xyz: np.ndarray, channels: np.ndarray, member_of: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(xyz)):
        v, x, y, z = member_of[i], np.float64(xyz[i, 0]), np.float64(xyz[i, 1]), np.float64(xyz[i, 2])
        sums[v, _BOTTOM], sums[v, _TOP] = min(sums[v, _BOTTOM], z), max(sums[v, _TOP], z)
        for column, value in enumerate((1.0, x, y, z, x * x, x * y, x * z, y * y, y * z, z * z)):
            sums[v, _COUNT + column] += value
        for column in range(channels.shape[1]):
            sums[v, _CHANNELS + column] += channels[i, column]


@inlined
def _merge(into: np.ndarray, row: int, sums: np.ndarray, v: int) -> None:
    into[row, _BOTTOM] = min(into[row, _BOTTOM], sums[v, _BOTTOM])
    into[row, _TOP] = max(into[row, _TOP], sums[v, _TOP])
    for column in range(_COUNT, sums.shape[1]):
        into[row, column] += sums[v, column]


@kernel
def _sum_voxels(fine: np.ndarray, member_of: np.ndarray, sums: np.ndarray) -> None:
    for v in range(len(fine)):
        _merge(sums, member_of[v], fine, v)


@kernel
def _describe_patches(
    start: int, stop: int, sums: np.ndarray, around: np.ndarray, size: float, patches: np.ndarray
) -> None:
    """Columns: 7 descriptors, the normal, the mean point, bottom, top, and the channels' means."""
    total = np.empty((1, sums.shape[1]))
    for v in range(start, stop):
        total[:] = 0
        total[0, _BOTTOM], total[0, _TOP], occupied = np.inf, -np.inf, 0
        for other in around[v]:
            if other >= 0:
                _merge(total, 0, sums, other)
                occupied += 1
        share, floor = 1 / total[0, _COUNT], 0.01 * size
        x, y, z = total[0, 3] * share, total[0, 4] * share, total[0, 5] * share
        xx, xy, xz = total[0, 6] * share - x * x, total[0, 7] * share - x * y, total[0, 8] * share - x * z
        yy, yz, zz = total[0, 9] * share - y * y, total[0, 10] * share - y * z, total[0, 11] * share - z * z
        covariance = (xx, xy, xz, yy, yz, zz)
        s1, s2, s3 = deviations(covariance)
        nx, ny, nz = normal(covariance, s2, s3, floor)
        direction = principal_axis(covariance, s1)[2] if s1 > floor else 0.0
        s1, s2, s3 = max(s1, floor), max(s2, floor), max(s3, floor)
        shape = ((s1 - s2) / s1, (s2 - s3) / s1, s3 / s1, nz, direction, squash(s3, 0.1 * size), occupied / 13.5)
        for column, value in enumerate((*shape, nx, ny, nz, x, y, z, total[0, _BOTTOM], total[0, _TOP])):
            patches[v, column] = value
        for column in range(sums.shape[1] - _CHANNELS):
            patches[v, 15 + column] = total[0, _CHANNELS + column] * share


@kernel
def _describe_points(
    start: int, stop: int, xyz: np.ndarray, member_of: np.ndarray, patches: np.ndarray, size: float, out: np.ndarray
) -> None:
    for i in range(start, stop):
        v, above = member_of[i], 0.0
        for axis in range(3):
            above += patches[v, 7 + axis] * (xyz[i, axis] - patches[v, 10 + axis])
        for column in range(6):
            out[i, column] = patches[v, column]
        out[i, 6] = squash(above * patches[v, 9], 0.1 * size)  # fades on walls, whose normal has no sign
        out[i, 7] = squash(xyz[i, 2] - patches[v, 13], 0.25 * size)
        out[i, 8] = squash(patches[v, 14] - xyz[i, 2], 0.25 * size)
        out[i, 9] = patches[v, 6]
        for column in range(patches.shape[1] - 15):
            out[i, 10 + column] = patches[v, 15 + column]


def _empty_sums(count: int, channels: int) -> np.ndarray:
    sums = np.zeros((count, _CHANNELS + channels))
    sums[:, _BOTTOM], sums[:, _TOP] = np.inf, -np.inf
    return sums


def describe_patches(xyz: np.ndarray, channels: np.ndarray, size: float, scales: int, out: np.ndarray) -> None:
    """For each scale, `SHAPE_COLUMNS` and then the patch's mean of each channel; all of order one.

    With s1 >= s2 >= s3 the patch's standard deviations along its principal axes, linearity is (s1 - s2) / s1,
    planarity (s2 - s3) / s1, scatter s3 / s1 and thickness s3. Lengths pass through `squash`.

    Args:
        xyz: (N, 3) local coordinates in metres.
        channels: (N, C) values to average.
        size: the finest voxel in metres. It doubles at each scale.
        scales: how many.
        out: (N, scales * (10 + C)) to fill.
    """
    xyz, channels = np.ascontiguousarray(xyz, np.float32), np.ascontiguousarray(channels, np.float32)
    width, extra = len(SHAPE_COLUMNS) + channels.shape[1], channels.shape[1]
    voxels = group_voxels(xyz, size)
    member_of, sums = voxels.member_of, _empty_sums(len(voxels), extra)
    _sum_points(xyz, channels, member_of, sums)
    for scale in range(scales):
        if scale:
            voxels, fine, size = group_voxels(voxels.cells, 2), sums, 2 * size
            member_of, sums = voxels.member_of[member_of], _empty_sums(len(voxels), extra)
            _sum_voxels(fine, voxels.member_of, sums)
        patches = np.empty((len(voxels), 15 + extra), np.float32)
        in_ranges(_describe_patches, len(voxels), 2000, sums, voxels.adjacent(_AROUND), float(size), patches)
        part = out[:, scale * width : (scale + 1) * width]
        in_ranges(_describe_points, len(xyz), 10_000, xyz, member_of, patches, float(size), part)
