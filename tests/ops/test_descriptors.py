import numpy as np
import pytest

from mmaad.ops.descriptors import shape_descriptors
from mmaad.ops.heights import height_descriptors


def squash(t):
    t = t / np.sqrt(1 + abs(t))
    return t / np.sqrt(1 + abs(t))


def test_shape_descriptors_equal_an_eigendecomposition_of_each_patch():
    rng = np.random.default_rng(0)
    xyz = (rng.random((1500, 3)) * [3, 2, 0.6]).astype(np.float32)
    channel = rng.random((1500, 1))
    found = shape_descriptors(xyz, channel, 0.25, 2).reshape(1500, 2, -1)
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


@pytest.mark.parametrize("slope", [0, 0.3])
def test_height_above_ground_sees_under_a_roof_and_past_strays(slope):
    xyz = np.random.default_rng(0).random((40_000, 3)) * [60, 60, 0]
    height = np.where((abs(xyz[:, :2] - 30) < 7).all(1), 6.0, 0)
    xyz[:, 2] = slope * xyz[:, 0] + height
    found = height_descriptors(np.r_[xyz, [[10, 10, -30], [5000, 0, 900]]], 0.6, 7)[:-2, -1]
    assert np.mean(abs(found - height) < 0.35) > 0.97


@pytest.mark.parametrize("xyz", [np.zeros((1, 3)), np.zeros((40, 3)), np.arange(60.0).reshape(20, 3)])
def test_degenerate_clouds_have_finite_descriptors(xyz):
    assert np.isfinite(shape_descriptors(xyz, xyz[:, :0], 0.1, 3)).all()
    assert np.isfinite(height_descriptors(xyz, 0.1, 3)).all()
