"""Change some columns of binary records or of lines of text, and nothing else."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mmaad.io.columns import Columns


def native(records: np.ndarray) -> Columns:
    """A structured array's fields, in this machine's byte order."""
    return {
        n: records[n].astype(records.dtype[n].base.newbyteorder("="), copy=False) for n in records.dtype.names or ()
    }


def stored_type(values: np.ndarray, order: Any = "<") -> np.dtype:
    """The type of a column that is added. Few readers know 64-bit integers."""
    return np.dtype("f8" if values.dtype.kind in "iu" and values.itemsize == 8 else values.dtype).newbyteorder(order)


def with_fields(records: np.ndarray | None, changes: Columns, order: Any = "<") -> np.ndarray:
    """A copy of a structured array, or a new one, with `changes`. New fields go last."""
    held = {name: records[name] for name in records.dtype.names or ()} if records is not None else {}
    kinds = [(name, values.dtype, values.shape[1:]) for name, values in held.items()]
    kinds += [(name, stored_type(values, order), ()) for name, values in changes.items() if name not in held]
    out = np.empty(len(next(iter(changes.values()))), kinds)
    for name, values in {**held, **changes}.items():
        out[name] = values
    return out


def as_words(values: np.ndarray, decimal: str = ".") -> list[str]:
    return [word.replace(".", decimal) for word in values.astype(str).tolist()]


def edit_lines(
    lines: Sequence[str], changes: dict[int | str, np.ndarray], delimiter: str | None, decimal: str = "."
) -> Iterator[str]:
    """Replace the cells at the integer keys of `changes`, and append the others. None splits at white space."""
    columns = {key: as_words(values, decimal) for key, values in changes.items()}
    gap = delimiter or ("\t" if lines and "\t" in lines[0] else " ")
    splitter = re.compile(f"({re.escape(delimiter)})" if delimiter else r"(\s+)")
    for row, line in enumerate(lines):
        body = line.strip() if delimiter is None else line.rstrip("\r\n")
        parts = splitter.split(body)
        for key, words in columns.items():
            if isinstance(key, int):
                parts[2 * key] = words[row]
            else:
                parts += [gap, words[row]]
        yield "".join(parts) + (line[len(line.rstrip("\r\n")) :] or "\n")
