"""The default recommender: it asks in rounds, and learns from the answers so far."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.scenes import Scene
from mmaad.ops.clustering import cluster_representatives
from mmaad.ops.forest import grow_forest
from mmaad.recommenders.base import Recommender, by_scene
from mmaad.recommenders.candidates import Candidates, gather_candidates
from mmaad.registry import RECOMMENDERS

_DIMENSIONS = 24


def _embed(features: np.ndarray) -> np.ndarray:
    """The leading principal components of the standardised features, scaled to a mean square length of 1."""
    z = (features - features.mean(0)) / (features.std(0) + 1e-3)
    z = z @ np.linalg.eigh(z.T @ z)[1][:, -_DIMENSIONS:]
    return z / (np.sqrt(np.square(z).sum(1).mean()) + 1e-9)


def _gaps(z: np.ndarray, to: np.ndarray) -> np.ndarray:
    """Squared distances (P,) to the nearest of `to`."""
    gaps = np.full(len(z), np.inf, z.dtype)
    for part in np.array_split(to, 1 + len(to) // 256):
        gaps = np.minimum(gaps, (np.square(part).sum(1) - 2 * z @ part.T).min(1, initial=np.inf))
    return np.maximum(gaps + np.square(z).sum(1), 0)


def _draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` distinct rows of positive weight, drawn in proportion to it."""
    rows = np.flatnonzero(weights > 0)
    return rows[np.argsort(rng.exponential(size=len(rows)) / weights[rows])[:count]]


@RECOMMENDERS.register_module("rounds")
class RoundsRecommender(Recommender):
    """Each round has some picks unlike anything asked so far, which is how rare classes turn up.

    Until two classes are known, the rest are spread over the descriptors, most densely where those vary most.
    After that they are points that a forest on the answers is torn about, shared evenly among its classes, and
    unlike each other. Strays, points on a segment's edge, and lookalikes of skipped points are avoided.

    Args:
        prepare: transforms that make descriptors, as in the default recipe.
        voxel_size: theirs, in metres.
        candidates: how many points are considered.
        explore: the share of picks that are unlike anything asked, before and after there are answers.
        temperature: the margin between a point's two best votes at which its chance falls by a factor of e.
        find: a class index. Then the picks are lookalikes of that class's answers instead.
    """

    def __init__(
        self,
        prepare: list[dict[str, Any]],
        voxel_size: float,
        candidates: int = 40_000,
        explore: Sequence[float] = (0.1, 0.03),
        temperature: float = 0.1,
        find: int | None = None,
    ) -> None:
        self.prepare, self.voxel_size, self.candidates = prepare, voxel_size, candidates
        self.explore, self.temperature, self.find = explore, temperature, find

    def pick(self, scenes: Sequence[Scene], budgets: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
        pool = gather_candidates(scenes, self.prepare, self.voxel_size, self.candidates)
        labels, clicked, skipped = (
            np.concatenate([getattr(scene, name) for scene in scenes])[pool.rows]
            for name in ("labels", "clicked", "skipped")
        )
        return by_scene(pool.rows[self.choose(pool, labels, clicked, skipped, sum(budgets), rng)], scenes)

    def choose(
        self,
        pool: Candidates,
        labels: np.ndarray,
        clicked: np.ndarray,
        skipped: np.ndarray,
        count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """At most `count` positions in the pool, given each candidate's label and state (P,)."""
        z, seed, known = _embed(pool.features), int(rng.integers(1 << 31)), labels != IGNORE_INDEX
        allowed, classes = pool.judgeable & ~clicked, np.unique(labels[known])
        if allowed.sum() <= count:
            return np.flatnonzero(allowed)
        gaps, votes, wanted = _gaps(z, z[clicked]), np.zeros((len(z), 0)), allowed.astype(float)
        if len(classes) > 1:
            taught = known | skipped  # skipped points are the last class
            answers = np.searchsorted(classes, labels[taught])
            forest = grow_forest(pool.features[taught], answers, len(classes) + 1, 60, seed, pool.key_columns.tolist())
            votes = forest.probabilities(pool.features)
            wanted *= (1 - votes[:, -1]) ** 4
            votes = votes[:, :-1] / (votes[:, :-1].sum(1, keepdims=True) + 1e-9)
        if self.find is not None:
            share = votes[:, np.searchsorted(classes, self.find)] if votes.size else 0
            likeness = np.where(allowed, share - _gaps(z, z[labels == self.find]), -np.inf)
            shortlist = np.argsort(-likeness)[: min(5 * count, allowed.sum())]
            return shortlist[cluster_representatives(z[shortlist], count, 10, seed, spread=True)[0]]
        strange = self._strange(z, gaps, wanted, int(self.explore[bool(votes.size)] * count))
        wanted[strange] = 0
        wanted *= pool.weight
        if votes.size:
            second, best = np.sort(votes, 1)[:, -2:].T
            weights, guess = wanted * np.exp((second - best) / self.temperature) * np.sqrt(gaps + 1e-6), votes.argmax(1)
            shortlist = _draw(weights / (np.bincount(guess, weights)[guess] + 1e-30), 16 * count, rng)
            space = np.column_stack([z[shortlist], 6 * votes[shortlist]])
        else:
            shortlist = _draw(wanted * self._variety(z, gaps, seed), max(5000, 4 * count), rng)
            space = z[shortlist]
        return np.r_[strange, shortlist[cluster_representatives(space, count - len(strange), 10, seed, spread=True)[0]]]

    @staticmethod
    def _variety(z: np.ndarray, gaps: np.ndarray, seed: int) -> np.ndarray:
        """How much the descriptors vary around each point, and no more than its gap to what was asked."""
        if len(np.unique(z[::7], axis=0)) < 200:
            return np.ones(len(z))
        model = KMeans(200, n_init=1, max_iter=3, random_state=seed).fit(z[::7])
        cluster = model.predict(z)
        spread = np.bincount(cluster, np.square(z - model.cluster_centers_[cluster]).sum(1))[cluster]
        return np.minimum(spread / np.bincount(cluster)[cluster], gaps) + 1e-6

    @staticmethod
    def _strange(z: np.ndarray, gaps: np.ndarray, wanted: np.ndarray, count: int) -> np.ndarray:
        """Farthest point sampling among the descriptors."""
        picks, gaps = np.zeros(min(count, 200), int), np.minimum(gaps, np.square(z).sum(1))
        for n in range(len(picks)):
            picks[n] = (gaps * wanted).argmax()
            gaps = np.minimum(gaps, np.square(z - z[picks[n]]).sum(1))
        return picks
