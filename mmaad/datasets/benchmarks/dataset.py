"""Datasets over a benchmark's cache."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from mmaad.console import track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.benchmarks import benchmark_named
from mmaad.datasets.benchmarks.base import MASK, read_names
from mmaad.datasets.benchmarks.cache import cached_scenes
from mmaad.datasets.labels import class_indices
from mmaad.datasets.pipeline import Pipeline, Sample, Steps
from mmaad.datasets.sampler import rng_for
from mmaad.datasets.transforms.hiding import ClickedRows
from mmaad.errors import InputError
from mmaad.io.columns import RGB, XYZ
from mmaad.io.files import PathLike
from mmaad.io.scan import Scan
from mmaad.registry import DATASETS


class _Cached(Dataset[Sample]):
    def __init__(self, benchmark: str, root: PathLike, splits: Sequence[str]) -> None:
        known = benchmark_named(benchmark)
        self.paths = cached_scenes(known, Path(root), [splits] if isinstance(splits, str) else splits)
        self.metainfo: dict[str, Any] = {"classes": list(known.classes), "codes": known.codes}
        self.metainfo.update(ignore_index=IGNORE_INDEX, benchmark=benchmark)

    def _read(self, number: int) -> tuple[Sample, Sample]:
        """The scan; and apart from it the truth, which is all "ignore" in a test split."""
        rows = np.load(self.paths[number], "r")
        names = rows.dtype.names
        channels = (
            {"rgb": np.column_stack([rows[c] for c in RGB])} if "red" in names else {"intensity": rows["intensity"]}
        )
        scan = Scan(np.stack([rows[axis] for axis in XYZ], 1, dtype=np.float64), channels)
        codes = rows["classification"] if "classification" in names else np.zeros(len(rows), np.uint16)
        truth: Sample = {"pts_semantic_mask": class_indices(codes, self.metainfo["codes"])}
        truth["pts_instance_mask"] = rows["instance"] if "instance" in names else None
        truth["published_masks"] = {name.removeprefix(MASK): rows[name] for name in names if name.startswith(MASK)}
        return {"scan": scan, "lidar_path": str(self.paths[number])}, truth


@DATASETS.register_module()
class BenchmarkDataset(_Cached):
    """Training scenes from the cache of `tools/prepare.py`.

    Args:
        benchmark: "s3dis", "scannet" or "semantickitti".
        root, splits: the cache, and its folders to use.
        annotation: transforms that run first, such as `HideLabels`. With none, every label is seen.
        prepare: transforms that run once a scene, from `scan` to `points`.
        pipeline: transforms that run for each sample.
        repeats: samples an epoch from each scene.
        scene_list: a text file that names the only scenes to use, such as ScanNet's limited scenes.
        hold_gb: each loader process keeps prepared scenes up to this. None prepares and keeps all at the start.
    """

    def __init__(
        self,
        benchmark: str,
        root: PathLike,
        splits: Sequence[str],
        annotation: Steps,
        prepare: Steps = (),
        pipeline: Steps = (),
        repeats: int = 1,
        scene_list: PathLike | None = None,
        hold_gb: float | None = 2,
    ) -> None:
        super().__init__(benchmark, root, splits)
        if scene_list:
            wanted = set(read_names(Path(scene_list)))
            if missing := sorted(wanted - {path.stem for path in self.paths}):
                raise InputError(f"{scene_list}: names {missing[0]}, which is not among the training scenes")
            self.paths = [path for path in self.paths if path.stem in wanted]
        self.annotation, self.prepare, self.pipeline = Pipeline(annotation), Pipeline(prepare), Pipeline(pipeline)
        self.repeats, self._room = repeats, 1e9 * (hold_gb or 0)
        self._held: dict[int, Sample] = {}
        self._scene(0)  # a wrong setting shows now, and not in a worker
        if hold_gb is None:
            _ = self.scenes

    def _scene(self, number: int) -> Sample:
        if number in self._held:
            return self._held[number]
        sample, truth = self._read(number)
        sample = self.annotation({**sample, **truth})
        scene = self.prepare({k: v for k, v in sample.items() if k not in ("pts_instance_mask", "published_masks")})
        scene["cache"] = {}
        if (size := 2 * scene["points"].nbytes) <= self._room:  # LaDS keeps as much again
            self._held[number], self._room = scene, self._room - size
        return scene

    @cached_property
    def scenes(self) -> list[Sample]:
        """Every prepared scene. They stay in memory, so that a hook can add pseudo-labels to them."""
        self._room = np.inf
        return [self._scene(number) for number in track(range(len(self.paths)), "Preparing")]

    def __len__(self) -> int:
        return self.repeats * len(self.paths)

    def __getitem__(self, index: int) -> Sample:
        return self.pipeline({**self._scene(index % len(self.paths)), "rng": rng_for(index), "inverse": None})


@DATASETS.register_module()
class BenchmarkTestDataset(_Cached):
    """Whole scenes, whose true classes only the metric sees.

    Args:
        anchors: a click file whose positions, never its answers, are LabelAttention's anchors.
        benchmark, root, splits, prepare, pipeline: as in `BenchmarkDataset`.
    """

    def __init__(
        self,
        benchmark: str,
        root: PathLike,
        splits: Sequence[str],
        anchors: PathLike | None = None,
        prepare: Steps = (),
        pipeline: Steps = (),
    ) -> None:
        super().__init__(benchmark, root, splits)
        self.anchors, self.pipeline = ClickedRows(anchors) if anchors else None, Pipeline([*prepare, *pipeline])

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Sample:
        sample, truth = self._read(index)
        sample["anchors"] = self.anchors.of(self.paths[index], sample["scan"].xyz)[0] if self.anchors else ()
        return self.pipeline({**sample, "eval_ann_info": {"pts_semantic_mask": truth["pts_semantic_mask"]}})
