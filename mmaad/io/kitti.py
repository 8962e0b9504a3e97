"""SemanticKITTI: float32 rows of x, y, z and remission in a `.bin`, and their classes in a `.label`."""

from pathlib import Path

import numpy as np

from mmaad.errors import InputError
from mmaad.io.atomic import replacing
from mmaad.io.scan import Header, Scan

CLASS_CODES = {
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


def read_header(path: Path) -> Header:
    count, rest = divmod(path.stat().st_size, 16)
    if rest:
        raise InputError(f"{path}: is truncated or not a SemanticKITTI sweep: its size is no multiple of 16 bytes")
    return Header("SemanticKITTI", count, 0xFFFF)


def read_scan(path: Path) -> Scan:
    rows = np.fromfile(path, "<f4").reshape(-1, 4)
    return Scan(rows[:, :3].astype(np.float64), {"intensity": rows[:, 3].copy()})


def class_file(path: Path) -> Path:
    """Beside the sweep, or in the dataset's `labels` folder beside `velodyne`."""
    beside = path.with_suffix(".label")
    folder = path.absolute().parent
    return folder.parent / "labels" / beside.name if folder.name == "velodyne" and not beside.exists() else beside


def _read_labels(path: Path) -> np.ndarray:
    labels = class_file(path)
    if not labels.exists():
        raise InputError(f"{path}: has no classes, because {labels} does not exist")
    if labels.stat().st_size % 4 or (labels != path and labels.stat().st_size * 4 != path.stat().st_size):
        raise InputError(f"{labels}: is truncated, or belongs to another sweep: it needs one label a point")
    return np.fromfile(labels, "<u4")


def read_classes(path: Path) -> np.ndarray:
    """`path` may be the sweep, or a `.label` by itself."""
    return (_read_labels(path) & 0xFFFF).astype(np.int32)


def read_instances(path: Path) -> np.ndarray:
    return (_read_labels(path) >> 16).astype(np.int64)


def output_name(path: Path) -> str:
    return f"{path.stem}.label"


def write_classes(source: Path, codes: np.ndarray, target: Path, confidence: np.ndarray | None = None) -> None:
    """A `.label` has no room for the confidence, so that goes beside it as `.confidence`, in float32."""
    for path, values, kind in ((target, codes, "<u4"), (target.with_suffix(".confidence"), confidence, "<f4")):
        if values is not None:
            with replacing(path) as partial:
                partial.write_bytes(values.astype(kind).tobytes())
