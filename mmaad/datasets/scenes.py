"""Scans in memory with what is known of their points: the input of training and of recommendation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmaad.console import quiet, track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import Labels
from mmaad.datasets.pipeline import Sample
from mmaad.errors import InputError
from mmaad.io.clicks import ClickFile
from mmaad.io.files import PathLike, ScanFile
from mmaad.io.matching import match_clicks
from mmaad.io.scan import MAX_POINTS, Scan

Rows = dict[str, list[int]]  # for each scan's name, some of its rows


@dataclass(frozen=True)
class Scene:
    """A scan's points that have coordinates. It holds no class but those of `labels`."""

    file: ScanFile
    scan: Scan
    rows: np.ndarray  # (N,) each point's row in the file
    labels: np.ndarray  # (N,) class indices, or IGNORE_INDEX
    clicked: np.ndarray  # (N,) whether the click file has the point, answered or not

    def __len__(self) -> int:
        return len(self.rows)

    def sample(self) -> Sample:
        """The input of a pipeline."""
        return {"scan": self.scan, "lidar_path": str(self.file.path), "anchors": np.flatnonzero(self.clicked)}


def clicked_rows(files: Sequence[ScanFile], clicks: PathLike | None) -> Rows:
    """The points of a click file, answered or not."""
    if clicks is None:
        return {}
    with quiet():
        matches = match_clicks(ClickFile.read(Path(clicks)).clicks(), files, Path(clicks))
    return {name: [row for _, row in matched] for name, matched in matches.items()}


def read_scene(file: ScanFile, labels: Labels | None = None, clicked: Rows | None = None) -> Scene:
    scan, rows = file.read().finite()
    if not len(scan):
        raise InputError(f"{file.path}: has no point with finite coordinates")
    mask = labels.mask(file)[rows] if labels else np.full(len(rows), IGNORE_INDEX, np.uint8)
    return Scene(file, scan, rows, mask, np.isin(rows, (clicked or {}).get(file.name, [])))


def check_size(files: Sequence[ScanFile]) -> None:
    if (total := sum(file.header.count for file in files)) > MAX_POINTS:
        raise InputError(f"the scans have {total:,} points in all, above the limit of {MAX_POINTS:,}; pass fewer")


def read_scenes(files: Sequence[ScanFile], labels: Labels | None = None, clicked: Rows | None = None) -> list[Scene]:
    check_size(files)
    return [read_scene(file, labels, clicked) for file in track(files, "Reading")]
