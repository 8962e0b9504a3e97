"""What every format offers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mmaad.errors import InputError
from mmaad.io.columns import RETURNS, RGB, XYZ, Columns, class_codes, find_roles, plain_name
from mmaad.io.scan import CHANNELS, CHUNK, MAX_POINTS, Scan, join_scans

_GROUPS = {"xyz": XYZ, "rgb": RGB, "intensity": ("intensity",), "returns": RETURNS}


@dataclass(frozen=True)
class Header:
    """What is known of a file before its points are used."""

    format: str
    count: int
    names: Sequence[str]  # its columns
    max_code: int = 0xFFFF  # the highest class code that its own class field can hold


@dataclass(frozen=True)
class Frame:
    """Where a file lies. Without a `crs`, its frame is its own."""

    units: tuple[float, float, float] = (1.0, 1.0, 1.0)  # metres in one unit of x, y and z
    crs: str | None = None
    bounds: tuple[float, float, float, float] | None = None  # the least x and y, then the greatest


@dataclass(frozen=True)
class ScanFile:
    """A scan on disk. Every method raises `InputError` for a file that it cannot use.

    Attributes:
        name: its file name, with parent folders where names collide.
        given_columns: what `--columns` says of a file without a header.
        keep: existing classes that stay as they are.
    """

    path: Path
    name: str
    given_columns: tuple[str, ...] = ()
    keep: tuple[int, ...] = ()
    stamp: tuple[int, int] = field(default=(0, 0), repr=False)  # its size and time, so that a changed file differs

    CLASS_CODES: ClassVar[Mapping[str, int]] = {}  # the codes that this format's users give to class names
    NEW_NAMES: ClassVar[Mapping[str, str]] = {}  # what its users call the columns that mmaad adds
    LIMIT: ClassVar[int] = MAX_POINTS

    def _read_header(self) -> Header:
        raise NotImplementedError

    def _load(self) -> Columns:
        """Every column, for a format that is held whole."""
        raise NotImplementedError

    def write(self, target: Path, changes: Columns) -> None:
        """Atomically write a copy in which only the columns of `changes` are replaced or added."""
        raise NotImplementedError

    @classmethod
    def write_new(cls, target: Path, columns: Columns) -> None:
        """Atomically write columns that come from another format. Those with a role are named by it."""
        raise NotImplementedError

    @cached_property
    def header(self) -> Header:
        header = self._read_header()
        if not header.count:
            raise InputError(f"{self.path}: holds no points")
        self.check_limit(header.count, self.LIMIT)
        if not set(XYZ) <= find_roles(header.names).keys():
            raise InputError(f"{self.path}: has no x, y and z among its columns ({', '.join(header.names)})")
        return header

    @cached_property
    def frame(self) -> Frame:
        return Frame()

    @cached_property
    def roles(self) -> dict[str, str]:
        return find_roles(self.header.names)

    @property
    def channels(self) -> list[str]:
        """The sensor channels that it has columns for."""
        return [channel for channel in CHANNELS if set(_GROUPS[channel]) <= self.roles.keys()]

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that make up the scan."""
        return (self.path,)

    @property
    def output_name(self) -> str:
        """The file name of its prediction."""
        return self.path.name

    def check_limit(self, count: int, limit: int = MAX_POINTS) -> None:
        if count > limit:
            remedy = "split it" if limit > MAX_POINTS else "split it, or use LAS or LAZ, which are read in tiles"
            raise InputError(f"{self.path}: has {count:,} points, above the limit of {limit:,} for this; {remedy}")

    def column_for(self, name: str) -> str:
        """The column that a new one of this name would replace, or else the format's spelling of it."""
        same = [held for held in self.header.names if plain_name(held) == plain_name(name)]
        return self.roles.get(name) or (same[0] if same else self.NEW_NAMES.get(name, name))

    def chunks(self, names: Collection[str]) -> Iterator[Columns]:
        """The named columns, `CHUNK` points at a time."""
        columns = _held(self)
        for start in range(0, self.header.count, CHUNK):
            yield {name: columns[name][start : start + CHUNK] for name in names}

    def read_columns(self, names: Collection[str]) -> Columns:
        parts = list(self.chunks(names))
        return {name: np.concatenate([part[name] for part in parts]) for name in names}

    def scan_chunks(self) -> Iterator[Scan]:
        groups = {group: [self.roles[role] for role in _GROUPS[group]] for group in ("xyz", *self.channels)}
        for chunk in self.chunks([name for names in groups.values() for name in names]):
            parts = {group: np.column_stack([chunk[name] for name in names]) for group, names in groups.items()}
            if "intensity" in parts:
                parts["intensity"] = np.nan_to_num(parts["intensity"][:, 0])
            yield Scan(parts.pop("xyz").astype(np.float64, copy=False), parts, self.frame.units)

    def read(self) -> Scan:
        """The whole scan."""
        self.check_limit(self.header.count)
        return join_scans(list(self.scan_chunks()))

    def read_every(self, step: int) -> Scan:
        """Rows 0, `step`, 2 x `step` and so on."""
        return join_scans(
            [chunk.take(np.arange(-n * CHUNK % step, len(chunk), step)) for n, chunk in enumerate(self.scan_chunks())]
        )

    def read_rows(self, rows: np.ndarray) -> np.ndarray:
        """The coordinates (M, 3) of some rows."""
        out, names = np.empty((len(rows), 3)), [self.roles[axis] for axis in XYZ]
        for number, chunk in enumerate(self.chunks(names)):
            inside = rows // CHUNK == number
            out[inside] = np.column_stack([chunk[name][rows[inside] % CHUNK] for name in names])
        return out

    def read_field(self, role: str) -> np.ndarray:
        if (name := self.column_for(role)) not in self.header.names:
            raise InputError(f"{self.path}: has no {role} field")
        return self.read_columns([name])[name]

    def read_classes(self, field: str = "classification") -> np.ndarray:
        """Class codes (N,). Zero means never classified."""
        return class_codes(self.path, self.read_field(field))

    def existing_classes(self) -> np.ndarray:
        """As `read_classes`, but all zero for a file without any."""
        return self.read_classes() if "classification" in self.roles else np.zeros(self.header.count, np.uint8)

    def kept(self) -> np.ndarray:
        """Whether each point (N,) has one of the classes to `keep`."""
        return has_class(self.existing_classes(), self.keep) if self.keep else np.zeros(self.header.count, bool)


def has_class(values: np.ndarray, codes: Collection[int]) -> np.ndarray:
    """`np.isin` for class codes, with no temporary wider than its result."""
    return np.isin(np.arange(0x10000), list(codes))[values]


def class_counts(values: np.ndarray) -> dict[int, int]:
    """The points of each class code that occurs."""
    counts = sum(
        np.bincount(values[start : start + CHUNK], minlength=0x10000) for start in range(0, len(values), CHUNK)
    )
    return {int(code): int(np.asarray(counts)[code]) for code in np.flatnonzero(counts)}


@lru_cache(maxsize=2)
def _held(file: ScanFile) -> Columns:
    try:
        return file._load()
    except InputError:
        raise
    except (ValueError, IndexError) as error:
        raise InputError(f"{file.path}: is truncated or damaged ({error})") from error


def max_code(kind: np.dtype[Any] | None) -> int:
    """The highest class code that a column of this type holds. None is a column that is yet to be added."""
    return min(int(np.iinfo(kind).max), 0xFFFF) if kind is not None and kind.kind in "iu" else 0xFFFF
