"""S3DIS (Armeni et al., 2016). A scene is named as in `Area_5_office_1`, and its split is its area."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from mmaad.datasets.benchmarks.base import Benchmark, Source, coloured, from_matrix, from_mmdet3d, from_pointcept, under
from mmaad.errors import InputError
from mmaad.io.columns import Columns

_NAMES = "ceiling floor wall beam column window door table chair sofa bookcase board clutter"
_RATES = ("10%", "1%", "0.1%", "0.01%")
_LAYOUTS = """\
  raw            Area_1/office_1/Annotations/chair_1.txt
  PointNeXt      raw/Area_1_office_1.npy
  AADNet         sparse/Area_1_office_1.npy, sparse_nonuniform/Area_1_office_1.npy
  Pointcept      Area_1/office_1/coord.npy, color.npy, segment.npy
  MMDetection3D  points/Area_1_office_1.bin, semantic_mask/Area_1_office_1.bin"""
_STRAY = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def _repaired(line: bytes) -> bytes:
    """Three lines of the dataset have a stray control byte: in place of a digit, or of a space."""
    as_digit = _STRAY.sub(b"0", line)
    return as_digit if len(as_digit.split()) == 6 else _STRAY.sub(b" ", line)


def _read_object(path: Path) -> np.ndarray:
    text = path.read_bytes()
    lines = map(_repaired, text.splitlines()) if _STRAY.search(text) else text.splitlines()
    try:
        return np.loadtxt(lines, np.float32, ndmin=2, usecols=range(6))
    except ValueError as error:
        raise InputError(f"{path}: does not have six numbers on every line ({error})") from error


def _from_raw(folder: Path) -> Columns:
    """The objects in the order of their names. Any class beyond the thirteen, such as stairs, is clutter."""
    paths = sorted(folder.glob("[!.]*.txt"))
    parts = [_read_object(path) for path in paths]
    codes = [S3DIS.classes.get(path.stem.split("_")[0], S3DIS.classes["clutter"]) for path in paths]
    instance = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    return {
        **coloured(np.concatenate(parts)),
        "classification": np.array(codes, np.uint16)[instance],
        "instance": instance,
    }


def _from_npy(path: Path, masks: list[str]) -> Columns:
    return from_matrix(np.load(path), S3DIS, masks)


def _find(root: Path) -> Iterator[Source]:
    matrices = under(root, "Area_?_*[0-9].npy")
    for path in sorted(matrices, key=lambda path: not path.parent.name.startswith("sparse")):
        spread = {"sparse": "uniform", "sparse_nonuniform": "nonuniform"}.get(path.parent.name)
        masks = [f"{spread}-{rate}" for rate in _RATES] if spread else []
        if path.parent.name != path.stem[:6]:  # which is a cache of mmaad's own
            yield Source(path.stem[:6], path.stem, path, partial(_from_npy, path, masks))
    for path in under(root, "points/Area_?_*.bin"):
        yield Source(path.stem[:6], path.stem, path, partial(from_mmdet3d, path, S3DIS.codes_of))
    for room in (path.parent for path in under(root, "Area_?/*/coord.npy")):
        load = partial(from_pointcept, room, S3DIS, "segment.npy")
        yield Source(room.parent.name, f"{room.parent.name}_{room.name}", room, load)
    for path in under(root, "Area_?/*/Annotations"):
        yield Source(path.parts[-3], "_".join(path.parts[-3:-1]), path, partial(_from_raw, path))


S3DIS = Benchmark("s3dis", {name: n for n, name in enumerate(_NAMES.split(), 1)}, ["rgb"], _LAYOUTS, _find)
