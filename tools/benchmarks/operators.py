"""The speed benchmark's rows for single operators. The peers need fpsample and pykdtree."""

import numpy as np
import torch
from scipy.spatial import cKDTree
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min
from timing import Input, race, versus

from mmaad.datasets.transforms import LaDS
from mmaad.models import InductiveBiasLearner
from mmaad.ops.clustering import cluster_representatives
from mmaad.ops.pyramid import Geometry, build_pyramid
from mmaad.ops.tiles import split_evenly


def pyramid(given: Input) -> str:
    import fpsample
    from pykdtree.kdtree import KDTree

    xyz, geometry = given.crop()[:, :3].contiguous(), Geometry(0.1, [4] * 4, 32, [True] * 4)

    def peer(kind: type, **options: int) -> None:
        fine = xyz.numpy()
        in_fine = kind(fine)
        for level in range(4):
            height = max(1, min(7 if len(fine) < 100_000 else 9, int(np.log2(len(fine))) - 2))
            coarse = fine[fpsample.bucket_fps_kdline_sampling(fine, len(fine) // 4, h=height, start_idx=0)]
            in_coarse = kind(coarse)
            in_fine.query(coarse, 32, distance_upper_bound=0.1 * 2**level, **options)
            in_coarse.query(coarse, 32, distance_upper_bound=0.2 * 2**level, **options)
            in_coarse.query(fine, 3, **options)
            fine, in_fine = coarse, in_coarse

    ours, *theirs = race(
        lambda: build_pyramid(xyz, [len(xyz)], geometry),
        lambda: peer(cKDTree, workers=-1),
        lambda: peer(KDTree),
        budget=2,
    )
    return versus(ours, min(theirs))


def lads(given: Input) -> str:
    points, rng = given.cloud(1_000_000)[: int(1_000_000 * given.scale)], np.random.default_rng(0)
    labels = np.where(rng.random(len(points)) < 1e-4, 0, 255)
    sample, transform = {"points": points, "pts_semantic_mask": labels, "rng": rng, "cache": {}}, LaDS()

    def peer() -> None:
        keys = np.floor((points[:, :3] - points[:, :3].min(0)) / 0.04).astype(np.int64) @ [1 << 41, 1 << 21, 2]
        order = np.argsort(keys + (labels == 255))  # a voxel's labelled points come first
        _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        rows = order[starts + np.where(labels[order[starts]] == 255, rng.integers(counts), 0)]
        distances = np.square(points[rows, :3] - points[rng.choice(rows), :3]).sum(1)
        points[rng.permutation(rows[np.argpartition(distances, min(24_000, len(rows) - 1))[:24_000]])]

    return versus(*race(lambda: transform(dict(sample)), peer, budget=2))


@torch.no_grad()
def clustering(given: Input) -> str:
    """Eight scenes of 30,000 voxels, with 30 picks each, on untrained features. The inertia is the first tier's."""
    network = InductiveBiasLearner({"type": "PointNet2"}, {"type": "UpsamplingHead"})
    crop = given.crop(240_000)
    scenes = [crop[rows] for rows in split_evenly(crop.numpy(), -(-len(crop) // 8))]
    spaces = [torch.cat([scene[:, :3], *network.describe([scene])], 1).numpy() for scene in scenes]
    centres = {}

    def ours() -> None:
        first = [cluster_representatives(space, 120, 100, 0)[1] for space in spaces]
        centres["ours"] = [*first, cluster_representatives(np.concatenate(first)[:, 3:], 240, 50, 0, spread=True)[1]]

    def theirs() -> None:
        first = [KMeans(120, n_init=1, max_iter=100, random_state=0).fit(space).cluster_centers_ for space in spaces]
        second = KMeans(240, n_init=1, max_iter=50, random_state=0).fit(np.concatenate(first)[:, 3:])
        centres["theirs"] = [*first, second.cluster_centers_]

    seconds = race(ours, theirs, budget=0, warm_up=False)
    inertia = [
        sum(np.square(pairwise_distances_argmin_min(space, means)[1]).sum() for space, means in zip(spaces, found))
        for found in centres.values()
    ]
    return f"{versus(*seconds)}, inertia {inertia[0] / inertia[1] - 1:+.1%}"
