"""Classes: the codes that files hold, and the names that people give them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from mmaad.errors import InputError
from mmaad.io.clicks import SKIP, ClickFile, lock_clicks
from mmaad.io.files import ScanFile
from mmaad.io.sheet import Sheet, as_text
from mmaad.io.writing import check_code

ClassList = str | Iterable[int | str] | Mapping[str, int]  # "1,2,6", "ground,wire=14", or the same in Python


def _as_code(text: str) -> int | None:
    match = re.fullmatch(r"\+?(\d{1,9})([.,]0*)?", text.strip())
    return int(match[1]) if match else None


def _key(name: str) -> str:
    return re.sub(r"[\s\0_-]+", " ", unicodedata.normalize("NFKC", name)).strip(" .").casefold()


def _split(text: str) -> tuple[str | None, int | None]:
    """The name and the code in "2", "ground" or "wire=14"."""
    if (code := _as_code(text)) is not None:
        return None, code
    name, _, tail = text.rpartition("=")
    if name.strip() and (code := _as_code(tail)) is not None:
        return name.strip(), code
    if re.fullmatch(r"[-+]?[\d.,]+", text.strip()):
        raise InputError(f"class {text!r} is neither a name nor a code, which is a whole number from 0 up")
    if _key(text) == SKIP:
        raise InputError(f"{SKIP!r} cannot be a class: it marks a point that could not be judged")
    return text.strip(), None


def class_entries(classes: ClassList | None) -> list[str]:
    """The entries of a `--classes` list."""
    if isinstance(classes, Mapping):
        return [f"{name}={code}" for name, code in classes.items()]
    entries = classes.split(",") if isinstance(classes, str) else map(str, () if classes is None else classes)
    return [entry for entry in entries if entry.strip()]


def check_codes(codes: Iterable[int], scans: Sequence[ScanFile]) -> None:
    """Refuse a code that a scan's own class field cannot hold."""
    for scan in scans:
        check_code(max(codes), scan.header.max_code, scan.path, scan.header.format)


def table_path(clicks: Path) -> Path:
    """The class table stays beside the click file: `clicks.classes.csv` for `clicks.csv`."""
    return clicks.absolute().with_suffix(".classes.csv")


class ClassTable:
    """Names and their codes. Names match in any letter case, with spaces, hyphens or underscores."""

    def __init__(self, scans: Sequence[ScanFile], clicks: Path | None = None) -> None:
        self._scans, self._clicks = scans, clicks
        self._named: dict[str, tuple[str, int]] = {}
        self.freely_coded: list[int] = []  # codes that were picked here, and that the user should be told
        self._load()

    def _load(self) -> Sheet:
        if self._clicks is None or not (path := table_path(self._clicks)).exists():
            return Sheet.empty(("name", "code"))
        sheet = Sheet.read(path, ("name", "code"))
        for row in sheet.records():
            if (code := _as_code(sheet.cell(row, "code"))) is None:
                raise InputError(f"{path}, row {row + 1}: {sheet.cell(row, 'code')!r} is not a class code")
            self._define(sheet.cell(row, "name"), code)
        return sheet

    def _define(self, name: str, code: int) -> None:
        held = self._named.setdefault(_key(name), (name, code))[1]
        if held != code:
            where = f"; see {table_path(self._clicks)}" if self._clicks else ""
            raise InputError(f"class {name!r} is given two codes, {held} and {code}{where}")

    def codes(self, entries: Sequence[str], invent: bool = True) -> list[int]:
        """The code of each entry. A new name gets its format's usual code, or else a free one if `invent`."""
        parsed = {entry: _split(entry) for entry in entries}
        for name, code in parsed.values():
            if name is not None and code is not None:
                self._define(name, code)
        usual = {key: code for scan in self._scans for key, code in scan.CLASS_CODES.items()}
        bare = [name for name, code in parsed.values() if name is not None and code is None]
        given = {code for _, code in self._named.values()}
        for name in bare:
            if _key(name) not in self._named and usual.get(_key(name)) not in (None, *given):
                self._define(name, usual[_key(name)])
        taken = {*usual.values(), *(code for _, code in [*parsed.values(), *self._named.values()])}
        limit = min(scan.header.max_code for scan in self._scans)
        free = (code for code in chain(range(64, limit + 1), range(23, 32)) if code not in taken)
        for name in bare:
            if _key(name) not in self._named:
                if not invent or (code := next(free, None)) is None:
                    raise InputError(f"class {name!r} has no code; give it one, as in '{name}=14'")
                self._define(name, code)
                self.freely_coded.append(code)
        resolved = {e: c if c is not None else self._named[_key(n or "")][1] for e, (n, c) in parsed.items()}
        return [resolved[entry] for entry in entries]

    def name(self, code: int) -> str:
        """The name that the user gave this code, or the code as text."""
        return next((name for name, held in self._named.values() if held == code), str(code))

    @property
    def named_codes(self) -> list[int]:
        """In the order that they were named."""
        return list(dict.fromkeys(code for _, code in self._named.values()))

    def rename(self, code: int, name: str) -> None:
        """In the table and in the click file's rows. An interruption leaves both names valid."""
        assert self._clicks is not None
        name = name.strip()
        if not _key(name) or _split(name)[1] is not None:
            raise InputError(f"{name!r} is not a name: a class keeps its code")
        with lock_clicks(self._clicks):
            with ClickFile.editing(self._clicks) as file:
                clicks = [click for click in file.clicks() if click.is_label]
                for click, held in zip(clicks, self.codes([click.answer for click in clicks])):
                    if held == code:
                        file.answer(click, name)
                self._define(name, code)
                self.save()
            sheet = self._load()
            first, *others = (row for row in sheet.records() if _as_code(sheet.cell(row, "code")) == code)
            sheet.set(first, "name", as_text(name))
            sheet.rows = [cells for row, cells in enumerate(sheet.rows) if row not in others]
            sheet.write(table_path(self._clicks))

    def save(self) -> None:
        """Add new names to the table beside the click file, so that they keep their codes."""
        if self._clicks is None or not self._named:
            return
        with lock_clicks(self._clicks):
            sheet = self._load()
            saved = {_key(sheet.cell(row, "name")) for row in sheet.records()}
            for key, (name, code) in self._named.items():
                if key not in saved:
                    sheet.append({"name": as_text(name), "code": str(code)})
            if self._named.keys() - saved:
                sheet.write(table_path(self._clicks))


def describe_class(code: int, name: str) -> str:
    """ "2 (ground)", or "2" for a class without a name."""
    return name if name == str(code) else f"{code} ({name})"
