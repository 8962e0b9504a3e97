"""What is in a scan."""

from dataclasses import dataclass

import numpy as np

from mmaad.io.files import Paths, ScanFile, find_scans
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

    def __str__(self) -> str:
        extent = " x ".join(f"{high - low:.2f}" for low, high in zip(self.lower, self.upper))
        lost = f", {self.without_coordinates:,} without coordinates" if self.without_coordinates else ""
        return (
            f"{self.name}: {self.format}\n"
            f"  points    {self.points:,}{lost}\n"
            f"  extent    {extent}, from ({', '.join(f'{low:.2f}' for low in self.lower)})\n"
            f"  channels  {', '.join(self.channels) or 'none'}\n"
            f"  classes   {', '.join(f'{code}: {count:,}' for code, count in self.classes.items()) or 'none'}"
        )


def _report(file: ScanFile) -> ScanReport:
    scan = file.read().finite()[0]
    counts = np.bincount(file.read_classes()) if file.format.class_file(file.path).exists() else np.zeros(0)
    lower, upper = ([float(end(column)) for column in scan.xyz.T if len(scan)] for end in (np.min, np.max))
    channels = [channel for channel in CHANNELS if scan.varies(channel)]
    classes = {int(code): int(counts[code]) for code in np.flatnonzero(counts)}
    total = file.header.count
    return ScanReport(file.name, file.header.format, total, total - len(scan), lower, upper, channels, classes)


def inspect(scans: Paths) -> list[ScanReport]:
    """Each scan's format, size, extent, usable channels and existing classes."""
    return [_report(file) for file in find_scans(scans)]
