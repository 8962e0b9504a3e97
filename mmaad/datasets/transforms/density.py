"""The fixed weights of AADNet's Table 4."""

import numpy as np
from scipy.spatial import cKDTree

from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import get_points
from mmaad.registry import TRANSFORMS


@TRANSFORMS.register_module()
class WeighByDensity:
    """FixedW: add `pts_weight` (N,), the inverse of the number of labels within `radius` metres of each label.

    The paper says only "the inverse of the local density". The labels' weights have a mean of 1. Use it after `LaDS`.
    """

    def __init__(self, radius: float = 0.4, ignore_index: int = IGNORE_INDEX) -> None:
        self.radius, self.ignore_index = radius, ignore_index

    def __call__(self, results: Sample) -> Sample:
        labelled = results["pts_semantic_mask"] != self.ignore_index
        results["pts_weight"] = np.zeros(len(labelled), np.float32)
        if len(xyz := get_points(results)[labelled, :3]):
            weights = 1 / cKDTree(xyz).query_ball_point(xyz, self.radius, return_length=True)
            results["pts_weight"][labelled] = weights / weights.mean()
        return results
