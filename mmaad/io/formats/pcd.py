"""PCL's PCD, as text, binary or compressed. An organised cloud keeps its grid, and its holes as NaN."""

import struct
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import lzf
import numpy as np

from mmaad.errors import InputError
from mmaad.io.atomic import write_bytes
from mmaad.io.columns import RGB, Columns, find_roles
from mmaad.io.formats.base import Header, ScanFile, max_code
from mmaad.io.formats.records import edit_lines, native, stored_type, with_fields

_PACKED = ("rgb", "rgba")  # one 32-bit word, whether it is declared as a float or as an integer
_PER_FIELD = ("FIELDS", "SIZE", "TYPE", "COUNT")


def _describe(name: str, values: np.ndarray) -> dict[str, str]:
    kind = stored_type(values)
    return dict(zip(_PER_FIELD, ("_".join(name.split()), str(kind.itemsize), kind.kind.upper(), "1")))


class PcdFile(ScanFile):
    NEW_NAMES: ClassVar = {"classification": "label"}

    @cached_property
    def _layout(self) -> tuple[list[bytes], str, int, np.dtype]:
        """The header's lines, the encoding, the number of points, and a point's type."""
        lines, entries = [], {}
        try:
            with self.path.open("rb") as stream:
                while "DATA" not in entries:
                    lines.append(stream.readline(1 << 16))
                    if not lines[-1] or len(lines) > 1000:
                        raise ValueError("its header is incomplete")
                    key, *values = lines[-1].decode(errors="replace").split() or [""]
                    entries[key] = values
            names = [f"_{n}" if name == "_" else name for n, name in enumerate(entries["FIELDS"])]  # padding
            fields = zip(names, entries["TYPE"], entries["SIZE"], entries.get("COUNT", "1" * len(names)), strict=True)
            kind = np.dtype([(n, f"<{t.lower()}{s}", () if c == "1" else (int(c),)) for n, t, s, c in fields])
            if (encoding := entries["DATA"][0]) not in ("ascii", "binary", "binary_compressed"):
                raise ValueError(f"its data is {encoding!r}")
            return lines, encoding, int(entries["POINTS"][0]), kind
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{self.path}: is truncated, or not a PCD file ({error})") from error

    def _read_header(self) -> Header:
        _, encoding, count, kind = self._layout
        least = {"ascii": 2 * len(kind.names or ()), "binary": kind.itemsize, "binary_compressed": kind.itemsize / 100}[
            encoding
        ]
        if count * least > self.path.stat().st_size:
            raise InputError(f"{self.path}: is truncated: it is too small for its {count:,} points")
        plain = [name for name in kind.names or () if not kind[name].shape]
        names = [part for name in plain for part in (RGB if name in _PACKED else [name])]
        classes = find_roles(plain).get("classification")
        return Header(f"PCD, {encoding.replace('_', ' ')}", count, names, max_code(kind[classes] if classes else None))

    def _positions(self) -> dict[str, int]:
        """Each field's first cell in a line of text."""
        kind = self._layout[3]
        widths = [int(np.prod(kind[name].shape)) for name in kind.names or ()]
        return dict(zip(kind.names or (), np.cumsum([0, *widths]).tolist()))

    def _body(self) -> np.ndarray | list[str]:
        lines, encoding, count, kind = self._layout
        body = self.path.read_bytes()[sum(map(len, lines)) :]
        if encoding == "ascii":
            return [line for line in body.decode().splitlines(keepends=True) if line.strip()]
        if encoding == "binary":
            return np.frombuffer(body, kind, count)
        packed = int(np.frombuffer(body, "<u4", 2)[0])
        body, records, start = (
            lzf.decompress(body[8 : 8 + packed], count * kind.itemsize) or b"",
            np.empty(count, kind),
            0,
        )
        for name in kind.names or ():  # stored field by field
            records[name] = np.frombuffer(body, kind[name], count, start)
            start += count * kind[name].itemsize
        return records

    def _load(self) -> Columns:
        body = self._body()
        if isinstance(body, np.ndarray):
            columns = native(body)
        else:
            rows = np.loadtxt(body, ndmin=2)
            if len(rows) != self.header.count:
                raise ValueError(f"it has {len(rows):,} of its {self.header.count:,} points")
            columns = {name: rows[:, position] for name, position in self._positions().items()}
        for name in columns.keys() & set(_PACKED):
            word = columns[name]
            if word.itemsize == 8:  # from text, where PCL has written both the word and the float with its bits
                word = word.astype(np.uint32 if (word == np.rint(word)).all() else np.float32)
            bits = np.ascontiguousarray(word).view(np.uint32)
            columns.update({colour: (bits >> shift).astype(np.uint8) for colour, shift in zip(RGB, (16, 8, 0))})
        return columns

    def write(self, target: Path, changes: Columns) -> None:
        (lines, encoding, *_), positions, records = self._layout, self._positions(), self._body()
        added, header = [_describe(*change) for change in changes.items() if change[0] not in positions], []
        for line in lines:
            key, text = line.split(b" ")[0].decode(errors="replace"), line.rstrip()
            header.append(
                text + "".join(f" {entry[key]}" for entry in added if key in entry).encode() + line[len(text) :]
            )
        if not isinstance(records, np.ndarray):
            edits = {positions.get(name, name): values for name, values in changes.items()}
            body = "".join(edit_lines(records, edits, None)).encode()
        elif encoding == "binary":
            body = with_fields(records, changes).tobytes()
        else:
            plain = b"".join(values.tobytes() for values in native(with_fields(records, changes)).values())
            packed = lzf.compress(plain, len(plain) + len(plain) // 16 + 64)
            body = struct.pack("<II", len(packed), len(plain)) + packed
        write_bytes(target, *header, body)

    @classmethod
    def write_new(cls, target: Path, columns: Columns) -> None:
        columns = {cls.NEW_NAMES.get(name, name): values for name, values in columns.items()}
        if set(RGB) <= columns.keys():
            red, green, blue = (columns.pop(colour).astype(np.uint32) for colour in RGB)
            columns["rgb"] = red << 16 | green << 8 | blue
        fields, count = [_describe(*column) for column in columns.items()], len(columns["x"])
        lines = ["VERSION 0.7", *(" ".join([key, *(entry[key] for entry in fields)]) for key in _PER_FIELD)]
        lines += [f"WIDTH {count}", "HEIGHT 1", "VIEWPOINT 0 0 0 1 0 0 0", f"POINTS {count}", "DATA binary\n"]
        write_bytes(target, "\n".join(lines).encode(), with_fields(None, columns).tobytes())
