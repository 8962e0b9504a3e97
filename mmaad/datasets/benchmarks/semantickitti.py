"""SemanticKITTI (Behley et al., 2019). A scene is named as in `08_000123`. Class codes are the raw ids."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from mmaad.datasets.benchmarks.base import Benchmark, Source, under
from mmaad.io.columns import Columns
from mmaad.io.files import open_scan
from mmaad.io.formats.kitti import KittiFile

_MERGED = {**dict.fromkeys((13, 16, 256, 257, 259), 20), 60: 40, 252: 10, 253: 31, 254: 30, 255: 32, 258: 18}
_LAYOUTS = "  raw  sequences/00/velodyne/000000.bin, sequences/00/labels/000000.label"


def _load(path: Path) -> Columns:
    file = open_scan(path)
    columns = file.read_columns(file.header.names)
    if "classification" in columns:
        lookup = np.zeros(1 << 16, np.uint16)
        lookup[[*SEMANTICKITTI.codes, *_MERGED]] = [*SEMANTICKITTI.codes, *_MERGED.values()]
        columns["classification"] = lookup[columns["classification"]]
    return columns


def _find(root: Path) -> Iterator[Source]:
    for folder in under(root, "[0-9][0-9]/velodyne"):
        sequence = folder.parent.name
        split = "val" if sequence == "08" else "train" if sequence < "11" else "test"
        for path in sorted(folder.glob("[!.]*.bin")):
            yield Source(split, f"{sequence}_{path.stem}", path, partial(_load, path))


def _submit(name: str, codes: np.ndarray) -> tuple[str, bytes]:
    return f"sequences/{name[:2]}/predictions/{name[3:]}.label", codes.astype("<u4").tobytes()


SEMANTICKITTI = Benchmark("semantickitti", KittiFile.CLASS_CODES, ["intensity"], _LAYOUTS, _find, _submit)
