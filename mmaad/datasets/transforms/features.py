"""Transforms that make the network's input columns."""

from collections.abc import Sequence

import numpy as np

from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import append_columns, get_points, set_points
from mmaad.errors import InputError
from mmaad.io.scan import CHANNELS, Scan, missing_channel
from mmaad.ops.descriptors import describe, widths
from mmaad.registry import TRANSFORMS


def check_channels(scan: Scan, channels: Sequence[str], source: object) -> None:
    """Refuse a scan that lacks one of a model's channels."""
    for channel in channels:
        if not scan.has(channel):
            lack = f"has the same {channel} on every point" if channel in scan.channels else f"has no {channel}"
            raise missing_channel(source, lack)


@TRANSFORMS.register_module()
class PointsFromScan:
    """Replace `scan` by `points`: local xyz in metres, then the named sensor channels in this order.

    - `rgb`: three columns in 0-255.
    - `intensity`: its quantile within the scan.
    - `returns`: the return's number over its pulse's number of returns, and whether there were several.
    """

    def __init__(self, channels: Sequence[str] = ()) -> None:
        if unknown := set(channels) - set(CHANNELS):
            raise InputError(f"{', '.join(sorted(unknown))}: not among the channels {', '.join(CHANNELS)}")
        self.channels = channels

    def __call__(self, results: Sample) -> Sample:
        scan = results.pop("scan")
        check_channels(scan, self.channels, results.get("lidar_path", "the cloud"))
        columns = [scan.colour()] if "rgb" in self.channels else []
        results.update(points=scan.local(), attribute_dims={"color": [3, 4, 5]} if columns else {})
        if "intensity" in self.channels:
            columns.append(scan.intensity_quantiles())
        if "returns" in self.channels:
            number, total = np.fmax(scan.channels["returns"], 1).T
            columns += [number / total, total > 1]
        return append_columns(results, *columns)


@TRANSFORMS.register_module()
class AddDescriptors:
    """Append `ops.descriptors`, which neither paper uses. Normalise colour before this.

    They do not change with the heading, so they are computed once, before augmentation. Also adds
    `segments` (N,), and `key_columns`: the features that matter most, which are the channels and the heights.

    Args:
        voxel_size: the finest scale, in metres.
    """

    def __init__(self, voxel_size: float) -> None:
        self.voxel_size = voxel_size

    def __call__(self, results: Sample) -> Sample:
        points = get_points(results)
        given = points.shape[1]
        out = np.empty((len(points), given + sum(widths(given - 3).values())), np.float32)
        out[:, :given] = points
        results["segments"] = describe(points[:, :3], points[:, 3:], self.voxel_size, out[:, given:])
        results["key_columns"] = list(range(given - 1))
        return set_points(results, out)


@TRANSFORMS.register_module()
class AppendHeight:
    """Append z above the cloud's lowest point, in metres. Before augmentation, it stays unscaled."""

    def __call__(self, results: Sample) -> Sample:
        z = get_points(results)[:, 2]
        return append_columns(results, z - z.min())


@TRANSFORMS.register_module()
class AppendXYZ:
    """Append the coordinates as features, as PointNeXt does on ScanNet."""

    def __call__(self, results: Sample) -> Sample:
        return append_columns(results, get_points(results)[:, :3])
