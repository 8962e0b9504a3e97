"""Make a fully labelled dataset a weakly supervised one."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath

import numpy as np
from scipy.spatial import cKDTree

from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.annotation import count_for_rate, draw_labels, one_per_object, scene_rng
from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import get_points
from mmaad.errors import InputError
from mmaad.io.clicks import SKIP, Click, ClickFile
from mmaad.io.files import PathLike
from mmaad.io.matching import fits
from mmaad.registry import TRANSFORMS


class ClickedRows:
    """A click file's points in scenes that some dataset loads. A scene goes by its file's name, less the suffix."""

    def __init__(self, path: PathLike) -> None:
        self.path, self._checked = Path(path), False
        self._clicks: dict[str, list[Click]] = defaultdict(list)
        for click in ClickFile.read(self.path).clicks():
            if not click.scan:
                raise InputError(f"{path}, row {click.row}: names no scan")
            self._clicks[PureWindowsPath(click.scan).stem.casefold()].append(click)

    def of(self, scene: Path, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows (M,) of `xyz` that are clicked, and whether each was skipped."""
        if not self._checked and not any(
            path.stem.casefold() in self._clicks for path in scene.parent.parent.glob("*/*")
        ):
            raise InputError(f"{self.path}: none of its clicks is on a scene of {scene.parent.parent}")
        self._checked, clicks = True, self._clicks.get(scene.stem.casefold(), [])
        rows = np.array([click.index if (click.index or len(xyz)) < len(xyz) else 0 for click in clicks], np.int64)
        if lost := [n for n, click in enumerate(clicks) if not fits(click, xyz[rows[n]])]:
            rows[lost] = cKDTree(xyz, balanced_tree=False).query([clicks[n].xyz for n in lost])[1]
        if missed := [clicks[n] for n in lost if not fits(clicks[n], xyz[rows[n]])]:
            raise InputError(f"{self.path}, row {missed[0].row}: no point of {scene} is at {missed[0].xyz}")
        return rows, np.array([click.answer == SKIP for click in clicks], bool)


@TRANSFORMS.register_module()
class HideLabels:
    """Set `pts_semantic_mask` to `ignore_index` on all but a few points, whose rows become the `anchors`.

    A scene's points are the same in every epoch and on every rank. Put it straight after loading (and after
    `PointSegClassMapping`), before anything samples or moves points. The first of these that is given decides:

    Args:
        labels: a click file, whose positions keep their true class. Its answers are not read, except for `skip`.
        per_object: one point for each object of `pts_instance_mask`.
        count: this many points a scene, among those that have a class.
        rate: this share of a scene's raw points, and at least one.
        mask: the name of a published mask; `tools/prepare.py` lists those that it found.
        clusters: gather the `count` or `rate` in G clusters.
        seed: of the draw, with the scene's name.
    """

    def __init__(
        self,
        labels: PathLike | None = None,
        per_object: bool = False,
        count: int | None = None,
        rate: float | None = None,
        mask: str | None = None,
        clusters: int | None = None,
        seed: int = 0,
        ignore_index: int = IGNORE_INDEX,
    ) -> None:
        if not (labels or per_object or count is not None or rate or mask):
            raise InputError("no labels to train on: set data.labels to a click file, or else data.rate or data.mask")
        if not 0 < (rate or 1) <= 1 or min(count or 0, clusters or 0) < 0:
            raise ValueError("rate must be a fraction above 0 and up to 1, and count and clusters not negative")
        if clusters and (labels or per_object or not (count or rate)):
            raise ValueError("clusters goes with rate or count")
        self.clicks = ClickedRows(labels) if labels else None
        self.per_object, self.count, self.rate, self.mask = per_object, count, rate, mask
        self.clusters, self.seed, self.ignore_index = clusters, seed, ignore_index
        self._chosen: dict[str, tuple[np.ndarray, np.ndarray, int]] = {}

    def _draw(self, results: Sample, path: Path, xyz: np.ndarray) -> np.ndarray:
        truth, rng = np.asarray(results["pts_semantic_mask"]), scene_rng(self.seed, path.stem)
        known = np.flatnonzero(truth != self.ignore_index)
        if self.per_object:
            if (instances := results.get("pts_instance_mask")) is None:
                raise InputError(f"{path}: has no instances, which per_object needs")
            return known[one_per_object(truth[known], instances[known], rng)]
        if self.count is not None or self.rate:
            count = min(len(known), count_for_rate(self.rate or 0, len(truth)) if self.count is None else self.count)
            return known[draw_labels(xyz[known] if self.clusters else known, count, rng, self.clusters)]
        if self.mask not in (masks := results.get("published_masks", {})):
            raise InputError(
                f"{path}: has no published mask {self.mask} (it has: {', '.join(masks) or 'none'}). Prepare the "
                "dataset with the masks, or draw labels instead, as in --cfg-options data.rate=0.0001"
            )
        return np.flatnonzero(masks[self.mask])

    def __call__(self, results: Sample) -> Sample:
        path, truth = results["lidar_path"], np.asarray(results["pts_semantic_mask"])
        if path not in self._chosen:
            xyz = results["scan"].xyz if "scan" in results else get_points(results)[:, :3]
            if self.clicks:
                anchors, skipped = self.clicks.of(Path(path), xyz)
                self._chosen[path] = anchors, anchors[~skipped], len(truth)
            else:
                rows = self._draw(results, Path(path), xyz).astype(np.int32)
                self._chosen[path] = rows, rows, len(truth)
        results["anchors"], rows, count = self._chosen[path]
        if count != len(truth):
            raise InputError(f"{path}: comes with other points each time; put HideLabels before any sampling")
        results["pts_semantic_mask"] = np.full_like(truth, self.ignore_index)
        results["pts_semantic_mask"][rows] = truth[rows]
        return results
