"""The labels that training may see: those of a click file, or else the scans' own class field."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmaad.console import counted, say
from mmaad.datasets import IGNORE_INDEX
from mmaad.errors import InputError
from mmaad.io.classes import ClassList, ClassTable, check_codes, class_entries, describe_class
from mmaad.io.clicks import Click, ClickFile
from mmaad.io.files import ScanFile
from mmaad.io.formats.base import class_counts
from mmaad.io.matching import match_clicks
from mmaad.io.scan import CHUNK

_MOST_LABELS = 3_000_000  # of one class
Answers = dict[str, tuple[np.ndarray, np.ndarray]]  # for each scan's name, labelled rows and their class codes


@dataclass(frozen=True)
class Labels:
    """Sparse labels. A class's index is its position in `codes`."""

    codes: list[int]
    table: ClassTable
    answers: Answers

    @property
    def names(self) -> list[str]:
        return [self.table.name(code) for code in self.codes]

    def counts(self) -> np.ndarray:
        """Labels a class, (classes,)."""
        codes = np.concatenate([codes for _, codes in self.answers.values()])
        return np.bincount(class_indices(codes, self.codes), minlength=len(self.codes))

    def mask(self, scan: ScanFile) -> np.ndarray:
        """Each point's class index (N,), `IGNORE_INDEX` where it has no label."""
        mask = np.full(scan.header.count, IGNORE_INDEX, np.uint8)
        if scan.name in self.answers:
            rows, codes = self.answers[scan.name]
            mask[rows] = class_indices(codes, self.codes)
        return mask

    def describe(self) -> str:
        names = map(describe_class, self.codes, self.names)
        return ", ".join(f"{name}: {count:,}" for name, count in zip(names, self.counts()))


def class_indices(values: np.ndarray, codes: Sequence[int]) -> np.ndarray:
    """The position in `codes` of each value, or `IGNORE_INDEX`."""
    lookup = np.full(max(int(values.max(initial=0)), *codes) + 1, IGNORE_INDEX, np.uint8)
    lookup[list(codes)] = range(len(codes))
    return lookup[values]


def _codes(answers: Answers) -> list[int]:
    return sorted({code for _, codes in answers.values() for code in np.unique(codes).tolist()})


def _from_clicks(
    scans: Sequence[ScanFile], path: Path, table: ClassTable, entries: list[str], needed: bool = True
) -> Answers:
    clicks = [click for click in ClickFile.read(path).clicks() if click.is_label]
    if not clicks:
        raise InputError(f"{path}: has no answered clicks; fill in its 'class' column")
    try:
        codes = dict(zip(clicks, table.codes([click.answer for click in clicks] + entries)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    answers: Answers = {}
    for name, matched in match_clicks(clicks, scans, path).items():
        first: dict[int, Click] = {}
        for click, row in matched:
            if codes[other := first.setdefault(row, click)] != codes[click]:
                both = f"{other.answer!r} and {click.answer!r}"
                raise InputError(f"{path}, rows {other.row} and {click.row}: give one point two classes, {both}")
        answers[name] = np.array(list(first)), np.array([codes[click] for click in first.values()])
    if needed and not answers:
        raise InputError(f"{path}: none of its answered clicks is on the scans that were passed")
    return answers


def _from_class_field(scans: Sequence[ScanFile], listed: bool) -> Answers:
    """Code 0 is no label. Nor is 1, "unassigned", where most points have it and no list of classes says otherwise.

    Of a class with a vast number of labels, an even sample is kept.
    """
    totals = sum((Counter(class_counts(scan.existing_classes())) for scan in scans), Counter[int]())
    blank = {*scans[0].keep, *([] if listed else [0])}
    if not listed and 2 * totals[1] > totals.total():
        say("Most points have code 1, so it is read as 'no label'. To make it a class, list it in --classes.")
        blank.add(1)
    answers: Answers = {}
    for scan in scans:
        codes, parts = scan.existing_classes(), [np.zeros(0, int)]
        for start in range(0, len(codes), CHUNK):
            chunk = codes[start : start + CHUNK]
            parts += [
                start + np.flatnonzero(chunk == c)[:: 1 + totals[c] // _MOST_LABELS] for c in totals.keys() - blank
            ]
        rows = np.sort(np.concatenate(parts))
        answers[scan.name] = rows, codes[rows]
    return answers


def answers_so_far(scans: Sequence[ScanFile], clicks: Path, needed: bool = True) -> Labels:
    """The labels of a click file that has some, in however few classes. Unless `needed`, all may be elsewhere."""
    table = ClassTable(scans, clicks)
    answers = _from_clicks(scans, clicks, table, [], needed)
    return Labels(_codes(answers), table, answers)


def load_labels(scans: Sequence[ScanFile], clicks: Path | None, classes: ClassList | None = None) -> Labels:
    """Read and check the labels. With a click file, the scans' own classes are never opened.

    `classes` names classes, and leaves out the labels of any that it does not list.
    """
    table, entries = ClassTable(scans, clicks), class_entries(classes)
    answers = _from_clicks(scans, clicks, table, entries) if clicks else _from_class_field(scans, bool(entries))
    codes = _codes(answers)
    if wanted := table.codes(entries):
        if others := sum(np.count_nonzero(~np.isin(held, wanted)) for _, held in answers.values()):
            say(f"Left out {counted(int(others), 'label')} of classes that are not listed.")
        if unseen := [describe_class(code, table.name(code)) for code in wanted if code not in codes]:
            say(f"No labels, so never predicted: {', '.join(unseen)}.")
        codes = [code for code in codes if code in wanted]
    source = clicks or f"the class field of {scans[0].path}{' and the other scans' if scans[1:] else ''}"
    if len(codes) < 2:
        held = f"only class {describe_class(codes[0], table.name(codes[0]))}" if codes else "no labels"
        raise InputError(f"{source}: has {held}; at least two classes are needed")
    if len(codes) > IGNORE_INDEX:
        raise InputError(f"{source}: has {len(codes)} classes, above the limit of {IGNORE_INDEX}")
    check_codes(codes, scans)
    kept = {name: np.isin(held, codes) for name, (_, held) in answers.items()}
    return Labels(codes, table, {n: (r[kept[n]], c[kept[n]]) for n, (r, c) in answers.items() if kept[n].any()})
