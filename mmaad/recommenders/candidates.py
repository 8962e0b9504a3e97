"""The points that a round chooses from, with their descriptors. They are cached between rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmaad.console import track
from mmaad.datasets.annotation import share_out
from mmaad.datasets.pipeline import Pipeline
from mmaad.datasets.scenes import Scene
from mmaad.io.cache import cache_path, read_cached, write_cached
from mmaad.ops.kdtree import KdTree
from mmaad.ops.voxels import group_voxels

_LONE = 20  # voxels: a point whose second neighbour is farther is a stray. A sparse wire must pass.
_TOUCHING = 2  # voxels


@dataclass(frozen=True)
class Candidates:
    """A sample of all scenes' points, and every point of the click file."""

    rows: np.ndarray  # (P,) counted on from scene to scene
    features: np.ndarray  # (P, F)
    judgeable: np.ndarray  # (P,) whether a person could tell its class
    weight: np.ndarray  # (P,) how many of the scans' points it stands for, relative to a uniform sample
    key_columns: np.ndarray


def _describe(scene: Scene, prepare: Pipeline, voxel_size: float, count: int) -> dict[str, np.ndarray]:
    sample = prepare(scene.sample())
    points, inverse, segment = sample["points"], sample["inverse"], sample["segments"]
    # Thin, isolated things are few among the points, so part of the sample goes by cells, not points.
    cell = group_voxels(points, 6 * voxel_size).member_of
    sparse = 1 / np.bincount(cell)[cell]
    chance = 0.7 / len(points) + 0.3 * sparse / sparse.sum()
    chance[inverse[scene.kept]] = 1e-30
    drawn = np.argsort(np.random.default_rng(0).exponential(size=len(points)) / chance)[:count]
    sampled = np.isin(inverse, drawn) & ~scene.kept
    rows = np.flatnonzero(sampled | scene.clicked)
    at = inverse[rows]
    distance, near = KdTree(points[:, :3]).nearest(points[at, :3], 7)
    across = (segment[near] != segment[at, None]) & (distance < _TOUCHING * voxel_size)
    judgeable = (distance[:, 2] < _LONE * voxel_size) & (across.sum(1) < 3)
    return {
        "rows": rows,
        "sampled": sampled[rows],
        "features": points[at, 3:],
        "judgeable": judgeable,
        "weight": 1 / (len(points) * chance[at]),
        "key_columns": np.array(sample["key_columns"]),
    }


def gather_candidates(
    scenes: Sequence[Scene], prepare: list[dict[str, Any]], voxel_size: float, count: int
) -> Candidates:
    """About `count` candidates. `prepare` must make descriptors."""
    parts, start, pipeline = [], 0, Pipeline(prepare)
    for scene, share in track(list(zip(scenes, share_out(count, [len(scene) for scene in scenes]))), "Describing"):
        scan = scene.scan
        path = cache_path(
            repr((prepare, share, scan.units, scan.whole is None or scene.file.stamp)),
            scan.xyz,
            scene.kept,
            *scan.channels.values(),
        )
        entry = read_cached(path)
        if entry is None or not np.isin(np.flatnonzero(scene.clicked), entry["rows"]).all():
            write_cached(path, entry := _describe(scene, pipeline, voxel_size, max(share, 1)))
        kept = entry["sampled"] | scene.clicked[entry["rows"]]
        parts.append(
            (start + entry["rows"][kept], *(entry[name][kept] for name in ("features", "judgeable", "weight")))
        )
        start, key_columns = start + len(scene), entry["key_columns"]
    rows, features, judgeable, weight = map(np.concatenate, zip(*parts))
    return Candidates(rows, features, judgeable, weight, key_columns)
