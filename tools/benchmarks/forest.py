"""The baseline: a random forest on classic descriptors, with clicks asked in rounds by its own uncertainty.

It shares no descriptor with mmaad, and is spared clicks on classes that are not scored.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestClassifier
from tasks import ROUND, Task

from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import class_indices
from mmaad.evaluation.confusion import Confusion
from mmaad.io.files import find_scans
from mmaad.io.scan import Scan
from mmaad.ops.groups import group_means
from mmaad.ops.voxels import group_voxels


def _coarsened(xyz: np.ndarray, values: np.ndarray, size: float, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean `values` (V, k, C) of each voxel's k nearest voxels, and each point's voxel."""
    voxels = group_voxels(xyz, size)
    centres, means = (group_means(voxels.member_of, part, len(voxels)) for part in (xyz, values))
    return means[cKDTree(centres).query(centres, k)[1]], voxels.member_of


def _describe(scan: Scan, size: float) -> np.ndarray:
    xyz, columns = scan.local(), []
    for name in filter(scan.varies, scan.channels):
        values = scan.channels[name]
        columns.append(rankdata(values) / len(values) if name == "intensity" else values)
    for scale in range(4):
        patches, voxel_of = _coarsened(xyz, xyz, size * 2**scale, 16)
        offsets = (patches - patches.mean(1, keepdims=True)).astype(float)
        spread, axes = np.linalg.eigh(np.einsum("vki,vkj->vij", offsets, offsets))
        spread = spread + 1e-8
        shape = np.column_stack([np.diff(spread, prepend=0) / spread[:, 2:], spread[:, 0], abs(axes[:, 2, 0])])
        span = np.column_stack([patches[..., 2].min(1), patches[..., 2].max(1)])
        columns += [shape[voxel_of], xyz[:, 2:] - span[voxel_of]]
    local = np.column_stack(columns[:-4])
    for width in (4, 10):
        patches, voxel_of = _coarsened(xyz, local, size * width, 8)
        columns.append(patches.mean(1)[voxel_of])
    x, y = ((xyz[:, :2] - xyz[:, :2].min(0)) // (2 * size)).astype(int).T
    lowest = np.full((x.max() + 1, y.max() + 1), 1e6)
    np.minimum.at(lowest, (x, y), xyz[:, 2])
    for window in (3, 9, 21, 51):
        columns += [xyz[:, 2] - smooth(lowest, window)[x, y] for smooth in (ndimage.grey_erosion, ndimage.grey_opening)]
    return np.column_stack(columns).astype(np.float32)


def _scored_points(paths: list[Path], task: Task) -> tuple[np.ndarray, np.ndarray]:
    files = find_scans(paths)
    truth = class_indices(np.concatenate([file.read_classes() for file in files]), task.classes)
    features = np.concatenate([_describe(file.read(), task.scale) for file in files])
    return features[truth != IGNORE_INDEX], truth[truth != IGNORE_INDEX]


def forest_scores(task: Task, budgets: Sequence[int], seeds: int) -> Iterator[tuple[int, float]]:
    """Each budget with its mIoU, for each seed."""
    features, truth = _scored_points(task.train, task)
    test, test_truth = (features, truth) if task.test == task.train else _scored_points(task.test, task)
    for seed in range(seeds):
        rng, model = np.random.default_rng(seed), RandomForestClassifier(class_weight="balanced", random_state=seed)
        asked = rng.choice(len(truth), ROUND, replace=False)
        while len(asked) <= max(budgets):
            model.fit(features[asked], truth[asked])
            if len(asked) in budgets:
                confusion = Confusion(len(task.classes))
                confusion.add(test_truth, model.predict(test))
                yield len(asked), confusion.scores([str(code) for code in task.classes]).miou
            pool = np.setdiff1d(rng.choice(len(truth), 10_000), asked)
            votes = model.predict_proba(features[pool])
            doubt, guess = np.exp(-10 * np.diff(np.sort(votes))[:, -1]), votes.argmax(1)
            doubt *= np.bincount(guess, doubt)[guess] ** -0.5
            asked = np.r_[asked, rng.choice(pool, ROUND, replace=False, p=doubt / doubt.sum())]
