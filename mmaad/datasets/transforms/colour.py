"""The colour transforms of PointNeXt's recipe. They take colour in 0-255, and pass over a cloud without it."""

from collections.abc import Sequence

import numpy as np

from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import colour_columns, get_points, get_rng, set_points
from mmaad.registry import TRANSFORMS


class _Recolour:
    def recolour(self, rgb: np.ndarray, results: Sample) -> np.ndarray:
        raise NotImplementedError

    def __call__(self, results: Sample) -> Sample:
        if not (columns := colour_columns(results)):
            return results
        points = get_points(results).copy()
        points[:, columns] = self.recolour(points[:, columns], results)
        return set_points(results, points)


@TRANSFORMS.register_module()
class AutoContrast(_Recolour):
    """With probability `prob`, blend towards each channel stretched to 0-255. A constant channel stays."""

    def __init__(self, prob: float = 0.2) -> None:
        self.prob = prob

    def recolour(self, rgb: np.ndarray, results: Sample) -> np.ndarray:
        rng = get_rng(results)
        if rng.random() >= self.prob:
            return rgb
        span = np.ptp(rgb, axis=0)
        stretched = np.divide(255 * (rgb - rgb.min(0)), span, out=rgb.copy(), where=span > 0)
        return rgb + rng.random() * (stretched - rgb)


@TRANSFORMS.register_module()
class DropColour(_Recolour):
    """With probability `prob`, make the whole cloud black."""

    def __init__(self, prob: float = 0.2) -> None:
        self.prob = prob

    def recolour(self, rgb: np.ndarray, results: Sample) -> np.ndarray:
        return rgb * (get_rng(results).random() >= self.prob)


@TRANSFORMS.register_module()
class NormalizeColour(_Recolour):
    """`(rgb / 255 - mean) / std`. The defaults are those of S3DIS."""

    def __init__(
        self,
        mean: Sequence[float] = (0.5136457, 0.49523646, 0.44921124),
        std: Sequence[float] = (0.18308958, 0.18415008, 0.19252081),
    ) -> None:
        self.mean, self.std = np.array(mean, np.float32), np.array(std, np.float32)

    def recolour(self, rgb: np.ndarray, results: Sample) -> np.ndarray:
        return (rgb / 255 - self.mean) / self.std
