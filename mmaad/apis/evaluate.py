"""Score predictions against true classes."""

from pathlib import Path

import numpy as np

from mmaad.console import track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import class_indices
from mmaad.errors import InputError
from mmaad.evaluation.confusion import Confusion, Scores
from mmaad.io.classes import ClassList, ClassTable, class_entries
from mmaad.io.files import FORMATS, PathLike, Paths, ScanFile, find_scans, open_scan


def _read_prediction(path: Path, truth: ScanFile) -> np.ndarray:
    predicted = truth.format.read_classes(path)
    if len(predicted) != truth.header.count:
        raise InputError(f"{path}: has {len(predicted):,} points, but {truth.path} has {truth.header.count:,}")
    if path.suffix.lower() in FORMATS and not np.allclose(open_scan(path).read().xyz, truth.read().xyz, 0, 0.01, True):
        raise InputError(f"{path}: does not hold the points of {truth.path} in the same order")
    return predicted


def evaluate(predictions: PathLike, truth: Paths, *, classes: ClassList | None = None) -> Scores:
    """Compare the folder that `predict` wrote with the scans `truth`, over all their points together.

    `classes` are those to score; the default is every true code but 0. Points of any other true class are
    left out, and predicting any other class is a miss.
    """
    files, folder = find_scans(truth), Path(predictions)
    paths = [folder if folder.is_file() and len(files) == 1 else folder / file.output_name for file in files]
    for file, path in zip(files, paths):
        if not path.is_file():
            raise InputError(f"{path}: no such file, so {file.path} has no prediction")
    table = ClassTable(files)
    codes = list(dict.fromkeys(table.codes(class_entries(classes), invent=False)))
    codes = codes or sorted({int(code) for file in files for code in np.unique(file.read_classes())} - {0})
    if len(codes) > IGNORE_INDEX:
        raise InputError(f"there are {len(codes)} classes, above the limit of {IGNORE_INDEX}; list some in --classes")
    confusion = Confusion(len(codes))
    for file, path in track(list(zip(files, paths)) if codes else [], "Scoring"):
        confusion.add(class_indices(file.read_classes(), codes), class_indices(_read_prediction(path, file), codes))
    if not confusion.counts.any():
        raise InputError(
            f"{files[0].path}{' and the other true scans' if files[1:] else ''}: no point has a class to score"
        )
    return confusion.scores([table.name(code) for code in codes])
