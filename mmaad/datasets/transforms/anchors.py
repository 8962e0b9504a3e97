"""Anchors for LabelAttention."""

import numpy as np

from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import append_columns, get_points
from mmaad.ops.kdtree import KdTree
from mmaad.registry import TRANSFORMS


@TRANSFORMS.register_module()
class MarkAnchors:
    """Append a marker column for `anchors`, the rows of labelled or recommended points. No class is read.

    Each anchor's number, from 1, goes on every point within a voxel's diagonal of it, so that the anchor
    survives voxel sampling whichever point is kept. As part of the points, it then undergoes every transform.
    """

    def __init__(self, voxel_size: float) -> None:
        self.reach = 3**0.5 * voxel_size

    def __call__(self, results: Sample) -> Sample:
        xyz, anchors = get_points(results)[:, :3], results.pop("anchors", ())
        if not len(anchors):
            return append_columns(results, np.zeros(len(xyz)))
        distance, nearest = KdTree(xyz[anchors]).nearest(xyz, 1)
        return append_columns(results, np.where(distance <= self.reach, nearest + 1, 0))
