"""Score predictions against true classes."""

from pathlib import Path

import numpy as np

from mmaad.console import track
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import class_indices
from mmaad.errors import InputError
from mmaad.evaluation.confusion import Confusion, Scores
from mmaad.io.atomic import check_named
from mmaad.io.classes import ClassList, ClassTable, class_entries
from mmaad.io.files import PathLike, Paths, ScanFile, Words, find_scans, open_scan
from mmaad.io.formats.base import class_counts
from mmaad.io.formats.kitti import read_labels
from mmaad.io.outputs import pictured_rows, read_entropy
from mmaad.io.scan import CHUNK
from mmaad.io.writing import WRITABLE, Output

_PICTURED_SCANS = 3


def _find_prediction(folder: Path, truth: ScanFile, alone: bool) -> Path:
    """Under the scan's own name, or in another format."""
    paths = [folder] if alone and folder.is_file() else [Output(truth, folder, kind).path for kind in (None, *WRITABLE)]
    if not (found := [path for path in paths if path.is_file()]):
        raise InputError(f"{paths[0]}: no such file, so {truth.path} has no prediction")
    return found[0]


def _read_prediction(path: Path, truth: ScanFile, field: str | None) -> np.ndarray:
    if path.suffix.lower() == ".label":
        return read_labels(path, truth.header.count).astype(np.uint16)
    file = open_scan(path, columns=truth.given_columns and (*truth.given_columns, *([field] if field else [])))
    if file.header.count != truth.header.count:
        raise InputError(f"{path}: has {file.header.count:,} points, but {truth.path} has {truth.header.count:,}")
    for ours, theirs in zip(file.scan_chunks(), truth.scan_chunks()):
        if (abs(ours.xyz - theirs.xyz) > 0.01).any():
            raise InputError(f"{path}: does not hold the points of {truth.path} in the same order")
    return file.read_classes(field or "classification")


def _report(
    path: Path,
    scored: list[tuple[float, ScanFile, Path]],
    field: str | None,
    codes: list[int],
    confusion: Confusion,
    scores: Scores,
) -> None:
    from mmaad.evaluation.report import Pictured, write_report

    scored, pictured = sorted(scored, key=lambda entry: entry[0]), []
    for number in np.unique(np.linspace(0, len(scored) - 1, _PICTURED_SCANS).round().astype(int)):
        accuracy, file, prediction = scored[number]
        step, entropy = pictured_rows(file.header.count).step, read_entropy(prediction)
        scan, rows = file.read_every(step).finite()
        both = file.read_classes()[::step][rows], _read_prediction(prediction, file, field)[::step][rows]
        if len(rows):
            pictured.append(
                Pictured(file.name, accuracy, scan.xyz * scan.units, *both, None if entropy is None else entropy[rows])
            )
    write_report(path, scores, confusion, codes, pictured, len(scored))


def evaluate(
    predictions: PathLike,
    truth: Paths,
    *,
    classes: ClassList | None = None,
    field: str | None = None,
    report: PathLike | None = None,
    columns: Words = None,
    keep: Words = None,
) -> Scores:
    """Compare the folder that `predict` wrote with the scans `truth`, over all their points together.

    Args:
        classes: those to score; the default is every true code but 0. Points of any other true class are left
            out, and predicting any other class is a miss.
        field: the field that `predict` was told to write.
        report: also write this HTML page, with the scores, the confusion matrix and pictures.
        columns, keep: as for every verb; see `mmaad.inspect`. Kept classes are not scored.
    """
    files = find_scans(truth, columns, keep)
    paths = [_find_prediction(Path(predictions), file, len(files) == 1) for file in files]
    if report:
        check_named(Path(report), ".html", [*paths, *(part for file in files for part in file.inputs)])
    table = ClassTable(files)
    codes = list(dict.fromkeys(table.codes(class_entries(classes), invent=False)))
    codes = codes or sorted({code for file in files for code in class_counts(file.read_classes())} - {0})
    codes = [code for code in codes if code not in files[0].keep]
    if len(codes) > IGNORE_INDEX:
        raise InputError(f"there are {len(codes)} classes, above the limit of {IGNORE_INDEX}; list some in --classes")
    confusion, scored = Confusion(len(codes)), []
    for file, path in track(list(zip(files, paths)) if codes else [], "Scoring"):
        both = file.read_classes(), _read_prediction(path, file, field)
        own = Confusion(len(codes))
        for start in range(0, file.header.count, CHUNK):
            own.add(*(class_indices(values[start : start + CHUNK], codes) for values in both))
        confusion.counts += own.counts
        scored += [(100 * own.counts.trace() / own.counts.sum(), file, path)] if own.counts.any() else []
    if not confusion.counts.any():
        raise InputError(
            f"{files[0].path}{' and the other true scans' if files[1:] else ''}: no point has a class to score"
        )
    scores = confusion.scores([table.name(code) for code in codes])
    if report:
        _report(Path(report), scored, field, codes, confusion, scores)
    return scores
