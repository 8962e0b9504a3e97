"""Predict a scan several times: PointNeXt's official test, and test-time augmentation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmaad.datasets.pipeline import Pipeline, Sample
from mmaad.datasets.transforms.geometry import turned
from mmaad.datasets.transforms.packing import PackPoints, VoxelSample
from mmaad.datasets.transforms.sample import get_points, keep_rows, set_points
from mmaad.ops.voxels import coordinate_hash, group_voxels
from mmaad.registry import TRANSFORMS


@dataclass(frozen=True)
class Views:
    """Packed samples of one cloud, made one at a time, since a room can have a hundred.

    A pass has the `rows` that its points came from. Any other view has an `inverse`, each point's voxel.
    """

    cloud: Sample
    settings: "VoxelViews"

    def _passes(self, cloud: Sample) -> Iterator[Sample]:
        xyz, rng = get_points(cloud)[:, :3], np.random.default_rng(0)
        order = np.argsort(coordinate_hash(xyz), kind="stable")
        starts, members = group_voxels(xyz[order] - xyz.min(0), self.settings.voxel_size).members()
        counts = np.diff(starts)
        for number in range(counts.max()):
            rows = rng.permutation(order[members[starts[:-1] + number % counts]])
            yield keep_rows({**cloud, "rows": rows}, rows)

    def __iter__(self) -> Iterator[Sample]:
        settings = self.settings
        for turn in range(settings.turns):
            points = get_points(self.cloud).copy()
            points[:, :3] = turned(points[:, :3], 2 * math.pi * turn / settings.turns)
            cloud = set_points(dict(self.cloud), points)
            views = self._passes(cloud) if settings.passes else [VoxelSample(settings.voxel_size)(cloud)]
            yield from map(settings.pipeline, views)


@TRANSFORMS.register_module()
class VoxelViews:
    """Stands in for a test pipeline that starts with `VoxelSample`. The segmentor averages the views' logits.

    Args:
        transforms: the rest of that pipeline, which each view undergoes.
        passes: the official protocol. Pass i takes member i of each voxel, modulo its count, and there are as many
            passes as the fullest voxel has points. Without it, each view is one pass.
        turns: repeat all that at this many headings, evenly spaced.
        voxel_size, keep_all: as in `VoxelSample`.
    """

    def __init__(
        self,
        voxel_size: float,
        transforms: Sequence[dict[str, Any]],
        passes: bool = True,
        turns: int = 1,
        keep_all: bool = False,
    ) -> None:
        self.voxel_size, self.pipeline = voxel_size, Pipeline(transforms)
        self.passes, self.turns, self.keep_all = passes, turns, keep_all

    def __call__(self, results: Sample) -> Sample:
        points = get_points(results)
        cloud: Sample = {key: results[key] for key in ("points", "attribute_dims") if key in results}
        results.update(views=Views(cloud, self), inverse=results.get("inverse", np.arange(len(points))))
        if self.keep_all:
            results.update(all_points=points, all_inverse=results["inverse"])
        return PackPoints()(results)
