"""What the benchmarks share, and the layouts that serve both indoor ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmaad.errors import InputError
from mmaad.io.columns import RGB, XYZ, Columns

MASK = "mask "  # starts the name of a column that marks the points which a published setting labels


@dataclass(frozen=True)
class Source:
    """A scene on disk. `load` gives x, y, z, its channels, and any `classification`, `instance` and masks."""

    split: str
    name: str
    path: Path
    load: Callable[[], Columns]


@dataclass(frozen=True)
class Benchmark:
    name: str
    classes: Mapping[str, int]  # each one's code in the cache, in the usual order. Code 0 is no class.
    channels: Sequence[str]
    layouts: str  # in words
    find: Callable[[Path], Iterator[Source]]  # where a scene comes twice, the first counts and the rest add masks
    submit: Callable[[str, np.ndarray], tuple[str, bytes]] | None = None  # a scene's entry in the test server's zip

    @property
    def codes(self) -> list[int]:
        return list(self.classes.values())

    def codes_of(self, indices: np.ndarray) -> np.ndarray:
        """From class indices. Whatever value a layout has for "ignore" becomes 0."""
        indices = np.asarray(indices).ravel().astype(np.int64)
        known = (indices >= 0) & (indices < len(self.classes))
        return np.array([*self.codes, 0], np.uint16)[np.where(known, indices, -1)]


def coloured(rows: np.ndarray) -> Columns:
    """The columns of (N, 6 or more) rows that start with xyz and colour in 0-255."""
    if rows.ndim != 2 or rows.shape[1] < 6:
        raise ValueError(f"it has the shape {rows.shape}, not (N, 6 or more)")
    xyz, rgb = rows[:, :3].astype(np.float32), np.rint(rows[:, 3:6]).clip(0, 255).astype(np.uint8)
    return dict(zip((*XYZ, *RGB), (*xyz.T, *rgb.T)))


def from_matrix(rows: np.ndarray, benchmark: Benchmark, masks: Sequence[str] = ()) -> Columns:
    """PointNeXt's rows: xyz, colour, and perhaps the class index. AADNet's masks follow those."""
    columns = coloured(rows)
    if rows.shape[1] > 6:
        columns["classification"] = benchmark.codes_of(rows[:, 6])
    return {**columns, **{MASK + name: (values != 0).astype(np.uint8) for name, values in zip(masks, rows[:, 7:].T)}}


def from_pointcept(folder: Path, benchmark: Benchmark, segment: str) -> Columns:
    columns = coloured(np.column_stack([np.load(folder / "coord.npy"), np.load(folder / "color.npy")]))
    if (folder / segment).exists():
        columns["classification"] = benchmark.codes_of(np.load(folder / segment))
    if (folder / "instance.npy").exists():
        columns["instance"] = np.load(folder / "instance.npy").ravel().astype(np.int32)
    return columns


def from_mmdet3d(path: Path, as_codes: Callable[[np.ndarray], np.ndarray]) -> Columns:
    """From `points/<scene>.bin`, and the masks of the same name."""
    columns = coloured(np.fromfile(path, "<f4").reshape(-1, 6))
    if (mask := path.parents[1] / "semantic_mask" / path.name).exists():
        columns["classification"] = as_codes(np.fromfile(mask, "<i8"))
    if (mask := path.parents[1] / "instance_mask" / path.name).exists():
        columns["instance"] = np.fromfile(mask, "<i8").astype(np.int32)
    return columns


def under(root: Path, pattern: str) -> list[Path]:
    """Matches at up to three folders below `root`. Unlike `rglob`, this follows the links that datasets often are."""
    return [path for depth in range(4) for path in sorted(root.glob("*/" * depth + pattern))]


def read_names(path: Path) -> list[str]:
    """A list of scenes, one a line."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return path.read_text("utf-8-sig").split()
