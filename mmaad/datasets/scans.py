"""Datasets over scans and a click file."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from mmaad.console import quiet, track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import class_indices, load_labels
from mmaad.datasets.pipeline import Pipeline, Sample, Steps
from mmaad.datasets.pool import around_labels, varied_pool
from mmaad.datasets.sampler import rng_for
from mmaad.datasets.scenes import Scene, file_scenes, read_clicks, read_scenes
from mmaad.datasets.transforms.sample import keep_rows
from mmaad.io.classes import ClassList, ClassTable, class_entries
from mmaad.io.files import PathLike, Paths, find_scans
from mmaad.ops.kdtree import KdTree
from mmaad.registry import DATASETS

Reading = dict[str, Any] | None  # `columns` and `keep`, as the verbs take them
_MOST_BYTES = 1_400_000_000  # of prepared points; beyond that, only those nearest to labels are held
_ORDINARY = 40_000  # points that stand for all in an estimate of quality


def _near_labels(sample: Sample, share: float) -> Sample:
    xyz, labelled = sample["points"][:, :3], sample["pts_semantic_mask"] != IGNORE_INDEX
    if share >= 1 or not labelled.any():
        return sample
    distance = KdTree(xyz[labelled]).nearest(xyz, 1)[0][:, 0]
    count = max(int(share * len(xyz)), min(int(labelled.sum()), 1000))
    return keep_rows(
        {**sample, "inverse": None, "segments": None}, np.sort(np.argsort(distance, kind="stable")[:count])
    )


class _TrainingSet(Dataset[Sample]):
    """Scenes that are prepared once and held in memory.

    Args:
        weights: each scene's share of `samples`.
        prepare: transforms that run once a scene, from `scan` to `points`.
        pipeline: transforms that run for each sample.
        repeats: samples an epoch from each scene.
        samples: instead of that, samples an epoch in all.
        views: for each share here, add a copy of each scene that is turned and thinned to it before `prepare`.
            That varies what augmentation cannot, the descriptors, and guards against a change of density.
    """

    def __init__(
        self,
        scenes: Sequence[Scene],
        weights: Sequence[int],
        prepare: Steps = (),
        pipeline: Steps = (),
        repeats: int = 1,
        samples: int | None = None,
        views: Sequence[float] = (),
    ) -> None:
        self.pipeline, self.repeats, self.samples = Pipeline(pipeline), repeats, samples
        self.chances = np.tile(weights, 1 + len(views)) / sum(weights) / (1 + len(views))
        self.scenes, prepared, rng = [], Pipeline(prepare), np.random.default_rng(0)
        total = sum(map(len, scenes))
        for share, (number, scene) in track(list(product([None, *views], enumerate(scenes))), "Preparing"):
            seen = scene if share is None else scene.view(share, rng)
            known = {"pts_semantic_mask": seen.labels, "pts_identity": number << 40 | seen.rows, "pts_kept": seen.kept}
            sample = prepared({**seen.sample(), **known, "cache": {}})
            if share is None:
                step = slice(None, None, max(1, total // _ORDINARY))
                sample["ordinary"] = sample["points"][step][~sample["pts_kept"][step]]
            self.scenes.append(
                _near_labels(sample, _MOST_BYTES / (total * (1 + sum(views)) * sample["points"][0].nbytes))
            )
            self.scenes[-1]["points"].setflags(write=False)

    def __len__(self) -> int:
        return self.samples or self.repeats * len(self.scenes)

    def __getitem__(self, index: int) -> Sample:
        rng = rng_for(index)
        scene = rng.choice(len(self.scenes), p=self.chances) if self.samples else index % len(self.scenes)
        return self.pipeline({**self.scenes[scene], "rng": rng, "inverse": None})


@DATASETS.register_module()
class ScanDataset(_TrainingSet):
    """The scans that have labels, drawn in proportion to them.

    Args:
        scans: files and folders.
        labels: the click file, whose rows are also the anchors. Without one, the scans' own class field is used.
        classes: as `--classes`; the default is every class that has a label.
        reading: `columns` and `keep`, as the verbs take them.
        **kwargs: `prepare`, `pipeline`, `views`, and `repeats` or `samples`.
    """

    def __init__(
        self,
        scans: Paths,
        labels: PathLike | None = None,
        classes: ClassList | None = None,
        reading: Reading = None,
        **kwargs: Any,
    ) -> None:
        files = find_scans(scans, **(reading or {}))
        with quiet():
            known = load_labels(files, Path(labels) if labels else None, classes)
        self.metainfo = {"classes": known.names, "codes": known.codes, "ignore_index": IGNORE_INDEX}
        scenes = read_scenes(around_labels(files, known), known, read_clicks(files, labels))
        super().__init__(scenes, [int(np.count_nonzero(scene.labels != IGNORE_INDEX)) for scene in scenes], **kwargs)


@DATASETS.register_module()
class UnlabelledScanDataset(_TrainingSet):
    """Scans without any label, for pretext tasks, drawn in proportion to their points."""

    def __init__(self, scans: Paths, reading: Reading = None, **kwargs: Any) -> None:
        self.metainfo: dict[str, Any] = {}
        scenes = read_scenes(varied_pool(find_scans(scans, **(reading or {}))))
        super().__init__(scenes, [len(scene) for scene in scenes], **kwargs)


@DATASETS.register_module()
class ScanTestDataset(Dataset[Sample]):
    """Whole scans, read one at a time. Their own classes are the truth, which only the metric sees.

    Args:
        classes: the model's classes, in its order. Points of any other class are not scored.
        anchors: a click file whose positions, never its answers, are LabelAttention's anchors.
        scans, prepare, pipeline: as in `ScanDataset`.
    """

    def __init__(
        self,
        scans: Paths,
        classes: ClassList,
        anchors: PathLike | None = None,
        reading: Reading = None,
        prepare: Steps = (),
        pipeline: Steps = (),
    ) -> None:
        self.files = find_scans(scans, **(reading or {}))
        table = ClassTable(self.files)
        self.codes = table.codes(class_entries(classes), invent=False)
        names = [table.name(code) for code in self.codes]
        self.metainfo = {"classes": names, "codes": self.codes, "ignore_index": IGNORE_INDEX}
        self.anchors, self.pipeline = read_clicks(self.files, anchors), Pipeline([*prepare, *pipeline])

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Sample:
        (scene,) = file_scenes(self.files[index], None, clicks=self.anchors)
        truth = {"pts_semantic_mask": class_indices(scene.file.read_classes()[scene.rows], self.codes)}
        truth["pts_semantic_mask"][scene.kept] = IGNORE_INDEX
        return self.pipeline({**scene.sample(), "eval_ann_info": truth})
