"""CloudCompare's picking lists, read as clicks."""

import re
from pathlib import Path

from mmaad.errors import InputError
from mmaad.io.sheet import Sheet, read_utf8

_PICK = re.compile(r"(?:(.*),)?\s*(-?[\d.]+(?:e[-+]?\d+)?),\s*(-?[\d.]+(?:e[-+]?\d+)?),\s*(-?[\d.]+(?:e[-+]?\d+)?)\s*")
_UNNAMED = re.compile(r"(Point #\d+)?")
TOLERANCE = 0.005  # metres: CloudCompare holds coordinates in float32


def read_picking_list(path: Path) -> Sheet | None:
    """Lines of `[name or number,]x,y,z` as a sheet with a header, or None if the file is something else.

    A label that was renamed gives its point's class. Numbers that all differ are indices, and others are class
    codes. Points with no class of their own take the file's name, for one file a class.
    """
    lines = read_utf8(path).removeprefix("\ufeff").splitlines()
    matches = [_PICK.fullmatch(line) for line in lines if line.strip()]
    picks = [match for match in matches if match]
    if not picks or len(picks) < len(matches):
        return None
    names = [(pick[1] or "").strip() for pick in picks]
    if any(re.fullmatch(r"-?[\d.]+(,\s*-?[\d.]+)+|-?\d+\.\d*[1-9]\d*", name) for name in names):
        raise InputError(f"{path}: has no header, and is not a picking list; add the header x,y,z,class")
    if all(name.isdecimal() for name in names) and len(set(names)) == len(names):
        names = [""] * len(names)
    named = not all(_UNNAMED.fullmatch(name) for name in names)
    classes = [name if not _UNNAMED.fullmatch(name) else "" if named else path.stem for name in names]
    return Sheet([["x", "y", "z", "class"], *([*pick.groups()[1:], name] for pick, name in zip(picks, classes))])
