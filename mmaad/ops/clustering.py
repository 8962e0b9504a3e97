"""k-means whose centres are real, distinct points."""

import warnings

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning

_FULL_WORK = 2e11  # points x clusters x features x iterations: some seconds on one core


def cluster_representatives(
    features: np.ndarray, count: int, iterations: int, seed: int, spread: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Cluster `features` (N, F), starting from random points, or from k-means++ seeds if `spread`.

    Large jobs use mini-batches and random seeds.

    Returns:
        min(count, N) distinct rows, each the member nearest to its cluster's centre; and those centres.
        An empty cluster is replaced by the point that is farthest from its own centre.
    """
    if count >= len(features) or count == 0:
        return np.arange(min(count, len(features))), features[:count]
    options = {"n_init": 1, "random_state": seed}
    if features.size * count * iterations <= _FULL_WORK:
        model = KMeans(count, init="k-means++" if spread else "random", max_iter=iterations, **options)
    else:
        model = MiniBatchKMeans(
            count, init="random", max_iter=3, batch_size=max(4096, count), reassignment_ratio=0, **options
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than clusters
        cluster = model.fit(features).labels_
    order = np.argsort(np.square(features - model.cluster_centers_[cluster]).sum(1), kind="stable")
    nearest = order[np.unique(cluster[order], return_index=True)[1]]
    spare = order[~np.isin(order, nearest)][::-1][: count - len(nearest)]
    return np.r_[nearest, spare], np.r_[model.cluster_centers_[cluster[nearest]], features[spare]]
