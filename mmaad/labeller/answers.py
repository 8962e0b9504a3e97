"""The click file as the page sees it. The file is the only record: each call reads it anew."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmaad.console import quiet
from mmaad.errors import InputError
from mmaad.evaluation.render import class_colours
from mmaad.io.classes import ClassTable, check_codes
from mmaad.io.clicks import SKIP, Click, ClickFile, lock_clicks
from mmaad.io.files import ScanFile
from mmaad.io.matching import match_clicks

Point = tuple[int, int]  # a position in the job's files, and a row of that file
Answer = int | str | None  # a class code, `SKIP`, "" for an open row, or None for no row
Place = tuple[str, int | None, tuple[float, ...]]  # all that a row says of its point


class ConflictError(InputError):
    """Another writer got there first."""


def _place(click: Click) -> Place:
    return click.scan, click.index, click.xyz


def locate(files: Sequence[ScanFile], clicks: Sequence[Click], path: Path) -> dict[Place, Point | None]:
    """Each row's point, or None if it is on a scan that was not passed. This reads the scans."""
    with quiet():
        matches = match_clicks(clicks, files, path)
    found = {_place(c): (n, int(row)) for n, file in enumerate(files) for c, row in matches.get(file.name, ())}
    return {**dict.fromkeys(map(_place, clicks)), **found}


class Answers:
    """`located` is filled by the owner. Until a row is in it, the page does not see that row."""

    def __init__(self, files: Sequence[ScanFile], path: Path) -> None:
        self.files, self.path = files, path
        self.located: dict[Place, Point | None] = {}
        self._parsed: tuple[bytes, list[Click]] = b"", []
        self._listed: list[int] = []  # class codes, in the order of their keys

    def clicks(self) -> list[Click]:
        content, (held, clicks) = self.path.read_bytes() if self.path.is_file() else None, self._parsed
        if content is None or content != held:
            if (file := ClickFile.read_or_start(self.path)).picked:
                raise InputError(f"{self.path}: is a picking list, which cannot take rows; add the header class,x,y,z")
            clicks = file.clicks()
            if content is not None and content == self.path.read_bytes():  # no writer came in between
                self._parsed = content, clicks
        return clicks

    def unlocated(self) -> list[Click]:
        return [click for click in self.clicks() if _place(click) not in self.located]

    def _decode(self, clicks: Sequence[Click]) -> tuple[ClassTable, list[Answer]]:
        table, texts = ClassTable(self.files, self.path), list({click.answer: 0 for click in clicks if click.is_label})
        codes = dict(zip(texts, table.codes(texts)))
        if table.freely_coded:
            table.save()
        return table, [codes.get(click.answer, click.answer) for click in clicks]

    def points(self) -> dict[Point, tuple[Click, Answer]]:
        """In the file's order. Where a point has several rows, an answered one counts."""
        clicks = self.clicks()
        found: dict[Point, tuple[Click, Answer]] = {}
        for click, answer in zip(clicks, self._decode(clicks)[1]):
            if (point := self.located.get(_place(click))) and (point not in found or not found[point][0].is_label):
                found[point] = click, answer
        return found

    def state(self) -> dict[str, Any]:
        points, table = self.points(), ClassTable(self.files, self.path)
        counts = Counter(answer for _, answer in points.values() if isinstance(answer, int))
        codes = self._listed = list(dict.fromkeys([*self._listed, *table.named_codes, *sorted(counts)]))
        spelt = {answer: click.answer for click, answer in points.values()}  # such as a usual name that is in no table
        colours = class_colours(codes)
        names = {code: table.name(code) if code in table.named_codes else spelt.get(code, str(code)) for code in codes}
        return {
            "scans": [file.name for file in self.files],
            "classes": [{"code": c, "name": names[c], "colour": colours[c], "count": counts[c]} for c in codes],
            "points": [{"id": point, "xyz": click.xyz, "answer": answer} for point, (click, answer) in points.items()],
        }

    def add_classes(self, entries: Sequence[str]) -> None:
        with lock_clicks(self.path):
            table = self._decode(self.clicks())[0]
            if codes := table.codes(entries):
                check_codes(codes, self.files)
            table.save()
        self._listed = list(dict.fromkeys([*self._listed, *codes]))

    def rename(self, code: int, name: str) -> None:
        ClassTable(self.files, self.path).rename(code, name)

    def set(self, point: Point, was: Answer, answer: Answer, xyz: np.ndarray | None = None) -> None:
        """Change a point's answer, if it still is what the page last saw. A new row needs the point's `xyz`."""
        name = self.files[point[0]].name
        with ClickFile.editing(self.path) as file:
            own = [
                c for c in file.clicks() if self.located.get(_place(c), c.scan == name and (point[0], c.index)) == point
            ]
            table, held = self._decode(own)
            now = next((code for code in held if isinstance(code, int)), held[-1] if held else None)
            if now not in (was, answer) and not (was is None and now == ""):
                raise ConflictError("This point was changed elsewhere in the meantime, and was left as it is.")
            if type(answer) is int and answer >= 0:
                check_codes([answer], self.files)
            elif answer not in (SKIP, "", None):
                raise InputError(f"{answer!r} is not an answer")
            text = table.name(answer) if isinstance(answer, int) else answer
            for click in reversed(own):
                file.remove(click) if text is None else file.answer(click, text)
            if not own and text is not None:
                if xyz is None:
                    raise ConflictError("This point's row was removed elsewhere in the meantime.")
                file.append(name, point[1], xyz, text)
                self.located[_place(file.clicks()[-1])] = point
