"""Stand in for a person, by reading the scans' true classes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmaad.apis.options import check_budget, check_seed
from mmaad.console import counted, quiet, say, track
from mmaad.datasets.annotation import count_for_rate, draw_labels, one_per_object, scene_rng, share_out
from mmaad.errors import InputError
from mmaad.io.atomic import check_outputs
from mmaad.io.classes import ClassList, ClassTable, class_entries
from mmaad.io.clicks import SKIP, ClickFile
from mmaad.io.files import PathLike, Paths, ScanFile, Words, find_scans
from mmaad.io.formats.base import has_class
from mmaad.io.matching import match_clicks


def _is_known(truth: np.ndarray, wanted: Sequence[int]) -> np.ndarray:
    return has_class(truth, wanted) if wanted else truth != 0


def _answer(file: ClickFile, scans: Sequence[ScanFile], table: ClassTable, wanted: Sequence[int]) -> int:
    questions = [click for click in file.clicks() if not click.answer]
    matches = match_clicks(questions, scans, file.path)
    if questions and not matches:
        raise InputError(f"{file.path}: none of its open rows is on the scans that were passed")
    for scan in scans:
        if scan.name in matches:
            clicks, rows = zip(*matches[scan.name])
            truth = scan.read_classes()[list(rows)]
            for click, code, known in zip(clicks, truth, _is_known(truth, wanted)):
                file.answer(click, table.name(code) if known else SKIP)
    return sum(map(len, matches.values()))


def _draw(
    file: ClickFile,
    scans: Sequence[ScanFile],
    table: ClassTable,
    wanted: Sequence[int],
    clicks: int | None,
    rate: float | None,
    clusters: int | None,
    seed: int,
) -> int:
    with quiet():
        taken = match_clicks(file.clicks(), scans, file.path)

    def read(scan: ScanFile) -> tuple[np.ndarray, np.ndarray]:
        truth = scan.read_classes()
        free = _is_known(truth, wanted) & ~has_class(truth, scan.keep)
        free &= np.concatenate([np.isfinite(chunk.xyz).all(1) for chunk in scan.scan_chunks()])
        free[[row for _, row in taken.get(scan.name, [])]] = False
        return truth, np.flatnonzero(free)

    sizes = [len(read(scan)[1]) for scan in track(scans, "Reading")]
    if (clicks or 1) > sum(sizes):
        where = scans[0].path if len(scans) == 1 else "the scans"
        raise InputError(f"{where}: only {counted(sum(sizes), 'point')} with a true class can still be clicked")
    counts = [min(size, count_for_rate(rate or 1, scan.header.count)) for size, scan in zip(sizes, scans)]
    added = 0
    for scan, count in track(list(zip(scans, share_out(clicks, sizes) if clicks else counts)), "Drawing"):
        if count:
            (truth, free), rng = read(scan), scene_rng(seed, scan.name)
            if clicks or rate:
                places = scan.read().xyz[free] * scan.frame.units if clusters else free
                rows = np.sort(free[draw_labels(places, count, rng, clusters)])
            else:
                rows = np.sort(free[one_per_object(truth[free], scan.read_field("instance")[free], rng)])
            for row, xyz in zip(rows, scan.read_rows(rows)):
                file.append(scan.name, row, xyz, table.name(truth[row]))
            added += len(rows)
    return added


def simulate(
    scans: Paths,
    labels: PathLike,
    *,
    clicks: int | None = None,
    rate: float | None = None,
    per_object: bool = False,
    answer: bool = False,
    clusters: int | None = None,
    classes: ClassList | None = None,
    columns: Words = None,
    keep: Words = None,
    seed: int = 0,
) -> int:
    """Add true labels to the click file `labels`, and return how many. No answered row is changed.

    Args:
        clicks: draw this many over all scans, shared out by their sizes.
        rate: or draw this fraction of each scan's points, at least one.
        per_object: or draw one a true object.
        answer: or answer the open rows; `skip` where the true class is not among `classes`.
        clusters: gather each scan's draws in this many clusters (AADNet's G) instead of spreading them.
        classes: the classes that can be labelled. The default is every code but 0.
        columns, keep: as for every verb; see `mmaad.inspect`.
    """
    if (clicks is not None) + (rate is not None) + per_object + answer != 1:
        raise InputError("give exactly one of --clicks, --rate, --per-object and --answer")
    check_budget(clicks, rate)
    check_seed(seed)
    if clusters is not None and clusters < 1:
        raise InputError(f"--clusters must be at least 1, not {clusters}")
    if clusters and (per_object or answer):
        raise InputError("--clusters goes with --clicks or --rate")
    files, path = find_scans(scans, columns, keep), Path(labels)
    check_outputs([path], [part for file in files for part in file.inputs])
    if answer and not path.exists():
        raise InputError(f"{path}: no such file")
    table = ClassTable(files, path)
    wanted = table.codes(class_entries(classes), invent=False)
    with ClickFile.editing(path) as file:
        count = (
            _answer(file, files, table, wanted)
            if answer
            else _draw(file, files, table, wanted, clicks, rate, clusters, seed)
        )
        table.save()
    say(f"{'Answered' if answer else 'Added'} {counted(count, 'click')} in {path}")
    return count
