"""A scan in memory, and the contract that each format's module meets."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

MAX_POINTS = 20_000_000  # a scan is held whole in memory
CHANNELS = ("rgb", "intensity", "returns")
_ENOUGH_TO_VARY = 100  # in fewer points, a real channel may be constant by chance


@dataclass(frozen=True)
class Scan:
    """What the sensor measured. It holds no classes, so none can reach a method by accident.

    Attributes:
        xyz: (N, 3) float64, in the file's order. Rows may be NaN or infinite.
        channels: some of `rgb` (N, 3) in 0-255; `intensity` (N,) on any scale; and `returns` (N, 2), the
            return's number and its pulse's number of returns.
    """

    xyz: np.ndarray
    channels: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.xyz)

    def varies(self, channel: str) -> bool:
        return channel in self.channels and bool((self.channels[channel] != self.channels[channel][:1]).any())

    def has(self, channel: str) -> bool:
        """Colour or intensity that is the same on every point is only a placeholder, and does not count."""
        may_be_constant = channel == "returns" or len(self) < _ENOUGH_TO_VARY
        return channel in self.channels and (may_be_constant or self.varies(channel))

    def finite(self) -> tuple["Scan", np.ndarray]:
        """The points that have coordinates, and their rows."""
        if np.isfinite(self.xyz).all():
            return self, np.arange(len(self))
        rows = np.flatnonzero(np.isfinite(self.xyz).all(1))
        return self.take(rows), rows

    def take(self, rows: np.ndarray) -> "Scan":
        return Scan(self.xyz[rows], {name: values[rows] for name, values in self.channels.items()})

    def local(self) -> np.ndarray:
        """Finite coordinates as float32 about their median, which no stray point can drag away."""
        middle = len(self) // 2
        origin = [np.partition(column, middle)[middle] for column in self.xyz.T]
        return np.ascontiguousarray(self.xyz - origin, np.float32)


def eight_bit(rgb: np.ndarray) -> np.ndarray:
    """Integer colour (N, 3) in 0-255. Sixteen-bit fields often hold 8-bit values, so the largest value decides."""
    return (rgb >> 8 if rgb.max(initial=0) > 255 else rgb).astype(np.uint8)


@dataclass(frozen=True)
class Header:
    """What is known of a file before its points are read."""

    format: str
    count: int
    max_code: int  # the highest class code that the file's output can hold


class Format(Protocol):
    """A format's module. Every function raises `InputError` for a file that it cannot use."""

    CLASS_CODES: dict[str, int]  # the codes that this format's users give to class names

    def read_header(self, path: Path) -> Header: ...

    def read_scan(self, path: Path) -> Scan: ...

    def read_classes(self, path: Path) -> np.ndarray:
        """Class codes (N,). Zero means never classified."""

    def read_instances(self, path: Path) -> np.ndarray:
        """Object numbers (N,)."""

    def class_file(self, path: Path) -> Path:
        """The file that holds this scan's classes."""

    def output_name(self, path: Path) -> str:
        """The name under which this scan's prediction is written."""

    def write_classes(
        self, source: Path, codes: np.ndarray, target: Path, confidence: np.ndarray | None = None
    ) -> None:
        """Write the prediction for `source` to `target`, atomically."""
