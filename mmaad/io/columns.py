"""What a file's columns mean: from their names, or from their values where they have none."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from mmaad.console import say_once
from mmaad.errors import InputError

Columns = dict[str, np.ndarray]  # each column's name in the file, and its values (N,)
XYZ, RGB, RETURNS = ("x", "y", "z"), ("red", "green", "blue"), ("return_number", "number_of_returns")
_SPELLINGS = {
    "x": "x easting",
    "y": "y northing",
    "z": "z elevation",
    "red": "red r rf diffusered",
    "green": "green g gf diffusegreen",
    "blue": "blue b bf diffuseblue",
    "intensity": "intensity i remission reflectance",
    "return_number": "returnnumber",
    "number_of_returns": "numberofreturns",
    "classification": "classification class label",
    "instance": "instance",
}


def plain_name(name: str) -> str:
    """Without letter case, separators, a unit in brackets, or CloudCompare's `//` and `scalar_`."""
    return re.sub(r"^scalar_|[(\[].*|[\W_]", "", name.strip().lower())


def find_roles(names: Iterable[str]) -> dict[str, str]:
    """For each role that a column has, such as "intensity", that column's name. No other is ever an input."""
    plain = {plain_name(name): name for name in reversed(list(names))}
    found = {role: [plain[word] for word in words.split() if word in plain] for role, words in _SPELLINGS.items()}
    return {role: matches[0] for role, matches in found.items() if matches}


def name_columns(path: Path, rows: np.ndarray, given: Sequence[str]) -> list[str]:
    """Names for the columns of a file without a header, from `--columns` or from a sample of its `rows` (N, C).

    A column that might hold classes is never guessed to be a channel.
    """
    width, rest = rows.shape[1], np.nan_to_num(rows[:, 3:])
    if given:
        if len(given) != width:
            raise InputError(f"{path}: has {width} columns, but --columns names {len(given)}")
        return [f"column_{n + 1}" if name.strip() in ("", "-") else name.strip() for n, name in enumerate(given)]

    def whole(values: np.ndarray) -> bool:
        return bool((values == np.rint(values)).all())

    def is_colour(values: np.ndarray) -> bool:
        return whole(values) and values.min() >= 0 and 31 < values.max() <= 65535

    def is_intensity(values: np.ndarray) -> bool:
        return not whole(values) or values.min() < -1 or len(np.unique(values)) > 100

    pts = path.suffix.lower() == ".pts"  # whose layout is fixed
    if width == 3:
        return list(XYZ)
    if width == 4 and is_intensity(rest):
        names = ["intensity"]
    elif width == 6 and is_colour(rest):
        names = list(RGB)
    elif width == 6 and np.allclose(np.linalg.norm(rest, axis=1), 1, atol=0.01):
        names = ["nx", "ny", "nz"]
    elif width == 7 and (pts or (is_colour(rest[:, 1:]) and not is_colour(rest[:, :3]) and is_intensity(rest[:, 0]))):
        names = ["intensity", *RGB]
    else:
        example = "--columns x,y,z,intensity,class, with - for any to pass over"
        raise InputError(f"{path}: has {width} columns and no header, so their meaning is not clear; give {example}")
    say_once(f"Files like {path.name} have no header, and are read as x, y, z, {', '.join(names)}.", key=str(names))
    return [*XYZ, *names]


def class_codes(path: Path, values: np.ndarray) -> np.ndarray:
    """A class column as integers. NaN and negative values mean no class, which is 0."""
    if values.dtype.kind == "u" and values.itemsize <= 2:
        return values
    codes = np.where(values > 0, values, 0)
    if (codes != np.rint(codes)).any() or codes.max(initial=0) > 0xFFFF:
        raise InputError(f"{path}: its class field holds values that are not whole numbers up to 65,535")
    return codes.astype(np.uint16)
