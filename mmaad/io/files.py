"""Find scans, name them, and open each as its format."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from mmaad.console import say_once
from mmaad.errors import InputError
from mmaad.io.arrays import as_file, is_cloud
from mmaad.io.clicks import is_click_file
from mmaad.io.formats.base import ScanFile
from mmaad.io.formats.e57 import E57File
from mmaad.io.formats.kitti import KittiFile
from mmaad.io.formats.las import LasFile
from mmaad.io.formats.npy import NpyFile
from mmaad.io.formats.pcd import PcdFile
from mmaad.io.formats.ply import PlyFile
from mmaad.io.formats.text import TextFile, find_layout
from mmaad.io.outputs import own_outputs

FORMATS: dict[str, type[ScanFile]] = {
    **dict.fromkeys((".las", ".laz"), LasFile),
    ".ply": PlyFile,
    ".pcd": PcdFile,
    ".e57": E57File,
    **dict.fromkeys((".xyz", ".txt", ".csv", ".pts"), TextFile),
    ".npy": NpyFile,
    ".bin": KittiFile,
}
PathLike = str | os.PathLike[str]
Paths = Any  # a file, a folder, a NumPy array or an Open3D cloud; or several
Words = str | Iterable[int | str] | None  # "a,b", or the same as a list


def words(value: Words) -> list[str]:
    if isinstance(value, str | int):
        return str(value).split(",")
    return [str(word) for word in (() if value is None else value)]


def open_scan(path: Path, name: str | None = None, columns: Words = None, keep: Words = None) -> ScanFile:
    """Open a scan, and check it as far as its header and size allow."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: is not a scan that mmaad reads ({', '.join(FORMATS)})")
    if not (status := path.stat()).st_size:
        raise InputError(f"{path}: is empty")
    if not all(word.strip().isdecimal() for word in words(keep)):
        raise InputError(f"--keep takes class codes, as in 2,7, not {keep!r}")
    options = tuple(words(columns)), tuple(map(int, words(keep))), (status.st_size, status.st_mtime_ns)
    file = FORMATS[path.suffix.lower()](path, name or path.name, *options)
    _ = file.header, file.frame
    return file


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


def _search(folder: Path) -> list[Path]:
    """Notes, tables and click files often lie beside scans, so `.txt` and `.csv` count only where nothing else does."""
    found = files_under(folder, FORMATS)
    found = sorted(set(found) - own_outputs(found)) or found
    doubtful = {path for path in found if path.suffix.lower() in (".txt", ".csv")}
    clouds = sorted(path for path in doubtful if find_layout(path) and not is_click_file(path))
    certain = [path for path in found if path not in doubtful]
    if certain and clouds:
        say_once(f"Passed over the .txt and .csv files in {folder}, such as {clouds[0].name}; name any that is a scan.")
    if not certain and not clouds:
        raise InputError(f"{folder}: holds no scans ({', '.join(FORMATS)})")
    return certain or clouds


def find_scans(
    places: Paths, columns: Words = None, keep: Words = None, on_error: Callable[[InputError], None] | None = None
) -> list[ScanFile]:
    """The scans in files and folders, checked and sorted by name.

    A folder search skips mmaad's own predictions, unless the folder holds nothing else. With `on_error`, a
    bad scan is reported to it and left out.
    """
    found: dict[Path, Path] = {}
    for number, given in enumerate(
        [places] if isinstance(places, str | os.PathLike) or is_cloud(places) else places, 1
    ):
        place = as_file(given, number) if is_cloud(given) else Path(given)
        if not place.exists():
            raise InputError(f"{place}: no such file or folder")
        found.update({path.resolve(): path for path in (_search(place) if place.is_dir() else [place])})
    if not found:
        raise InputError("no scans were given")
    paths, files = list(found.values()), []
    for path, name in zip(paths, _distinct_names(paths)):
        try:
            files.append(open_scan(path, name, columns, keep))
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)
    return sorted(files, key=lambda scan: scan.name)
