"""The click file: one row a point that a person has labelled, or is asked to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path

import numpy as np
from filelock import FileLock

from mmaad.errors import InputError
from mmaad.io.atomic import write_text
from mmaad.io.picking import TOLERANCE, read_picking_list
from mmaad.io.sheet import Sheet, as_text

COLUMNS = ("scan", "index", "x", "y", "z", "class")
SKIP = "skip"


@dataclass(frozen=True)
class Click:
    """A row of the click file."""

    row: int  # counted from 1, as a spreadsheet shows it
    scan: str  # may be empty
    index: int | None
    xyz: tuple[float, ...]
    tolerance: tuple[float, ...]  # half of each coordinate's last written digit, or of a millimetre
    answer: str  # a code, a name, `SKIP`, or empty while the question is open

    @property
    def is_label(self) -> bool:
        return self.answer not in ("", SKIP)


class ClickFile:
    """A click file in memory. Rows and columns that mmaad does not know are kept."""

    def __init__(self, path: Path, sheet: Sheet, picked: bool = False) -> None:
        self.path, self._sheet, self.picked = path, sheet, picked

    @classmethod
    def read(cls, path: Path) -> "ClickFile":
        """A click file, a picking list from CloudCompare, or a folder of picking lists."""
        if path.is_dir():
            sheets = [sheet for part in sorted(path.glob("*.txt")) if (sheet := read_picking_list(part))]
            if not sheets:
                raise InputError(f"{path}: is a folder without picking lists")
            return cls(path, Sheet([sheets[0].rows[0], *(row for sheet in sheets for row in sheet.rows[1:])]), True)
        if sheet := read_picking_list(path):
            return cls(path, sheet, True)
        return cls(path, Sheet.read(path, ("x", "y", "z", "class")))

    @classmethod
    def read_or_start(cls, path: Path) -> "ClickFile":
        return cls.read(path) if path.exists() and path.stat().st_size else cls(path, Sheet.empty(COLUMNS))

    @classmethod
    @contextmanager
    def editing(cls, path: Path) -> Iterator["ClickFile"]:
        """Lock and reread the file, then replace it atomically when the block ends well."""
        with lock_clicks(path):
            file = cls.read_or_start(path)
            if file.picked:
                raise InputError(f"{path}: is a picking list, which cannot take rows; add the header class,x,y,z")
            yield file
            file._sheet.write(path)

    def _number(self, row: int, column: str) -> Decimal:
        text = self._sheet.cell(row, column)
        try:
            value = Decimal(text.replace(",", ".").replace("\u2212", "-"))
        except InvalidOperation:
            value = Decimal("NaN")
        if not value.is_finite() or abs(value) > 1e15:
            raise InputError(f"{self.path}, row {row + 1}: {column} is {text!r}, which is not a plain number")
        return value

    def _click(self, row: int) -> Click:
        sheet = self._sheet
        if "".join(sheet.rows[row][len(sheet.rows[sheet.header]) :]).strip():
            raise InputError(f"{self.path}, row {row + 1}: has more cells than the header has names")
        xyz = [self._number(row, axis) for axis in "xyz"]
        tolerance = tuple(10.0 ** min(max(int(value.as_tuple().exponent), -3), 0) / 2 for value in xyz)
        tolerance = tuple(max(value, TOLERANCE) for value in tolerance) if self.picked else tolerance
        # The index is only a hint, so one that a spreadsheet has mangled is dropped.
        index = re.fullmatch(r"(\d{1,15})([.,]0*)?", sheet.cell(row, "index"))
        answer = sheet.cell(row, "class")
        return Click(
            row + (not self.picked),
            sheet.cell(row, "scan"),
            int(index[1]) if index else None,
            tuple(map(float, xyz)),
            tolerance,
            SKIP if answer.lower().rstrip(".") == SKIP else answer,
        )

    def clicks(self) -> list[Click]:
        return [self._click(row) for row in self._sheet.records()]

    def append(self, scan: str, index: int, xyz: np.ndarray, answer: str = "") -> None:
        """Add a row, with the decimal mark that the file's first row uses."""
        first = next(self._sheet.records(), None)
        comma = first is not None and any("," in self._sheet.cell(first, axis) for axis in "xyz")
        place = {axis: f"{value:.3f}".replace(".", "," if comma else ".") for axis, value in zip("xyz", xyz)}
        self._sheet.append({"scan": as_text(scan), "index": str(index), **place, "class": as_text(answer)})

    def answer(self, click: Click, answer: str) -> None:
        self._sheet.set(click.row - 1, "class", as_text(answer))

    def remove(self, click: Click) -> None:
        """The rows below it move up, so their `Click`s are void."""
        del self._sheet.rows[click.row - 1]

    def export_open(self, target: Path) -> int:
        """Write the unanswered points for CloudCompare, which shows the last column as their labels."""
        points = [click for click in self.clicks() if not click.answer]
        lines = [f"{','.join(f'{value:.3f}' for value in click.xyz)},Point #{click.row}\n" for click in points]
        write_text(target, "//X,Y,Z,Name\n" + "".join(lines))
        return len(points)


def is_click_file(path: Path) -> bool:
    """Whether a text file is one that mmaad has written clicks to, or that has a click file's own columns."""
    with path.open("rb") as stream:
        top = stream.read(2000).lower()
    own_columns = b"class" in top and re.search(rb"(?<![a-z_])scan(?![a-z_ ])", top) is not None
    return own_columns or path.with_name(f".{path.name}.lock").exists()


def lock_clicks(path: Path) -> FileLock:
    """The lock that every writer of a click file, or of its class table, holds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"), is_singleton=True)
