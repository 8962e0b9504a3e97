"""Simulated annotation (AADNet, section 4): which points a person would have labelled."""

import zlib
from collections.abc import Sequence

import numpy as np


def scene_rng(seed: int, name: str) -> np.random.Generator:
    """A generator that depends on the seed and the scene's name, and not on which other scenes there are."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def count_for_rate(rate: float, points: int) -> int:
    """M = max(1, round(rate x N)), over a scene's raw points."""
    return max(1, round(rate * points))


def share_out(total: int, sizes: Sequence[int] | np.ndarray) -> list[int]:
    """Split `total` in proportion to `sizes`, by largest remainders. No share exceeds its size if `total` fits."""
    shares, remainders = np.divmod(total * np.asarray(sizes, np.int64), np.sum(sizes))
    shares[np.argsort(-remainders, kind="stable")[: total - shares.sum()]] += 1
    return shares.tolist()


def draw_labels(features: np.ndarray, count: int, rng: np.random.Generator, clusters: int | None = None) -> np.ndarray:
    """Exactly `count` distinct rows of `features` (N, F), uniformly or in G clusters.

    A cluster is a random centre and the free points nearest to it in `features`, which are usually the
    coordinates. The paper gives each floor(M / G) points and lets them overlap, which loses labels; here G
    is clamped to M and the remainder is spread. G = M is the uniform draw.
    """
    centres = rng.choice(len(features), min(clusters or count, count), replace=False)
    if len(centres) == count:
        return centres
    from scipy.spatial import cKDTree

    tree, taken = cKDTree(features, balanced_tree=False), np.zeros(len(features), bool)
    taken[centres] = True
    for centre, size in zip(centres, share_out(count, [1] * len(centres))):
        reach, free = size, centres[:0]
        while len(free) < size - 1:
            reach = min(2 * reach, len(features))
            near = tree.query(features[centre], reach)[1]
            free = near[~taken[near]]
        taken[free[: size - 1]] = True
    return np.flatnonzero(taken)


def one_per_object(codes: np.ndarray, instances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One thing, one click: a random row for each pair of class and instance number (both (N,))."""
    order = rng.permutation(len(codes))
    objects = instances.astype(np.int64) * (int(codes.max(initial=0)) + 1) + codes
    return order[np.unique(objects[order], return_index=True)[1]]
