"""Points as lines of text: `.xyz`, `.txt`, `.csv` and `.pts`, with or without a header."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import ClassVar

import numpy as np

from mmaad.errors import InputError
from mmaad.io.atomic import write_text
from mmaad.io.columns import XYZ, Columns, find_roles, name_columns
from mmaad.io.formats.base import Header, ScanFile
from mmaad.io.formats.records import as_words, edit_lines
from mmaad.io.sheet import as_text

MAX_BYTES = 400_000_000
# A comment (but not a spreadsheet's error, such as #N/A), a count of points as in PTS, or nothing.
_EMPTY = re.compile(r'\s*(#(?![A-Z/0]+[!?]|N/A).*|//.*|\d+|[\s,;|"]*)\s*$')


def _cells(line: str, delimiter: str | None) -> list[str]:
    return [cell.strip().strip('"') for cell in line.lstrip("\ufeff").split(delimiter)]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


@dataclass(frozen=True)
class _Layout:
    start: int  # the first line of data
    title: int | None  # the line that names the columns
    delimiter: str | None  # None is white space
    decimal: str
    numeric: list[int]  # the cells that hold numbers
    cells: int


def find_layout(path: Path) -> _Layout | None:
    """From the first line with three numbers, if there is one near the top."""
    with path.open(encoding="utf-8", errors="replace") as stream:
        lines = list(islice(iter(lambda: stream.readline(1 << 16), ""), 200))
    for start, line in enumerate(lines):
        for delimiter in () if _EMPTY.match(line) else (";", "|", ",", "\t", None):
            cells = _cells(line, delimiter)
            numeric = [n for n, cell in enumerate(cells) if _number(cell) is not None]
            split_numbers = any(len(cell.split()) > 1 and _number(cell.split()[0]) is not None for cell in cells)
            if len(numeric) >= 3 and not (delimiter == "," and split_numbers):
                named = [n for n in range(start) if set(XYZ) <= find_roles(_cells(lines[n], delimiter)).keys()]
                comma = delimiter != "," and any("," in later for later in lines[start:])
                if named:  # the header, not the first row, says where the data starts and which columns matter
                    titles = _cells(lines[named[-1]].lstrip("\ufeff#/ "), delimiter)
                    start, numeric = named[-1] + 1, sorted({*numeric, *map(titles.index, find_roles(titles).values())})
                return _Layout(
                    start, named[-1] if named else None, delimiter, "," if comma else ".", numeric, len(cells)
                )
    return None


class TextFile(ScanFile):
    NEW_NAMES: ClassVar = {"classification": "Classification"}

    @cached_property
    def _layout(self) -> _Layout:
        if self.path.stat().st_size > MAX_BYTES:
            raise InputError(f"{self.path}: is above the limit of {MAX_BYTES // 10**6} MB for text; convert it to LAZ")
        if (layout := find_layout(self.path)) is None:
            raise InputError(f"{self.path}: has no lines of three or more numbers in UTF-8, so it is not a point cloud")
        return layout

    def _lines(self) -> tuple[list[str], list[int]]:
        """Every line, and which are points."""
        start = self._layout.start
        try:
            lines = self.path.read_bytes().decode().splitlines(keepends=True)
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path}: is not UTF-8 text ({error})") from error
        return lines, [n for n in range(start, len(lines)) if not _EMPTY.match(lines[n])]

    def _parse(self, lines: list[str], rows: list[int]) -> np.ndarray:
        layout = self._layout
        text = (lines[n].lstrip("\ufeff").replace(layout.decimal, ".") for n in rows)
        try:
            if any(len(lines[n].split(layout.delimiter)) != layout.cells for n in rows):
                raise ValueError
            return np.loadtxt(
                text, comments=None, delimiter=layout.delimiter, usecols=layout.numeric, ndmin=2, quotechar='"'
            )
        except ValueError:
            return np.array([self._parse_line(lines[n], n + 1) for n in rows], float)

    def _parse_line(self, line: str, number: int) -> list[float | None]:
        """Slowly, with an empty cell as NaN and a message for anything else."""
        layout, cells = self._layout, _cells(line, self._layout.delimiter)
        if len(cells) != layout.cells or len(cells) <= layout.numeric[-1]:
            raise InputError(f"{self.path}, line {number}: has {len(cells)} cells, not {layout.cells}")
        values = [_number(cells[n] or "nan") for n in layout.numeric]
        if None in values:
            raise InputError(
                f"{self.path}, line {number}: {cells[layout.numeric[values.index(None)]]!r} is not a number"
            )
        return values

    def _read_header(self) -> Header:
        (lines, rows), layout = self._lines(), self._layout
        if layout.title is None:
            names = name_columns(self.path, self._parse(lines, rows[:: 1 + len(rows) // 5000]), self.given_columns)
        else:
            titles = _cells(lines[layout.title].lstrip("\ufeff#/ "), layout.delimiter)
            if len(titles) <= layout.numeric[-1] or (layout.delimiter is None and len(titles) != layout.cells):
                raise InputError(
                    f"{self.path}, line {layout.start + 1}: has {layout.cells} cells, but the header has {len(titles)}"
                )
            names = [titles[n] if titles[n] not in titles[:n] else f"column_{n + 1}" for n in layout.numeric]
        return Header("text", len(rows), names)

    def _load(self) -> Columns:
        return dict(zip(self.header.names, self._parse(*self._lines()).T))

    def write(self, target: Path, changes: Columns) -> None:
        (lines, rows), layout = self._lines(), self._layout
        positions = dict(zip(self.header.names, layout.numeric))
        edits = {positions.get(name, name): values for name, values in changes.items()}
        for n, line in zip(rows, edit_lines([lines[n] for n in rows], edits, layout.delimiter, layout.decimal)):
            lines[n] = line
        if layout.title is not None:
            titles: dict[int | str, np.ndarray] = {n: np.array([as_text(n)]) for n in changes if n not in positions}
            (lines[layout.title],) = edit_lines([lines[layout.title]], titles, layout.delimiter)
        write_text(target, "".join(lines))

    @classmethod
    def write_new(cls, target: Path, columns: Columns) -> None:
        gap = "," if target.suffix.lower() == ".csv" else " "
        titles = [as_text(re.sub(r"[\s,]", "_", cls.NEW_NAMES.get(name, name))) for name in columns]
        write_text(target, "".join(f"{gap.join(row)}\n" for row in [titles, *zip(*map(as_words, columns.values()))]))
