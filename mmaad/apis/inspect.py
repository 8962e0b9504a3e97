"""What is in a scan."""

from dataclasses import dataclass

import numpy as np

from mmaad.console import track
from mmaad.io.files import Paths, ScanFile, Words, find_scans
from mmaad.io.formats.base import class_counts
from mmaad.io.scan import CHANNELS


@dataclass(frozen=True)
class ScanReport:
    name: str
    format: str
    points: int
    without_coordinates: int
    lower: list[float]  # the corners of the bounding box
    upper: list[float]
    channels: list[str]  # the sensor channels that vary
    classes: dict[int, int]  # points a class code
    units: tuple[float, float, float]  # metres in one unit of x, y and z
    kept: int  # points that `keep` leaves alone

    def __str__(self) -> str:
        extent = " x ".join(f"{high - low:.2f}" for low, high in zip(self.lower, self.upper))
        lost = f", {self.without_coordinates:,} without coordinates" if self.without_coordinates else ""
        lost += f", {self.kept:,} kept" if self.kept else ""
        units = "" if self.units == (1, 1, 1) else f"; a unit is {self.units[0]:.4f} m across, {self.units[2]:.4f} m up"
        return (
            f"{self.name}: {self.format}\n"
            f"  points    {self.points:,}{lost}\n"
            f"  extent    {extent}, from ({', '.join(f'{low:.2f}' for low in self.lower)}){units}\n"
            f"  channels  {', '.join(self.channels) or 'none'}\n"
            f"  classes   {', '.join(f'{code}: {count:,}' for code, count in self.classes.items()) or 'none'}"
        )


def _report(file: ScanFile) -> ScanReport:
    lower, upper, finite = np.full(3, np.inf), np.full(3, -np.inf), 0
    first, varying = None, set()
    for chunk in file.scan_chunks():
        scan, first = chunk.finite()[0], first or chunk
        lower = np.minimum(lower, [column.min(initial=np.inf) for column in scan.xyz.T])
        upper = np.maximum(upper, [column.max(initial=-np.inf) for column in scan.xyz.T])
        varying |= {name for name, values in scan.channels.items() if (values != first.channels[name][0]).any()}
        finite += len(scan)
    classes = class_counts(file.read_classes()) if "classification" in file.roles else {}
    low, high = (lower.tolist(), upper.tolist()) if finite else ([], [])
    channels, total = [channel for channel in CHANNELS if channel in varying], file.header.count
    kept = sum(classes.get(code, 0) for code in set(file.keep))
    return ScanReport(
        file.name, file.header.format, total, total - finite, low, high, channels, classes, file.frame.units, kept
    )


def inspect(scans: Paths, *, columns: Words = None, keep: Words = None) -> list[ScanReport]:
    """Each scan's format, size, extent, usable channels and existing classes.

    Args:
        scans: files, folders, NumPy arrays or Open3D clouds.
        columns: the columns of files without a header, as in "x,y,z,intensity,-,class".
        keep: existing class codes whose points stay as they are, and are never asked about.
    """
    return [_report(file) for file in track(find_scans(scans, columns, keep), "Reading")]
