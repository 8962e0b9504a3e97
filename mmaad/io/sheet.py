"""A CSV file as people and spreadsheets save it, read so that it can be written back with nothing lost."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mmaad.errors import InputError
from mmaad.io.atomic import write_text
from mmaad.io.columns import XYZ, find_roles, plain_name

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_text(value: str) -> str:
    """A cell that no spreadsheet takes for a formula. `Sheet.cell` undoes this."""
    return f"'{value}" if _FORMULA.match(value) else value


def read_utf8(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not text in UTF-8 ({error}); save it as 'CSV UTF-8'") from error


def _names(row: Sequence[str]) -> list[str]:
    """The columns' names as mmaad spells them. Other programs' names for x, y, z and the class count too."""
    standard = {name: role for role, name in find_roles(row).items() if role in (*XYZ, "classification")}
    return [standard.get(name, plain_name(name)).replace("classification", "class") for name in row]


@dataclass
class Sheet:
    """Every row of the file as it was, titles and empty rows too. `rows[header]` names the columns."""

    rows: list[list[str]]
    header: int = 0
    delimiter: str = ","
    line_end: str = "\n"
    mark: str = ""  # the byte-order mark, which tells Excel that the file is UTF-8
    columns: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self.columns = {name: n for n, name in enumerate(_names(self.rows[self.header]))}

    @classmethod
    def read(cls, path: Path, required: Collection[str]) -> "Sheet":
        """The header is the first row that has the `required` names, with any of the usual separators."""
        text = read_utf8(path)
        try:
            body = text.removeprefix("\ufeff")
            for delimiter in ",;\t| ":
                rows = list(csv.reader(io.StringIO(body, newline=""), delimiter=delimiter, skipinitialspace=True))
                for n, row in enumerate(rows[:100]):
                    names = _names(row)
                    if set(required) <= set(names):
                        if twice := [name for name in required if names.count(name) > 1]:
                            raise InputError(f"{path}: has two columns named {twice[0]!r}")
                        line_end = "\r\n" if "\r\n" in body else "\n"
                        return cls(rows, n, delimiter, line_end, text[: len(text) - len(body)])
        except csv.Error as error:
            raise InputError(f"{path}: is not a CSV file ({error})") from error
        raise InputError(f"{path}: has no header row with the columns {', '.join(required)}")

    def records(self) -> Iterator[int]:
        """The positions in `rows` of the data: what is below the header and not empty."""
        return (n for n in range(self.header + 1, len(self.rows)) if "".join(self.rows[n]).strip())

    def cell(self, row: int, column: str) -> str:
        """Empty where the row or the file has no such column."""
        cells, position = self.rows[row], self.columns.get(column)
        value = cells[position].strip() if position is not None and position < len(cells) else ""
        return value[1:] if value.startswith("'") and _FORMULA.match(value) else value

    def set(self, row: int, column: str, value: str) -> None:
        """A new column goes beyond the last cell of every row."""
        if column not in self.columns:
            self.columns[column] = max(map(len, self.rows[self.header :]))
            self.set(self.header, column, column)
        cells, position = self.rows[row], self.columns[column]
        cells += [""] * (position + 1 - len(cells))
        cells[position] = value

    def append(self, values: Mapping[str, str]) -> None:
        self.rows.append([""] * len(self.rows[self.header]))
        for column, value in values.items():
            self.set(len(self.rows) - 1, column, value)

    @classmethod
    def empty(cls, columns: Sequence[str]) -> "Sheet":
        return cls([list(columns)])

    def write(self, path: Path) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.line_end).writerows(self.rows)
        write_text(path, self.mark + text.getvalue())
