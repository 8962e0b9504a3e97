"""Cut a scan of any size into tiles, in two passes and without holding it whole."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from mmaad.errors import InputError
from mmaad.io.formats.base import ScanFile
from mmaad.io.formats.crs import REPROJECT
from mmaad.io.scan import Scan, join_scans

_SAMPLE = 500_000
EVERYWHERE = np.array([-np.inf, -np.inf, np.inf, np.inf])


def inside(xyz: np.ndarray, box: np.ndarray, margin: float = 0) -> np.ndarray:
    """Whether each point is in `box`: the least x and y, then the greatest, which are left out."""
    x, y = xyz[:, 0], xyz[:, 1]
    return (x >= box[0] - margin) & (y >= box[1] - margin) & (x < box[2] + margin) & (y < box[3] + margin)


def check_usable(scan: Scan, source: object) -> None:
    """Refuse a scan without finite points, or one whose shape shows that x and y are degrees."""
    if not len(scan):
        raise InputError(f"{source}: has no point with finite coordinates")
    sample = scan.xyz[:: 1 + len(scan) // 10_000]
    across, up = np.split(np.ptp(np.percentile(sample, [1, 99], axis=0), axis=0), [2])
    if len(scan) >= 100 and abs(sample[:, :2]).max() <= 360 and 0 < 100 * across.max() < up[0]:
        raise InputError(f"{source}: seems to have its coordinates in degrees; {REPROJECT}")


@dataclass(frozen=True)
class Outline:
    """Every `step`-th point of a scan, less those without coordinates."""

    sample: Scan
    step: int

    @classmethod
    def of(cls, chunks: Iterable[Scan], count: int) -> "Outline":
        step = -(-count // _SAMPLE)
        return cls(join_scans([chunk.take(np.arange(0, len(chunk), step)) for chunk in chunks]).finite()[0], step)

    def points_in(self, box: np.ndarray, margin: float = 0) -> int:
        return self.step * int(np.count_nonzero(inside(self.sample.xyz, box, margin)))

    def split(self, most: int, narrowest: float = 0) -> list[tuple[np.ndarray, np.ndarray]]:
        """Boxes that cover the plane, each with its rows of the sample.

        Boxes are halved at the median until they have about `most` points, or span under `narrowest` metres.
        """

        def halve(box: np.ndarray, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
            if len(rows) * self.step > most:
                xy = self.sample.xyz[rows, :2]
                low, middle, high = np.percentile(xy, [5, 50, 95], axis=0)
                axis = int((high - low).argmax())
                below = xy[:, axis] < middle[axis]
                if below.any() and (high - low)[axis] * self.sample.units[0] > narrowest:
                    first, second = box.copy(), box.copy()
                    first[2 + axis] = second[axis] = middle[axis]
                    return halve(first, rows[below]) + halve(second, rows[~below])
            return [(box, rows)]

        return halve(EVERYWHERE, np.arange(len(self.sample)))


@lru_cache(maxsize=12)
def outline_of(file: ScanFile) -> Outline:
    outline = Outline.of(file.scan_chunks(), file.header.count)
    check_usable(outline.sample, file.path)
    return outline


@dataclass(frozen=True)
class Tile:
    scan: Scan
    rows: np.ndarray  # (N,) each point's row in the source
    core: np.ndarray  # (N,) whether it lies in the box itself, and not in the margin


def cut(
    chunks: Iterable[Scan],
    outline: Outline,
    boxes: Sequence[np.ndarray],
    most: int,
    margin: float = 0,
    needed: np.ndarray | None = None,
    spill: bool = True,
) -> Iterator[Tile]:
    """Read `chunks` once, and yield the finite points of each box with `margin` metres around it.

    Args:
        most: where a tile would have more points, the spare ones are thinned evenly.
        needed: the rows that are not spare. The default is the boxes' own points.
        spill: keep the tiles in temporary files until their turn, not in memory.
    """
    margin /= outline.sample.units[0]
    chances = []
    for box in boxes:
        fixed = outline.points_in(box) if needed is None else 0
        chances.append((most - fixed) / max(outline.points_in(box, margin) - fixed, 1))
    with ExitStack() as stack:
        folder = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mmaad-"))) if spill and boxes[1:] else None
        )
        parts: list[list[Tile]] = [[] for _ in boxes]
        start = 0
        for chunk in chunks:
            scan, rows = chunk.finite()
            rows, start = start + rows, start + len(chunk)
            low, high = scan.xyz[:, :2].min(0, initial=np.inf), scan.xyz[:, :2].max(0, initial=-np.inf)
            for number, (box, chance) in enumerate(zip(boxes, chances)):
                if (low < box[2:] + margin).all() and (high >= box[:2] - margin).all():
                    at = np.flatnonzero(inside(scan.xyz, box, margin))
                    core = inside(scan.xyz[at], box)
                    if chance < 1:
                        kept = (core if needed is None else np.isin(rows[at], needed)) | (
                            rows[at] * 0.6180339887 % 1 < chance
                        )
                        at, core = at[kept], core[kept]
                    parts[number].append(Tile(scan.take(at), rows[at], core))
                    if folder:
                        with (folder / str(number)).open("ab") as stream:
                            pickle.dump(parts[number].pop(), stream)
        for number, held in enumerate(parts):
            if folder:
                with (folder / str(number)).open("rb") as stream:  # written just above, in a private folder
                    while stream.peek(1):
                        held.append(pickle.load(stream))
                (folder / str(number)).unlink()
            scan = replace(join_scans([part.scan for part in held]), whole=outline.sample)
            tile = Tile(
                scan, np.concatenate([part.rows for part in held]), np.concatenate([part.core for part in held])
            )
            held.clear()
            yield tile


def neighbours_of(file: ScanFile, files: Sequence[ScanFile], margin: float) -> list[ScanFile]:
    """The files that declare the same CRS as `file`, and reach from outside it to within `margin` metres."""

    def touches(other: ScanFile) -> bool:
        own, theirs, reach = np.array(file.frame.bounds), np.array(other.frame.bounds), margin / file.frame.units[0]
        near = (theirs[:2] < own[2:] + reach).all() and (theirs[2:] > own[:2] - reach).all()
        return bool(near and ((theirs[:2] < own[:2]).any() or (theirs[2:] > own[2:]).any()))

    return [other for other in files if file.frame.crs and other.frame.crs == file.frame.crs and touches(other)]


@lru_cache(maxsize=12)
def _rim(file: ScanFile, margin: float) -> Scan:
    box = np.array(file.frame.bounds)
    return join_scans([c.take(~inside(c.xyz, box, -margin / file.frame.units[0])) for c in file.scan_chunks()])


def borrow_border(file: ScanFile, neighbours: Sequence[ScanFile], margin: float) -> Iterator[Scan]:
    """The neighbours' points within `margin` metres outside `file`, so that no seam shows between them."""
    for other in neighbours:
        with suppress(InputError):  # a damaged neighbour is reported in its own turn
            rim, box = _rim(other, margin), np.array(file.frame.bounds)
            yield rim.take(inside(rim.xyz, box, margin / file.frame.units[0]) & ~inside(rim.xyz, box, 1e-6))
