"""Less Is More's recommendation stage: cluster pretext features, and label the centres."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from mmaad.console import track
from mmaad.datasets.annotation import share_out
from mmaad.datasets.scenes import Scene
from mmaad.engine.trained import Trained
from mmaad.errors import InputError
from mmaad.io.files import PathLike
from mmaad.ops.clustering import cluster_representatives
from mmaad.ops.tiles import split_evenly
from mmaad.recommenders.base import Recommender, by_scene
from mmaad.registry import RECOMMENDERS

_PAPER_VOXEL = 0.04  # metres


@dataclass(frozen=True)
class Candidates:
    """The points that may be picked in one of the paper's scenes."""

    rows: np.ndarray  # (V,) whatever identifies each
    xyz: np.ndarray  # (V, 3), weighted for clustering
    features: np.ndarray  # (V, D)
    budget: int  # k = αN


def single_scene(scene: Candidates, rng: np.random.Generator) -> np.ndarray:
    """The rows of k centres of the features."""
    return scene.rows[cluster_representatives(scene.features, scene.budget, 50, int(rng.integers(1 << 31)))[0]]


def cross_scene(batch: Iterable[Candidates], expansion: float, rng: np.random.Generator) -> np.ndarray:
    """Eq. 4: ceil(βk) centres in each scene, then Σk centres of those. A scene may get none.

    As in the authors' code, the first tier clusters xyz with the features, and the second the features alone.
    Unlike there, the second starts from k-means++ seeds: random ones stay in a bare scene, which then keeps
    its share of the picks.
    """
    rows, centres, total = [], [], 0
    for scene in batch:
        count, seed = math.ceil(expansion * scene.budget), int(rng.integers(1 << 31))
        members, means = cluster_representatives(np.hstack([scene.xyz, scene.features]), count, 100, seed)
        rows.append(scene.rows[members])
        centres.append(means[:, 3:])
        total += scene.budget
    chosen, _ = cluster_representatives(np.concatenate(centres), total, 50, int(rng.integers(1 << 31)), spread=True)
    return np.concatenate(rows)[chosen]


@RECOMMENDERS.register_module("less-is-more")
class LessIsMoreRecommender(Recommender):
    """Scenes are batched in the order of their names, and one point a voxel is a candidate.

    Args:
        checkpoint: a trained `InductiveBiasLearner`.
        batch_size: B, the scenes that are clustered together. 1 is single-scene clustering.
        expansion: β. The default is max(1, B / 2), also for a short last batch.
        xyz_weight: of the coordinates in the first tier. 1 gives the authors' metres at their 4 cm voxel,
            and scales with the voxel.
        scene_voxels: a scan with more voxels is cut into tiles, each of which counts as a scene.
    """

    def __init__(
        self,
        checkpoint: PathLike | None = None,
        batch_size: int = 8,
        expansion: float | None = None,
        xyz_weight: float = 1.0,
        scene_voxels: int = 100_000,
    ) -> None:
        if checkpoint is None:
            raise InputError("less-is-more needs the checkpoint of a pretext model")
        self.trained = Trained(Path(checkpoint))
        if "codes" in self.trained.info:
            raise InputError(f"{checkpoint}: is a segmentation model; less-is-more needs a pretext model")
        self.batch_size, self.expansion = batch_size, max(1, expansion or batch_size / 2)
        self.xyz_weight, self.scene_voxels = xyz_weight, scene_voxels

    def _candidates(self, scenes: Sequence[Scene], budgets: Sequence[int]) -> Iterator[Candidates]:
        """Rows count on from scene to scene."""
        start, weight = 0, self.xyz_weight * _PAPER_VOXEL / self.trained.info["voxel_size"]
        for scene, budget in track(list(zip(scenes, budgets)), "Clustering"):
            free = np.flatnonzero(scene.free)
            if budget:
                batch = self.trained.batch(scene.sample())
                features, voxel_of = self.trained.network(**batch).cpu().numpy(), batch["data_samples"][0].inverse
                voxels, first, counts = np.unique(voxel_of[free], return_index=True, return_counts=True)
                xyz = scene.scan.local()[free[first]]
                tiles = split_evenly(xyz, self.scene_voxels)
                for tile, share in zip(tiles, share_out(budget, [counts[tile].sum() for tile in tiles])):
                    yield Candidates(start + free[first[tile]], weight * xyz[tile], features[voxels[tile]], share)
            start += len(scene)

    def pick(self, scenes: Sequence[Scene], budgets: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
        candidates, picks = self._candidates(scenes, budgets), []
        while batch := list(islice(candidates, self.batch_size)):
            picks.append(
                single_scene(batch[0], rng) if self.batch_size == 1 else cross_scene(batch, self.expansion, rng)
            )
        return by_scene(np.concatenate(picks), scenes)
