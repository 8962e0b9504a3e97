"""LAS and LAZ, through laspy. They are read and written in chunks, and never held whole."""

import copy
import shutil
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import laspy
import lazrs
import numpy as np
from laspy import DecompressionSelection as Layer

from mmaad.errors import InputError
from mmaad.io.atomic import replacing
from mmaad.io.columns import RETURNS, RGB, XYZ, Columns
from mmaad.io.formats.base import Frame, Header, ScanFile
from mmaad.io.formats.crs import frame_of
from mmaad.io.scan import CHUNK

_CLASS_CODES = {  # ASPRS
    "unclassified": 1,
    "ground": 2,
    "low vegetation": 3,
    "medium vegetation": 4,
    "high vegetation": 5,
    "building": 6,
    "low point": 7,
    "low noise": 7,
    "noise": 7,
    "water": 9,
    "rail": 10,
    "road surface": 11,
    "wire guard": 13,
    "wire conductor": 14,
    "transmission tower": 15,
    "wire structure connector": 16,
    "bridge deck": 17,
    "high noise": 18,
    "overhead structure": 19,
    "ignored ground": 20,
    "snow": 21,
}
_LAYERS = {  # newer LAZ files store fields in layers, and only those asked for are unpacked
    **dict.fromkeys(("x", "y", *RETURNS), Layer.XY_RETURNS_CHANNEL),
    **dict.fromkeys(RGB, Layer.RGB),
    "z": Layer.Z,
    "intensity": Layer.INTENSITY,
    "classification": Layer.CLASSIFICATION,
}
_PACKED_TOGETHER = 50_000  # points, in most LAZ files


