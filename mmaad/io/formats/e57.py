"""E57, through the optional pye57. A file's scans are joined in order, each moved by its pose."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mmaad.errors import InputError, missing_extra
from mmaad.io.columns import XYZ, Columns
from mmaad.io.formats.base import Header, ScanFile
from mmaad.io.formats.las import LasFile

_CHANNELS = {"intensity": "intensity", "colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}


class E57File(ScanFile):
    CLASS_CODES = LasFile.CLASS_CODES

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, list[Any]]]:
        try:
            import pye57
        except ImportError as error:
            raise missing_extra(f"{self.path}: reading E57", "pye57") from error
        try:
            with pye57.E57(str(self.path)) as file:
                yield file, [file.get_header(number) for number in range(file.scan_count)]
        except pye57.libe57.E57Exception as error:
            raise InputError(
                f"{self.path}: is truncated, damaged or not an E57 file ({str(error).splitlines()[0]})"
            ) from error

    def _read_header(self) -> Header:
        with self._opened() as (_, scans):
            shared = [name for field, name in _CHANNELS.items() if all(field in scan.point_fields for scan in scans)]
            return Header(f"E57, {len(scans)} in one", sum(scan.point_count for scan in scans), [*XYZ, *shared], 255)

    @property
    def output_name(self) -> str:
        return f"{self.path.stem}.laz"

    def _load(self) -> Columns:
        parts = []
        with self._opened() as (file, scans):
            from pye57 import libe57

            for scan in (scan for scan in scans if scan.point_count):
                wanted = [f for f in scan.point_fields if f in _CHANNELS or f.startswith(("cartesian", "spherical"))]
                # pye57's own buffers hold only 8-bit colour.
                raw, buffers = {field: np.empty(scan.point_count) for field in wanted}, libe57.VectorSourceDestBuffer()
                for field, values in raw.items():
                    buffers.append(libe57.SourceDestBuffer(file.image_file, field, values, len(values), True, True))
                reader = scan.points.reader(buffers)
                reader.read()
                reader.close()
                system = "cartesian" if "cartesianX" in raw else "spherical"
                if system == "cartesian":
                    xyz = np.column_stack([raw[f"cartesian{axis}"] for axis in "XYZ"])
                else:
                    turn, lift = raw["sphericalAzimuth"], raw["sphericalElevation"]
                    directions = np.column_stack(
                        [np.cos(lift) * np.cos(turn), np.cos(lift) * np.sin(turn), np.sin(lift)]
                    )
                    xyz = raw["sphericalRange"][:, None] * directions
                xyz = xyz @ scan.rotation_matrix.T + scan.translation
                xyz[raw.get(f"{system}InvalidState", np.zeros(len(xyz))) != 0] = np.nan
                parts.append({**dict(zip(XYZ, xyz.T)), **{_CHANNELS[f]: raw[f] for f in raw.keys() & _CHANNELS}})
        return {name: np.concatenate([part[name] for part in parts]) for name in self.header.names}
