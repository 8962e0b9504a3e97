"""LAS and LAZ, through laspy."""

import copy
import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import laspy
import lazrs
import numpy as np
from laspy import DecompressionSelection as Layer

from mmaad.errors import InputError
from mmaad.io.atomic import replacing
from mmaad.io.scan import Header, Scan, eight_bit

CLASS_CODES = {  # ASPRS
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


@contextmanager
def _opened(path: Path, layers: Layer | None = None) -> Iterator[laspy.LasReader]:
    """Newer LAZ files store fields in layers, and only those asked for are unpacked."""
    try:
        with laspy.open(path, decompression_selection=Layer.all() if layers is None else layers) as reader:
            yield reader
    except InputError:
        raise
    except (laspy.LaspyException, lazrs.LazrsError, ValueError, EOFError, struct.error) as error:
        raise InputError(f"{path}: is truncated, damaged or not a LAS file ({error})") from error


def read_header(path: Path) -> Header:
    with _opened(path) as reader:
        header = reader.header
    start, size = header.offset_to_point_data, path.stat().st_size
    if header.are_points_compressed:
        with path.open("rb") as stream:
            stream.seek(start)
            end = max(start + 8, int.from_bytes(stream.read(8), "little", signed=True) + 8)  # the chunk table
    else:
        end = start + header.point_count * header.point_format.size
    if header.point_count and size < end:
        raise InputError(f"{path}: is truncated: it ends at byte {size:,}, and its points run to {end:,}")
    kind = f"{'LAZ' if header.are_points_compressed else 'LAS'} {header.version}"
    layout = header.point_format.id
    return Header(f"{kind}, point format {layout}", header.point_count, 255 if layout >= 6 else 31)


def _read(path: Path, layers: Layer | None = None) -> laspy.LasData:
    with _opened(path, layers) as reader:
        return reader.read()


def read_scan(path: Path) -> Scan:
    las = _read(path, Layer.XY_RETURNS_CHANNEL | Layer.Z | Layer.INTENSITY | Layer.RGB)
    channels = {
        "intensity": np.array(las.intensity),
        "returns": np.column_stack([las.return_number, las.number_of_returns]),
    }
    if "red" in las.point_format.dimension_names:
        channels["rgb"] = eight_bit(np.column_stack([las.red, las.green, las.blue]))
    return Scan(np.column_stack([las.x, las.y, las.z]), channels)


def read_classes(path: Path) -> np.ndarray:
    return np.array(_read(path, Layer.XY_RETURNS_CHANNEL | Layer.CLASSIFICATION).classification, np.int32)


def read_instances(path: Path) -> np.ndarray:
    las = _read(path)
    if "instance" not in las.point_format.dimension_names:
        raise InputError(f"{path}: has no extra field named 'instance', so its objects are not known")
    return np.array(las["instance"], np.int64)


def class_file(path: Path) -> Path:
    return path


def output_name(path: Path) -> str:
    """Rewriting voids a COPC file's index, so its prediction is plain LAZ."""
    return f"{path.stem[:-5]}{path.suffix}" if path.name.lower().endswith(".copc.laz") else path.name


def write_classes(source: Path, codes: np.ndarray, target: Path, confidence: np.ndarray | None = None) -> None:
    """Copy `source` with only its classification changed, and with an extra field for `confidence` if given."""
    las = _read(source)
    las.classification = codes
    for records in (las.vlrs, las.evlrs or []):
        records[:] = [record for record in records if record.user_id != "copc"]
    described = [part for record in las.vlrs.get("ExtraBytesVlr") for part in copy.deepcopy(record.extra_bytes_structs)]
    if confidence is not None:
        if "confidence" not in las.point_format.dimension_names:
            las.add_extra_dim(laspy.ExtraBytesParams("confidence", np.float32))
        las["confidence"] = confidence
    with replacing(target) as partial:
        if not las.header.are_points_compressed and confidence is None:  # byte for byte, with any waveforms
            shutil.copyfile(source, partial)
            with partial.open("rb+") as stream:
                stream.seek(las.header.offset_to_point_data)
                stream.write(las.points.memoryview())
            return
        with laspy.open(
            partial.open("wb"), "w", header=las.header, do_compress=las.header.are_points_compressed
        ) as writer:
            writer.write_points(las.points)
            for record in writer.header.vlrs.get("ExtraBytesVlr"):  # laspy recomputes their ranges, wrongly
                for added in record.extra_bytes_structs[len(described) :]:
                    added.options = 0
                record.extra_bytes_structs[: len(described)] = described
            if las.evlrs:
                writer.write_evlrs(las.evlrs)


def write_new(path: Path, scan: Scan, codes: np.ndarray, instances: np.ndarray) -> None:
    """Write a generated scan as LAS 1.4, to the millimetre, compressed if `path` ends in `.laz`."""
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.scales, header.offsets = np.full(3, 0.001), np.floor(scan.xyz.min(0))
    header.add_extra_dim(laspy.ExtraBytesParams("instance", np.uint16))
    las = laspy.LasData(header)
    las.x, las.y, las.z = scan.xyz.T
    las.return_number, las.number_of_returns = scan.channels.get("returns", np.ones((len(scan), 2), np.uint8)).T
    if "rgb" in scan.channels:
        las.red, las.green, las.blue = scan.channels["rgb"].T.astype(np.uint16) * 257
    if "intensity" in scan.channels:
        las.intensity = scan.channels["intensity"]
    las.classification, las["instance"] = codes, instances
    with replacing(path) as partial, partial.open("wb") as stream:
        las.write(stream, do_compress=path.suffix.lower() == ".laz")
