"""Scans in memory with what is known of their points: the input of training and of recommendation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmaad.console import quiet, track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import Labels
from mmaad.datasets.pipeline import Sample
from mmaad.errors import InputError
from mmaad.io.clicks import SKIP, ClickFile
from mmaad.io.files import PathLike, ScanFile
from mmaad.io.matching import Matches, match_clicks
from mmaad.io.scan import MAX_POINTS, Scan


@dataclass(frozen=True)
class Scene:
    """A scan's points that have coordinates. It holds no class but those of `labels`."""

    file: ScanFile
    scan: Scan
    rows: np.ndarray  # (N,) each point's row in the file
    labels: np.ndarray  # (N,) class indices, or IGNORE_INDEX
    clicked: np.ndarray  # (N,) whether the click file has the point, answered or not
    skipped: np.ndarray  # (N,) whether its answer there is `skip`

    def __len__(self) -> int:
        return len(self.rows)

    def sample(self) -> Sample:
        """The input of a pipeline."""
        return {"scan": self.scan, "lidar_path": str(self.file.path), "anchors": np.flatnonzero(self.clicked)}

    def view(self, share: float, rng: np.random.Generator) -> "Scene":
        """The scene turned about z, with only its clicks and a random `share` of its other points."""
        kept = np.flatnonzero(self.clicked | (rng.random(len(self)) < share) | (np.arange(len(self)) == 0))
        scan, turn = self.scan.take(kept), np.exp(2j * np.pi * rng.random())
        xy = (scan.xyz[:, 0] + 1j * scan.xyz[:, 1]) * turn
        turned = replace(scan, xyz=np.column_stack([xy.real, xy.imag, scan.xyz[:, 2]]))
        return Scene(self.file, turned, self.rows[kept], self.labels[kept], self.clicked[kept], self.skipped[kept])


def read_clicks(files: Sequence[ScanFile], clicks: PathLike | None) -> Matches:
    """The points of a click file, answered or not."""
    with quiet():
        return {} if clicks is None else match_clicks(ClickFile.read(Path(clicks)).clicks(), files, Path(clicks))


def read_scene(file: ScanFile, labels: Labels | None = None, clicks: Matches | None = None) -> Scene:
    scan, rows = file.read().finite()
    if not len(scan):
        raise InputError(f"{file.path}: has no point with finite coordinates")
    mask = labels.mask(file)[rows] if labels else np.full(len(rows), IGNORE_INDEX, np.uint8)
    matched = (clicks or {}).get(file.name, [])
    skipped = np.isin(rows, [row for click, row in matched if click.answer == SKIP])
    return Scene(file, scan, rows, mask, np.isin(rows, [row for _, row in matched]), skipped)


def check_size(files: Sequence[ScanFile]) -> None:
    if (total := sum(file.header.count for file in files)) > MAX_POINTS:
        raise InputError(f"the scans have {total:,} points in all, above the limit of {MAX_POINTS:,}; pass fewer")


def read_scenes(files: Sequence[ScanFile], labels: Labels | None = None, clicks: Matches | None = None) -> list[Scene]:
    check_size(files)
    return [read_scene(file, labels, clicks) for file in track(files, "Reading")]
