"""Scans in memory with what is known of their points: the input of training and of recommendation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mmaad.console import quiet, track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import Labels
from mmaad.datasets.pipeline import Sample
from mmaad.datasets.pool import Plan
from mmaad.datasets.tiling import check_usable, cut, outline_of
from mmaad.io.clicks import SKIP, ClickFile
from mmaad.io.files import PathLike, ScanFile
from mmaad.io.matching import Matches, match_clicks
from mmaad.io.scan import Scan

_DENSEST = 400_000  # points in a block; one with more is thinned


@dataclass(frozen=True)
class Scene:
    """A scan's points that have coordinates, or a block of them. It holds no class but those of `labels`."""

    file: ScanFile
    scan: Scan
    rows: np.ndarray  # (N,) each point's row in the file
    labels: np.ndarray  # (N,) class indices, or IGNORE_INDEX
    clicked: np.ndarray  # (N,) whether the click file has the point, answered or not
    skipped: np.ndarray  # (N,) whether its answer there is `skip`
    kept: np.ndarray  # (N,) whether `--keep` leaves it alone

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def free(self) -> np.ndarray:
        """Whether each point may still be asked about."""
        return ~(self.clicked | self.kept)

    def sample(self) -> Sample:
        """The input of a pipeline."""
        return {"scan": self.scan, "lidar_path": str(self.file.path), "anchors": np.flatnonzero(self.clicked)}

    def view(self, share: float, rng: np.random.Generator) -> "Scene":
        """The scene turned about z, with only its clicks and a random `share` of its other points."""
        at = np.flatnonzero(self.clicked | (rng.random(len(self)) < share) | (np.arange(len(self)) == 0))
        scan, turn = self.scan.take(at), np.exp(2j * np.pi * rng.random())

        def turned(part: Scan) -> Scan:
            xy = (part.xyz[:, 0] + 1j * part.xyz[:, 1]) * turn
            whole = None if part.whole is None else turned(part.whole)
            return replace(part, xyz=np.column_stack([xy.real, xy.imag, part.xyz[:, 2]]), whole=whole)

        return Scene(
            self.file, turned(scan), *(a[at] for a in (self.rows, self.labels, self.clicked, self.skipped, self.kept))
        )


def read_clicks(files: Sequence[ScanFile], clicks: PathLike | None) -> Matches:
    """The points of a click file, answered or not."""
    with quiet():
        return {} if clicks is None else match_clicks(ClickFile.read(Path(clicks)).clicks(), files, Path(clicks))


def file_scenes(
    file: ScanFile, boxes: Sequence[np.ndarray] | None, labels: Labels | None = None, clicks: Matches | None = None
) -> Iterator[Scene]:
    """A scene for each of a file's `boxes`, or one for all of it."""
    matched = (clicks or {}).get(file.name, [])
    clicked, skipped = [row for _, row in matched], [row for click, row in matched if click.answer == SKIP]
    mask, kept = labels.mask(file) if labels else None, file.kept()
    if boxes is None:
        parts = [file.read().finite()]
        check_usable(parts[0][0], file.path)
    else:
        few: Any = labels.answers[file.name][0][:_DENSEST] if labels and file.name in labels.answers else []
        tiles = cut(
            file.scan_chunks(), outline_of(file), boxes, _DENSEST, needed=np.r_[clicked, few].astype(int), spill=False
        )
        parts = [(tile.scan, tile.rows) for tile in tiles]
    for scan, rows in parts:
        known = np.full(len(rows), IGNORE_INDEX, np.uint8) if mask is None else mask[rows]
        yield Scene(file, scan, rows, known, np.isin(rows, clicked), np.isin(rows, skipped), kept[rows])


def read_scenes(plan: Plan, labels: Labels | None = None, clicks: Matches | None = None) -> list[Scene]:
    return [scene for file in track(list(plan), "Reading") for scene in file_scenes(file, plan[file], labels, clicks)]
