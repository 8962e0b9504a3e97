"""What the page shows around a point: every point nearby, and fewer and fewer beyond."""

import json
import pickle
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmaad.datasets.tiling import neighbours_of, outline_of
from mmaad.errors import InputError
from mmaad.io.files import ScanFile
from mmaad.io.scan import Scan, join_scans

_DETAIL = 50_000  # points in the column that is shown in full; the falloff beyond holds up to twice as many
_OVERVIEW = 20_000  # points from all over the file
_REACH = 6  # radii of that column


@dataclass(frozen=True)
class Surroundings:
    scan: Scan
    files: np.ndarray  # (N,) each point's position in the job's files
    rows: np.ndarray  # (N,) its row there
    mark: int  # the point itself
    radius: float  # of the column in full detail, in the file's units

    @classmethod
    def load(cls, path: Path) -> "Surroundings":
        return pickle.loads(path.read_bytes())  # written by `gather`, in a private folder

    def for_page(self) -> bytes:
        """A JSON header after its length; then metres from the mark, colour with intensity, rows, and files."""
        scan, centre = self.scan, self.scan.xyz[self.mark]
        shades = np.zeros((len(scan), 4), np.uint8)
        modes = [name for name in ("rgb", "intensity") if scan.varies(name)]
        if "rgb" in modes:
            shades[:, :3] = scan.colour()
        if "intensity" in modes:
            shades[:, 3] = 255 * scan.intensity_quantiles()
        about = {"count": len(scan), "mark": self.mark, "centre": centre.tolist(), "units": scan.units, "modes": modes}
        header = json.dumps({**about, "files": np.flatnonzero(np.bincount(self.files)).tolist()}).encode()
        header += b" " * (-len(header) % 4)
        arrays = (
            ((scan.xyz - centre) * scan.units).astype("<f4"),
            shades,
            self.rows.astype("<u4"),
            self.files.astype("<u4"),
        )
        return b"".join([len(header).to_bytes(4, "little"), header, *(array.tobytes() for array in arrays)])


def _luck(rows: np.ndarray) -> np.ndarray:
    """A number in 0-1 for each row, with no pattern that a scanner's lines could share."""
    mixed = rows.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return ((mixed ^ mixed >> np.uint64(29)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(40)) / 2**24


def _distances(xyz: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.sqrt((xyz[:, 0] - centre[0]) ** 2 + (xyz[:, 1] - centre[1]) ** 2)


def _radius(xyz: np.ndarray, centre: np.ndarray, count: int) -> float:
    rank = min(max(count, 1), len(xyz)) - 1
    return max(float(np.partition(_distances(xyz, centre), rank)[rank]), 1e-3)


def gather(files: Sequence[ScanFile], number: int, rows: Sequence[int]) -> list[Path]:
    """Save the surroundings of some rows of `files[number]` in temporary files, with one pass over each scan."""
    file, outline = files[number], outline_of(files[number])
    centres, overview = file.read_rows(np.array(rows)), _OVERVIEW / file.header.count
    coarse = outline.sample.xyz[:: (step := 1 + len(outline.sample) // 100_000)]
    radii = np.array([_radius(coarse, centre, _DETAIL // (outline.step * step)) for centre in centres])
    parts: list[list[tuple[Scan, np.ndarray, np.ndarray]]] = [[] for _ in rows]

    def read(other: ScanFile) -> None:
        start, position = 0, files.index(other)
        for chunk in other.scan_chunks():
            scan, held = chunk.finite()
            held, start = start + held, start + len(chunk)
            luck, xy = _luck(held), np.asfortranarray(scan.xyz[:, :2])
            anyway, allowed = (luck < overview) & (other is file), np.minimum(np.cbrt(1 / (luck + 1e-9)), _REACH)
            low, high = xy.min(0, initial=np.inf), xy.max(0, initial=-np.inf)
            for part, row, centre, radius in zip(parts, rows, centres, radii):
                near = ((centre[:2] > low - _REACH * radius) & (centre[:2] < high + _REACH * radius)).all()
                wanted = (_distances(xy, centre) <= radius * allowed) | anyway if near else anyway
                at = np.flatnonzero(wanted | ((held == row) & (other is file)) if near else wanted)
                part.append((scan.take(at), np.full(len(at), position, np.uint32), held[at].astype(np.uint32)))

    read(file)
    for other in neighbours_of(file, files, 2 * radii.max() * file.frame.units[0]):
        box = np.array(other.frame.bounds)
        gaps = np.maximum(np.maximum(box[:2] - centres[:, :2], centres[:, :2] - box[2:]), 0)
        if (np.hypot(*gaps.T) < 2 * radii).any() and set(file.channels) <= set(other.channels):
            with suppress(InputError):  # a damaged neighbour is reported in its own turn
                read(other)
    whole, paths = outline.sample.take(slice(None, None, 1 + len(outline.sample) // 10_000)), []
    for part, row, centre in zip(parts, rows, centres):
        scans, *places = zip(*part)
        scan, (positions, held) = join_scans(scans), map(np.concatenate, places)
        radius, luck = (
            _radius(scan.xyz, centre, _DETAIL),
            _luck(held),
        )  # less than before, where neighbours added points
        is_mark = (positions == number) & (held == row)
        kept = (
            (_distances(scan.xyz, centre) ** 3 * luck <= radius**3)
            | ((luck < overview) & (positions == number))
            | is_mark
        )
        scan = replace(scan.take(np.flatnonzero(kept)), whole=whole)
        paths.append(Path(tempfile.gettempdir(), uuid.uuid4().hex))
        paths[-1].write_bytes(
            pickle.dumps(Surroundings(scan, positions[kept], held[kept], int(is_mark[kept].argmax()), radius))
        )
        part.clear()
    return paths
