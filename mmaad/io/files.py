"""Find scans, name them, and reach each through its format's module."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from mmaad.errors import InputError
from mmaad.io import kitti, las
from mmaad.io.outputs import own_outputs
from mmaad.io.scan import MAX_POINTS, Format, Header, Scan

FORMATS: dict[str, Format] = {".las": las, ".laz": las, ".bin": kitti}
PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class ScanFile:
    """A scan on disk whose header is sound. `name` is its file name, with parent folders where names collide."""

    path: Path
    name: str
    format: Format
    header: Header

    def __reduce__(self) -> tuple[object, tuple[Path, str]]:
        return open_scan, (self.path, self.name)  # a module cannot be pickled for a spawned worker

    def read(self) -> Scan:
        return self.format.read_scan(self.path)

    def read_classes(self) -> np.ndarray:
        return self.format.read_classes(self.path)

    @property
    def output_name(self) -> str:
        """Where its prediction goes, relative to the output folder."""
        return str(PurePosixPath(self.name).with_name(self.format.output_name(self.path)))

    @property
    def inputs(self) -> tuple[Path, Path]:
        """The files that make up the scan."""
        return self.path, self.format.class_file(self.path)


def open_scan(path: Path, name: str | None = None) -> ScanFile:
    """Check a scan as far as its header and size allow."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: is not a scan that mmaad reads ({', '.join(FORMATS)})")
    if not path.stat().st_size:
        raise InputError(f"{path}: is empty")
    module = FORMATS[path.suffix.lower()]
    header = module.read_header(path)
    if not header.count:
        raise InputError(f"{path}: holds no points")
    if header.count > MAX_POINTS:
        raise InputError(f"{path}: has {header.count:,} points, above the limit of {MAX_POINTS:,}; split it")
    return ScanFile(path, name or path.name, module, header)


def files_under(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    """Files at any depth with one of `suffixes` in any letter case, less hidden files and folders."""
    suffixes, found = set(suffixes), []
    for root, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(root, n) for n in names if not n.startswith(".") and Path(n).suffix.lower() in suffixes]
    return sorted(found)


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each path's shortest ending that no other shares, in any letter case."""
    parts, depths = [Path(os.path.normpath(path.absolute())).parts[1:] for path in paths], [1] * len(paths)
    while True:
        names = ["/".join(part[-depth:]) for part, depth in zip(parts, depths)]
        uses = Counter(name.lower() for name in names)
        longer = [d + (uses[n.lower()] > 1 and d < len(p)) for n, p, d in zip(names, parts, depths)]
        if longer == depths:
            return names
        depths = longer


def find_scans(places: Paths) -> list[ScanFile]:
    """The scans in files and folders, checked and sorted by name.

    A folder search skips mmaad's own predictions, unless the folder holds nothing else.
    """
    found: dict[Path, Path] = {}
    for place in map(Path, [places] if isinstance(places, str | os.PathLike) else places):
        if not place.exists():
            raise InputError(f"{place}: no such file or folder")
        paths = [place]
        if place.is_dir():
            paths = files_under(place, FORMATS)
            paths = sorted(set(paths) - own_outputs(paths)) or paths
            if not paths:
                raise InputError(f"{place}: holds no scans ({', '.join(FORMATS)})")
        found.update({path.resolve(): path for path in paths})
    if not found:
        raise InputError("no scans were given")
    paths = list(found.values())
    return sorted(map(open_scan, paths, _distinct_names(paths)), key=lambda scan: scan.name)
