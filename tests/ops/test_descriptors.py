import numpy as np
import pytest

from mmaad.ops import groups
from mmaad.ops.descriptors import describe, widths
from mmaad.ops.ground import heights_above_ground
from mmaad.ops.patches import describe_patches
from mmaad.ops.surfaces import local_planes, segment_surfaces


def squash(t):
    t = t / np.sqrt(1 + abs(t))
    return t / np.sqrt(1 + abs(t))


def test_shape_descriptors_equal_an_eigendecomposition_of_each_patch():
    rng = np.random.default_rng(0)
    xyz = (rng.random((1500, 3)) * [3, 2, 0.6]).astype(np.float32)
    channel = rng.random((1500, 1))
    found = np.empty((1500, 2, 11), np.float32)
    describe_patches(xyz, channel, 0.25, 2, found.reshape(1500, -1))
    for scale, size in enumerate([0.25, 0.5]):
        cells = np.floor(xyz / size)
        for i in range(0, 1500, 50):
            inside = (abs(cells - cells[i]) <= 1).all(1)
            patch = xyz[inside].astype(float)
            values, vectors = np.linalg.eigh(np.cov(patch.T, bias=True))
            (s3, s2, s1), normal = np.sqrt(values), vectors[:, 0] * np.sign(vectors[2, 0])
            expected = [(s1 - s2) / s1, (s2 - s3) / s1, s3 / s1, normal[2], abs(vectors[2, 2]), squash(10 * s3 / size)]
            expected += [squash(10 * normal[2] * normal @ (xyz[i] - patch.mean(0)) / size)]
            expected += [
                squash(4 * gap / size) for gap in (xyz[i, 2] - patch[:, 2].min(), patch[:, 2].max() - xyz[i, 2])
            ]
            expected += [len(np.unique(cells[inside], axis=0)) / 13.5, channel[inside].mean()]
            np.testing.assert_allclose(found[i, scale], expected, atol=1e-4)


@pytest.mark.parametrize("slope", [0, 0.3, 0.6])
def test_height_above_ground_sees_under_a_roof_and_past_strays(slope):
    xyz = np.random.default_rng(0).random((40_000, 3)) * [60, 60, 0]
    height = np.where((abs(xyz[:, :2] - 30) < 7).all(1), 6.0, 0)
    xyz[:, 2] = slope * xyz[:, 0] + height
    found = heights_above_ground(np.r_[xyz, [[10, 10, -30], [5000, 0, 900]]].astype(np.float32), 0.6)[:-2, 0]
    assert np.mean(abs(found - height) < 0.35) > 0.97


@pytest.mark.parametrize("xyz", [np.zeros((1, 3)), np.zeros((40, 3)), np.arange(60.0).reshape(20, 3)])
def test_degenerate_clouds_have_finite_descriptors(xyz):
    out = np.full((len(xyz), sum(widths(1).values())), np.nan, np.float32)
    describe(xyz, xyz[:, :1], 0.1, out)
    assert np.isfinite(out).all()


def test_local_planes_equal_an_eigendecomposition():
    xyz = np.random.default_rng(0).random((300, 3), np.float32)
    near, planes = local_planes(xyz, 10, 1e-6)
    assert (near == np.argsort(np.square(xyz[:, None] - xyz).sum(2))[:, :10]).all()
    values, vectors = np.linalg.eigh([np.cov(xyz[rows].T, bias=True) for rows in near])
    np.testing.assert_allclose(planes[:, :3], np.sqrt(values[:, ::-1]), atol=1e-5)
    np.testing.assert_allclose(planes[:, 3:], vectors[..., 0] * np.sign(vectors[:, 2:, 0]), atol=1e-4)


def test_segments_end_at_a_step_and_at_a_change_of_colour():
    xyz = np.random.default_rng(0).random((9000, 3), np.float32) * np.float32([9, 3, 0])
    part = (xyz[:, 0] // 3).astype(int)
    xyz[part == 2, 2] = 0.5
    (segment,) = segment_surfaces(xyz, np.c_[np.zeros(9000), part == 0], 0.1, [3])
    largest = [np.bincount(segment[part == n]).argmax() for n in range(3)]
    assert len(set(largest)) == 3 and np.mean(segment == np.take(largest, part)) > 0.95


def test_group_reductions_equal_plain_loops():
    rng = np.random.default_rng(0)
    group, values = rng.permutation(200) % 7, rng.random((200, 3), np.float32)
    np.testing.assert_allclose(
        groups.group_means(group, values, 7), [values[group == g].mean(0) for g in range(7)], 1e-5
    )
    assert groups.group_maxima(group, values[:, 0], 7).tolist() == [values[group == g, 0].max() for g in range(7)]
    np.testing.assert_allclose(groups.neighbour_means(values, np.array([[3, -1, 5]])), [values[[3, 5]].mean(0)])
