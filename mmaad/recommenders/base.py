"""The recommenders' contract, and the baseline."""

from collections.abc import Sequence

import numpy as np

from mmaad.datasets.scenes import Scene
from mmaad.registry import RECOMMENDERS


def by_scene(rows: np.ndarray, scenes: Sequence[Scene]) -> list[np.ndarray]:
    """Each scene's own rows, from rows that count on from scene to scene."""
    rows, starts = np.sort(rows), np.cumsum([0, *map(len, scenes)])
    return [part - start for start, part in zip(starts, np.split(rows, np.searchsorted(rows, starts[1:-1])))]


class Recommender:
    """Subclass this and define `pick`. The scenes' labels are the answers so far."""

    def pick(self, scenes: Sequence[Scene], budgets: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
        """Points of each scene: at most `sum(budgets)` in all. `budgets` are in proportion to the scenes' sizes."""
        raise NotImplementedError

    def __call__(self, scenes: Sequence[Scene], budgets: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
        """`pick`, made exact: distinct points that are not yet clicked, with random ones for any shortfall."""
        starts = np.cumsum([0, *map(len, scenes)])
        free = np.concatenate([scene.free for scene in scenes])
        picks = np.concatenate(
            [start + np.asarray(rows, np.int64) for start, rows in zip(starts, self.pick(scenes, budgets, rng))]
        )
        picks = np.unique(picks[free[picks]])[: sum(budgets)]
        free[picks] = False
        picks = np.r_[picks, rng.choice(np.flatnonzero(free), sum(budgets) - len(picks), replace=False)]
        return by_scene(picks, scenes)


@RECOMMENDERS.register_module("random")
class RandomRecommender(Recommender):
    """Uniformly random points."""

    def pick(self, scenes: Sequence[Scene], budgets: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
        return [rng.permutation(np.flatnonzero(scene.free))[:budget] for scene, budget in zip(scenes, budgets)]
