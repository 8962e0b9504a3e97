"""k-means whose centres are real, distinct points."""

import warnings

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning

_FULL_WORK = 2e11  # points x clusters x features x iterations: some seconds on one core
_SAMPLE = 40  # points a cluster


def _k_means(features: np.ndarray, count: int, iterations: int, seed: int, spread: bool) -> KMeans | MiniBatchKMeans:
    options = {"n_init": 1, "random_state": seed}
    if len(features) > max(10_000, 2 * _SAMPLE * count):
        sample = features[np.random.default_rng(seed).choice(len(features), _SAMPLE * count, replace=False)]
        start = _k_means(sample, count, iterations, seed, spread).cluster_centers_
        return KMeans(count, init=start, max_iter=2, **options).fit(features)
    if features.size * count * iterations <= _FULL_WORK:
        return KMeans(count, init="k-means++" if spread else "random", max_iter=iterations, **options).fit(features)
    batches = {"batch_size": max(4096, count), "reassignment_ratio": 0}
    return MiniBatchKMeans(count, init="random", max_iter=3, **batches, **options).fit(features)


def cluster_representatives(
    features: np.ndarray, count: int, iterations: int, seed: int, spread: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Cluster `features` (N, F), starting from random points, or from k-means++ seeds if `spread`.

    Many points are clustered by a sample, and then by two passes over all. Many clusters get mini-batches.

    Returns:
        min(count, N) distinct rows, each the member nearest to its cluster's centre; and those centres.
        An empty cluster is replaced by the point that is farthest from its own centre.
    """
    if count >= len(features) or count == 0:
        return np.arange(min(count, len(features))), features[:count]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than clusters
        model = _k_means(features, count, iterations, seed, spread)
    cluster = model.labels_
    order = np.argsort(np.square(features - model.cluster_centers_[cluster]).sum(1), kind="stable")
    nearest = order[np.unique(cluster[order], return_index=True)[1]]
    spare = order[~np.isin(order, nearest)][::-1][: count - len(nearest)]
    return np.r_[nearest, spare], np.r_[model.cluster_centers_[cluster[nearest]], features[spare]]
