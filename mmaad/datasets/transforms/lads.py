"""AADNet's label-aware downsampling strategy."""

from functools import cached_property
from typing import Literal

import numpy as np
from scipy.spatial import cKDTree

from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import PER_POINT, get_points, get_rng, keep_rows
from mmaad.ops.threads import kernel
from mmaad.ops.voxels import group_voxels
from mmaad.registry import TRANSFORMS

Choice = Literal["label", "random"]


@kernel
def _pick(
    voxels: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    preferred: np.ndarray,
    luck: np.ndarray,
    out: np.ndarray,
) -> None:
    """From each voxel, one of its preferred members, or of all its members if none is preferred."""
    for n, v in enumerate(voxels):
        count = 0
        for m in range(starts[v], starts[v + 1]):
            count += preferred[members[m]]
        skip = int(luck[n] * (count or starts[v + 1] - starts[v]))
        for m in range(starts[v], starts[v + 1]):
            if count == 0 or preferred[members[m]]:
                out[n] = members[m]
                skip -= 1
                if skip < 0:
                    break


class _Scene:
    """A scene's voxels and labelled points. It serves every sample of the scene."""

    def __init__(self, results: Sample, voxel_size: float, ignore_index: int) -> None:
        self.source = results["points"], results.get("pts_semantic_mask")
        self.xyz = get_points(results)[:, :3]
        self.voxels = group_voxels(self.xyz - self.xyz.min(0), voxel_size)
        self.starts, self.members = self.voxels.members()
        mask = self.source[1]
        self.is_labelled = np.zeros(len(self.xyz), bool) if mask is None else np.asarray(mask) != ignore_index
        self.labelled = np.flatnonzero(self.is_labelled)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.xyz[self.members[self.starts[:-1]]], balanced_tree=False, compact_nodes=False)


@TRANSFORMS.register_module()
class LaDS:
    """Eq. 5: keep one point a voxel, a labelled one if there is any; then keep `num_points` voxels; shuffle.

    As in the authors' code, the kept voxels are the nearest to a random one. Eq. 5 reads as scattered
    voxels, which would change the density that the network's radii assume. Here a voxel's distance is that
    of one fixed member, so that a crop costs time in proportion to its own size. Use it in training only.

    Args:
        voxel_size: in metres.
        num_points: the most points in a crop. None keeps every voxel.
        ignore_index: the label of unlabelled points in `pts_semantic_mask`.
        point_level, voxel_level: Table 3's choices. The defaults are LaDS, and "random" for both is the
            baseline. `voxel_level="label"` centres the crop on a labelled point.
        pad: repeat random points up to `num_points`, for models that stack their batch.
    """

    def __init__(
        self,
        voxel_size: float = 0.04,
        num_points: int | None = 24_000,
        ignore_index: int = IGNORE_INDEX,
        point_level: Choice = "label",
        voxel_level: Choice = "random",
        pad: bool = False,
    ) -> None:
        if {point_level, voxel_level} - {"label", "random"}:
            raise ValueError("point_level and voxel_level must each be 'label' or 'random'")
        self.voxel_size, self.num_points, self.ignore_index = voxel_size, num_points, ignore_index
        self.point_level, self.voxel_level, self.pad = point_level, voxel_level, pad

    def _scene(self, results: Sample) -> _Scene:
        """Kept in the dataset's `cache` for as long as the points and labels are the same objects."""
        cache, key = results.get("cache", {}), ("LaDS", self.voxel_size, self.ignore_index)
        scene = cache.get(key)
        if (
            not scene
            or scene.source[0] is not results["points"]
            or scene.source[1] is not results.get("pts_semantic_mask")
        ):
            scene = cache[key] = _Scene(results, self.voxel_size, self.ignore_index)
        return scene

    def __call__(self, results: Sample) -> Sample:
        scene, rng = self._scene(results), get_rng(results)
        voxels = np.arange(len(scene.voxels)) if len(scene.voxels) <= (self.num_points or np.inf) else None
        if voxels is None:
            on_label = self.voxel_level == "label" and len(scene.labelled)
            centre = scene.voxels.member_of[rng.choice(scene.labelled)] if on_label else rng.integers(scene.tree.n)
            voxels = np.atleast_1d(scene.tree.query(scene.tree.data[centre], self.num_points)[1])
        preferred = scene.is_labelled if self.point_level == "label" else np.zeros(len(scene.xyz), bool)
        rows = np.empty(len(voxels), np.int64)
        _pick(voxels, scene.starts, scene.members, preferred, rng.random(len(rows)), rows)
        if self.pad and self.num_points:
            rows = np.r_[rows, rng.choice(rows, self.num_points - len(rows))]
        rng.shuffle(rows)
        if truth := results.get("eval_ann_info"):
            results["eval_ann_info"] = {k: v[rows] if k in PER_POINT else v for k, v in truth.items()}
        return keep_rows(results, rows)
