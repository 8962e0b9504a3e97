"""A dataset over scans and a click file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from mmaad.console import quiet, track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import class_indices, load_labels
from mmaad.datasets.pipeline import Pipeline, Sample
from mmaad.datasets.sampler import Draw
from mmaad.errors import InputError
from mmaad.io.classes import ClassList, ClassTable, class_entries
from mmaad.io.files import PathLike, Paths, ScanFile, find_scans
from mmaad.io.scan import MAX_POINTS, Scan
from mmaad.registry import DATASETS


def read_finite(file: ScanFile) -> tuple[Scan, np.ndarray]:
    """A scan's points that have coordinates, and their rows in the file."""
    scan, rows = file.read().finite()
    if not len(scan):
        raise InputError(f"{file.path}: has no point with finite coordinates")
    return scan, rows


def check_size(files: Sequence[ScanFile]) -> None:
    if (total := sum(file.header.count for file in files)) > MAX_POINTS:
        raise InputError(f"the scans to train on have {total:,} points, above the limit of {MAX_POINTS:,}; pass fewer")


@DATASETS.register_module()
class ScanDataset(Dataset[Sample]):
    """Training samples from the scans that have labels, which are prepared once and held in memory.

    Args:
        scans: files and folders.
        labels: the click file. Without one, the scans' own class field is used.
        classes: as `--classes`; the default is every class that has a label.
        prepare: transforms that run once a scan, from `scan` to `points`.
        pipeline: transforms that run for each sample.
        repeats: samples an epoch from each scan.
        samples: instead of that, samples an epoch in all, from scans drawn in proportion to their labels.
    """

    def __init__(
        self,
        scans: Paths,
        labels: PathLike | None = None,
        classes: ClassList | None = None,
        prepare: Sequence[dict[str, Any]] = (),
        pipeline: Sequence[dict[str, Any]] = (),
        repeats: int = 1,
        samples: int | None = None,
    ) -> None:
        files = find_scans(scans)
        with quiet():
            known = load_labels(files, Path(labels) if labels else None, classes)
        files = [file for file in files if file.name in known.answers]
        check_size(files)
        self.metainfo = {"classes": known.names, "codes": known.codes, "ignore_index": IGNORE_INDEX}
        self.pipeline, self.repeats, self.samples = Pipeline(pipeline), repeats, samples
        self.scenes, prepared = [], Pipeline(prepare)
        for file in track(files, "Preparing"):
            scan, rows = read_finite(file)
            scene = prepared({"scan": scan, "pts_semantic_mask": known.mask(file)[rows]})
            scene["points"].setflags(write=False)
            self.scenes.append({**scene, "lidar_path": str(file.path), "cache": {}})
        counts = np.array([len(known.answers[file.name][0]) for file in files])
        self._chances = counts / counts.sum()

    def __len__(self) -> int:
        return self.samples or self.repeats * len(self.scenes)

    def __getitem__(self, index: int) -> Sample:
        rng = np.random.default_rng(index.seed if isinstance(index, Draw) else np.random.randint(1 << 31))
        scene = rng.choice(len(self.scenes), p=self._chances) if self.samples else index % len(self.scenes)
        return self.pipeline({**self.scenes[scene], "rng": rng})


@DATASETS.register_module()
class ScanTestDataset(Dataset[Sample]):
    """Whole scans, read one at a time. Their own classes are the truth, which only the metric sees.

    Args:
        classes: the model's classes, in its order. Points of any other class are not scored.
        scans, prepare, pipeline: as in `ScanDataset`.
    """

    def __init__(
        self,
        scans: Paths,
        classes: ClassList,
        prepare: Sequence[dict[str, Any]] = (),
        pipeline: Sequence[dict[str, Any]] = (),
    ) -> None:
        self.files = find_scans(scans)
        table = ClassTable(self.files)
        self.codes = table.codes(class_entries(classes), invent=False)
        names = [table.name(code) for code in self.codes]
        self.metainfo = {"classes": names, "codes": self.codes, "ignore_index": IGNORE_INDEX}
        self.pipeline = Pipeline([*prepare, *pipeline])

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Sample:
        file = self.files[index]
        scan, rows = read_finite(file)
        truth = {"pts_semantic_mask": class_indices(file.read_classes()[rows], self.codes)}
        return self.pipeline({"scan": scan, "lidar_path": str(file.path), "eval_ann_info": truth})
