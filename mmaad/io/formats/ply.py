"""PLY, as text or in either byte order. The vertices are the points; faces and comments pass through untouched."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from mmaad.errors import InputError
from mmaad.io.atomic import write_bytes
from mmaad.io.columns import RGB, XYZ, Columns, find_roles
from mmaad.io.formats.base import Header, ScanFile, max_code
from mmaad.io.formats.records import edit_lines, native, stored_type, with_fields

_NAMES = {
    "i1": "char",
    "u1": "uchar",
    "i2": "short",
    "u2": "ushort",
    "i4": "int",
    "u4": "uint",
    "f4": "float",
    "f8": "double",
}
_TYPES = {name: code for code, old in _NAMES.items() for name in (old, np.dtype(code).name)}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass
class _Element:
    name: str
    count: int
    last_line: int  # of its description in the header
    properties: list[list[str]] = field(default_factory=list)  # the words after "property"


def _property_line(name: str, values: np.ndarray) -> bytes:
    return f"property {_NAMES[stored_type(values).str[1:]]} {'_'.join(name.split())}\n".encode()


class PlyFile(ScanFile):
    # CloudCompare loads a field by itself only if its name starts so.
    NEW_NAMES: ClassVar = {"classification": "scalar_Classification", "confidence": "scalar_Confidence"}

    @cached_property
    def _layout(self) -> tuple[list[bytes], str, list[_Element], np.dtype]:
        """The header's lines, the encoding, the elements up to the vertices, and a vertex's type."""
        lines: list[bytes] = []
        elements: list[_Element] = []
        try:
            with self.path.open("rb") as stream:
                while not lines or lines[-1].strip() != b"end_header":
                    lines.append(stream.readline(1 << 16))
                    if not lines[-1] or lines[0].strip() != b"ply":
                        raise ValueError("its header is incomplete")
                    match lines[-1].decode(errors="replace").split():
                        case ["format", encoding, _]:
                            order = _ORDERS[encoding]
                        case ["element", name, count]:
                            elements.append(_Element(name, int(count), len(lines)))
                        case ["property", *words]:
                            elements[-1].properties.append(words)
                            elements[-1].last_line = len(lines)
            elements = elements[: [element.name for element in elements].index("vertex") + 1]
            if any(words[0] == "list" for words in elements[-1].properties):
                raise InputError(f"{self.path}: its vertices have a list property, which mmaad does not read")
            return lines, encoding, elements, np.dtype([(n, order + _TYPES[t]) for t, n in elements[-1].properties])
        except InputError:
            raise
        except (ValueError, LookupError, NameError) as error:
            raise InputError(f"{self.path}: is truncated, or not a PLY file with vertices ({error})") from error

    def _read_header(self) -> Header:
        _, encoding, elements, kind = self._layout
        count, names = elements[-1].count, kind.names or ()
        if count * (2 * len(names) if encoding == "ascii" else kind.itemsize) > self.path.stat().st_size:
            raise InputError(f"{self.path}: is truncated: it is too small for its {count:,} vertices")
        classes = find_roles(names).get("classification")
        return Header(f"PLY, {encoding.replace('_', ' ')}", count, names, max_code(kind[classes] if classes else None))

    def _split(self) -> tuple[bytes, np.ndarray | list[str], bytes]:
        """What follows the header: the bytes before the vertices, their records or lines, and the bytes after."""
        lines, encoding, (*before, vertices), kind = self._layout
        body, start = self.path.read_bytes()[sum(map(len, lines)) :], 0
        if encoding == "ascii":
            rows = [row for row in body.splitlines(keepends=True) if row.strip()]
            start, stop = sum(e.count for e in before), sum(e.count for e in before) + vertices.count
            return b"".join(rows[:start]), [row.decode() for row in rows[start:stop]], b"".join(rows[stop:])
        for element in before:
            for words in element.properties * element.count:
                length = 1
                if words[0] == "list":
                    counter = np.dtype(_ORDERS[encoding] + _TYPES[words[1]])
                    length, start = int(np.frombuffer(body, counter, 1, start)[0]), start + counter.itemsize
                start += length * int(_TYPES[words[-2]][1])
        records = np.frombuffer(body, kind, vertices.count, start)
        return body[:start], records, body[start + records.nbytes :]

    def _load(self) -> Columns:
        records, kind = self._split()[1], self._layout[3]
        if isinstance(records, np.ndarray):
            return native(records)
        # As written: a text file's "float" often has more digits than a float holds.
        return dict(zip(kind.names or (), np.loadtxt(records, ndmin=2).reshape(self.header.count, -1).T, strict=True))

    def write(self, target: Path, changes: Columns) -> None:
        (lines, encoding, elements, _), names = self._layout, list(self.header.names)
        before, records, after = self._split()
        if isinstance(records, np.ndarray):
            body = with_fields(records, changes, _ORDERS[encoding]).tobytes()
        else:
            edits = {names.index(name) if name in names else name: values for name, values in changes.items()}
            body = "".join(edit_lines(records, edits, None)).encode()
        added, at = (
            [_property_line(*change) for change in changes.items() if change[0] not in names],
            elements[-1].last_line,
        )
        write_bytes(target, *lines[:at], *added, *lines[at:], before, body, after)

    @classmethod
    def write_new(cls, target: Path, columns: Columns) -> None:
        columns = {n if n in (*XYZ, *RGB) else cls.NEW_NAMES.get(n, f"scalar_{n}"): v for n, v in columns.items()}
        start = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(columns['x'])}\n".encode()
        properties = [_property_line(*column) for column in columns.items()]
        write_bytes(target, start, *properties, b"end_header\n", with_fields(None, columns).tobytes())
