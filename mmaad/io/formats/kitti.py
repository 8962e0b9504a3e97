"""SemanticKITTI: float32 rows of x, y, z and remission in a `.bin`, and their classes in a `.label`."""

from pathlib import Path

import numpy as np

from mmaad.errors import InputError
from mmaad.io.atomic import write_bytes
from mmaad.io.columns import XYZ, Columns
from mmaad.io.formats.base import Header, ScanFile

_CLASS_CODES = {
    "car": 10,
    "bicycle": 11,
    "motorcycle": 15,
    "truck": 18,
    "other vehicle": 20,
    "person": 30,
    "bicyclist": 31,
    "motorcyclist": 32,
    "road": 40,
    "parking": 44,
    "sidewalk": 48,
    "other ground": 49,
    "building": 50,
    "fence": 51,
    "vegetation": 70,
    "trunk": 71,
    "terrain": 72,
    "pole": 80,
    "traffic sign": 81,
}


def read_labels(path: Path, count: int) -> np.ndarray:
    """A `.label`'s words (count,): the class in the low 16 bits, and the instance in the high."""
    if path.stat().st_size != 4 * count:
        raise InputError(f"{path}: is truncated, or belongs to another sweep: it needs {count:,} labels")
    return np.fromfile(path, "<u4")


class KittiFile(ScanFile):
    CLASS_CODES = _CLASS_CODES

    @property
    def inputs(self) -> tuple[Path, Path]:
        """The labels are beside the sweep, or in the dataset's `labels` folder beside `velodyne`."""
        beside, folder = self.path.with_suffix(".label"), self.path.absolute().parent
        return (
            self.path,
            folder.parent / "labels" / beside.name if folder.name == "velodyne" and not beside.exists() else beside,
        )

    @property
    def output_name(self) -> str:
        return f"{self.path.stem}.label"

    def _read_header(self) -> Header:
        count, rest = divmod(self.path.stat().st_size, 16)
        if rest:
            raise InputError(f"{self.path}: is truncated, or not a SemanticKITTI sweep of 16 bytes a point")
        colour = (
            np.fromfile(self.path, "<f4", 600).reshape(-1, 6)[:, 3:] if count >= 150 and count % 3 == 0 else np.zeros(1)
        )
        if (colour == np.rint(colour)).all() and colour.min() >= 0 and 1 < colour.max() <= 255:
            raise InputError(
                f"{self.path}: has MMDetection3D's six columns, not four; convert it with tools/prepare.py"
            )
        labelled = ("classification", "instance") if self.inputs[1].exists() else ()
        return Header("SemanticKITTI", count, (*XYZ, "intensity", *labelled))

    def _load(self) -> Columns:
        columns = dict(zip((*XYZ, "intensity"), np.fromfile(self.path, "<f4").reshape(-1, 4).T))
        if "instance" in self.header.names:
            words = read_labels(self.inputs[1], self.header.count)
            columns.update(classification=words.astype(np.uint16), instance=(words >> 16).astype(np.uint16))
        return columns

    def write(self, target: Path, changes: Columns) -> None:
        """A `.label` has no room for the confidence, so that goes beside it as `.confidence`, in float32."""
        if "confidence" in changes:
            write_bytes(target.with_suffix(".confidence"), changes["confidence"].astype("<f4").tobytes())
        write_bytes(target, changes["classification"].astype("<u4").tobytes())