class LasFile(ScanFile):
    CLASS_CODES = _CLASS_CODES
    LIMIT = 500_000_000  # a few bytes a point are held whole

    @contextmanager
    def _opened(self, names: Collection[str] = ("all",)) -> Iterator[laspy.LasReader]:
        layers = Layer.XY_RETURNS_CHANNEL
        for name in names:
            layers |= _LAYERS.get(name, Layer.all())
        try:
            with laspy.open(self.path, decompression_selection=layers) as reader:
                yield reader
        except InputError:
            raise
        except (laspy.LaspyException, lazrs.LazrsError, ValueError, EOFError, struct.error) as error:
            raise InputError(f"{self.path}: is truncated, damaged or not a LAS file ({error})") from error

    def _read_header(self) -> Header:
        with self._opened() as reader, self.path.open("rb") as stream:
            header, size = reader.header, self.path.stat().st_size
            count, layout, start = header.point_count, header.point_format, header.offset_to_point_data
            end = start + count * layout.size
            if header.are_points_compressed:  # it starts with the place of its table of chunks
                stream.seek(start)
                end = max(start + 8 + count // 10_000, int.from_bytes(stream.read(8), "little", signed=True) + 8)
        if count and size < end:
            raise InputError(f"{self.path}: is truncated: it is too small for its {count:,} points")
        kind = f"{'LAZ' if header.are_points_compressed else 'LAS'} {header.version}, point format {layout.id}"
        names = [*XYZ, *(part.name for part in list(layout.dimensions)[3:] if part.num_elements == 1)]
        return Header(kind, count, names, 255 if layout.id >= 6 else 31)

    @cached_property
    def frame(self) -> Frame:
        with self._opened() as reader:
            header = reader.header
        return frame_of(header, self.path)

    @property
    def output_name(self) -> str:
        """Rewriting voids a COPC file's index, so its prediction is plain LAZ."""
        path = self.path
        return f"{path.stem[:-5]}{path.suffix}" if path.name.lower().endswith(".copc.laz") else path.name

    def chunks(self, names: Collection[str]) -> Iterator[Columns]:
        with self._opened(names) as reader:
            for points in reader.chunk_iterator(CHUNK):
                yield {name: np.array(points[name]) for name in names}

    def read_rows(self, rows: np.ndarray) -> np.ndarray:
        if 4 * len(rows) * _PACKED_TOGETHER > self.header.count:
            return super().read_rows(rows)
        out = np.empty((len(rows), 3))
        with self._opened(XYZ) as reader:
            for n in np.argsort(rows):
                reader.seek(int(rows[n]))
                point = reader.read_points(1)
                out[n] = [np.array(point[axis])[0] for axis in XYZ]
        return out

    def _changed(self, header: laspy.LasHeader, changes: Columns) -> Iterator[laspy.ScaleAwarePointRecord]:
        with self._opened() as reader:
            for number, points in enumerate(reader.chunk_iterator(CHUNK)):
                out = laspy.ScaleAwarePointRecord.zeros(len(points), header=header)
                out.array[list(points.array.dtype.names)] = points.array
                for name, values in changes.items():
                    out[name] = values[number * CHUNK : (number + 1) * CHUNK]
                yield out

    def write(self, target: Path, changes: Columns) -> None:
        """The target's suffix decides whether it is compressed."""
        with self._opened() as reader:
            header = copy.deepcopy(reader.header)
        for records in (header.vlrs, header.evlrs or []):
            records[:] = [record for record in records if record.user_id != "copc"]
        described = [
            copy.deepcopy(part) for record in header.vlrs.get("ExtraBytesVlr") for part in record.extra_bytes_structs
        ]
        added = [
            laspy.ExtraBytesParams(name, values.dtype)
            for name, values in changes.items()
            if name not in self.header.names
        ]
        compress = target.suffix.lower() == ".laz"
        with replacing(target) as partial:
            if not (added or compress or header.are_points_compressed):  # byte for byte, with any waveforms
                shutil.copyfile(self.path, partial)
                with partial.open("rb+") as stream:
                    stream.seek(header.offset_to_point_data)
                    stream.writelines(points.memoryview() for points in self._changed(header, changes))
                return
            if added:
                header.add_extra_dims(added)
            try:
                with partial.open("wb") as out, laspy.LasWriter(out, header, compress, closefd=False) as writer:
                    for points in self._changed(header, changes):
                        writer.write_points(points)
                    for record in writer.header.vlrs.get("ExtraBytesVlr"):  # laspy recomputes their ranges, wrongly
                        for part in record.extra_bytes_structs[len(described) :]:
                            part.options &= ~0b110 if part.data_type else 0xFF
                        record.extra_bytes_structs[: len(described)] = described
                    if header.evlrs:
                        writer.write_evlrs(header.evlrs)
            except lazrs.LazrsError as error:
                raise OSError(f"{target}: could not be written; is the disk full? ({error})") from error

    @classmethod
    def write_new(cls, target: Path, columns: Columns, step: float | None = None) -> None:
        """LAS 1.4, with coordinates in multiples of `step`. A point without coordinates is marked as withheld."""
        if (highest := np.nanmax(columns.get("classification", 0))) > 255:
            raise InputError(f"{target}: LAS holds class codes up to 255, and cannot hold {highest:.0f}")
        xyz = np.column_stack([columns[axis] for axis in XYZ]).astype(np.float64)
        lost = ~np.isfinite(xyz).all(1)
        xyz[lost] = xyz[~lost].min(0) if not lost.all() else 0
        header = laspy.LasHeader(version="1.4", point_format=7 if "red" in columns else 6)
        extent = float(np.ptp(xyz, axis=0).max()) + 1
        header.offsets = np.floor(xyz.min(0))
        header.scales = np.full(3, step or (1e-6 if extent < 10 else max(1e-4, 10 ** np.ceil(np.log10(extent / 2e9)))))
        known = {"classification", "intensity", *RGB, *RETURNS}
        others = [name for name in columns if name not in (*XYZ, *known)]
        extra = {f"{name[:31]}_" if name in header.point_format.dimension_names else name[:32]: name for name in others}
        header.add_extra_dims([laspy.ExtraBytesParams(new, columns[old].dtype) for new, old in extra.items()])
        las = laspy.LasData(header)
        las.x, las.y, las.z = xyz.T
        las.withheld, las.return_number, las.number_of_returns = lost, *np.ones((2, len(xyz)), np.uint8)
        for name, source in {**{name: name for name in known & columns.keys()}, **extra}.items():
            values = columns[source].astype(np.uint16) * 257 if name in RGB else columns[source]
            if name == "intensity" and not ((values := np.nan_to_num(values)) == values.clip(0, 65535).round()).all():
                values = np.rint((values - values.min()) * (65535 / (np.ptp(values) or 1)))
            las[name] = np.nan_to_num(values).clip(0).astype(np.uint16) if name in known else values
        with replacing(target) as partial, partial.open("wb") as stream:
            las.write(stream, do_compress=target.suffix.lower() == ".laz")
