"""The geometric augmentations of PointNeXt's recipe. They change xyz alone."""

import math
from collections.abc import Sequence

import numpy as np

from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import get_points, get_rng, set_points
from mmaad.registry import TRANSFORMS


def turned(xyz: np.ndarray, angle: float) -> np.ndarray:
    """(N, 3) rotated about z by `angle` radians."""
    (x, y, z), c, s = xyz.T, math.cos(angle), math.sin(angle)
    return np.column_stack([c * x - s * y, s * x + c * y, z])


class _MovePoints:
    def move(self, xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def __call__(self, results: Sample) -> Sample:
        points = get_points(results).copy()
        points[:, :3] = self.move(points[:, :3], get_rng(results))
        return set_points(results, points)


@TRANSFORMS.register_module()
class CentrePoints:
    """Put the lowest point at z = 0, and the mean of x and y (or their minimum, with `corner`) at 0."""

    def __init__(self, corner: bool = False) -> None:
        self.corner = corner

    def __call__(self, results: Sample) -> Sample:
        points = get_points(results).copy()
        for axis, column in enumerate(points.T[:3]):
            column -= column.min() if self.corner or axis == 2 else column.mean(dtype=np.float64)
        return set_points(results, points)


@TRANSFORMS.register_module()
class RandomScale(_MovePoints):
    """Scale by a uniform factor in `scale_range`, one an axis if `anisotropic`. Mirror x with probability `mirror`."""

    def __init__(
        self, scale_range: Sequence[float] = (0.9, 1.1), anisotropic: bool = True, mirror: float = 0.0
    ) -> None:
        self.scale_range, self.anisotropic, self.mirror = scale_range, anisotropic, mirror

    def move(self, xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        factors = rng.uniform(self.scale_range[0], self.scale_range[1], 3 if self.anisotropic else 1)
        return xyz * (factors * [-1 if rng.random() < self.mirror else 1, 1, 1]).astype(np.float32)


@TRANSFORMS.register_module()
class RandomRotate(_MovePoints):
    """Rotate about z by a uniform angle of up to `max_angle` radians either way."""

    def __init__(self, max_angle: float = math.pi) -> None:
        self.max_angle = max_angle

    def move(self, xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return turned(xyz, rng.uniform(-self.max_angle, self.max_angle))


@TRANSFORMS.register_module()
class RandomJitter(_MovePoints):
    """Add Gaussian noise of `sigma` metres, clipped at `clip`."""

    def __init__(self, sigma: float = 0.005, clip: float = 0.02) -> None:
        self.sigma, self.clip = sigma, clip

    def move(self, xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return xyz + (self.sigma * rng.standard_normal(xyz.shape, np.float32)).clip(-self.clip, self.clip)
