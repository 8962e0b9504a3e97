"""NumPy arrays and Open3D clouds, where a scan is expected."""

import tempfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mmaad.io.columns import RGB, XYZ
from mmaad.io.formats.records import with_fields


def is_cloud(value: Any) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "has_colors") or hasattr(value, "point")


def open3d_arrays(cloud: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Coordinates and any colours (N, 3) of either kind of Open3D cloud."""
    cloud = cloud.to_legacy() if hasattr(cloud, "to_legacy") else cloud
    return np.asarray(cloud.points), np.asarray(cloud.colors) if cloud.has_colors() else None


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="mmaad-")  # removed when the process ends


def as_file(cloud: Any, number: int) -> Path:
    """A temporary `cloud_<number>.npy` with this content."""
    if not isinstance(cloud, np.ndarray):
        xyz, rgb = open3d_arrays(cloud)
        cloud = with_fields(None, dict(zip((*XYZ, *RGB), [*xyz.T, *(() if rgb is None else rgb.T)])))
    path = Path(_scratch().name, f"{zlib.crc32(cloud.tobytes()):08x}-{len(cloud)}", f"cloud_{number}.npy")
    path.parent.mkdir(exist_ok=True)
    np.save(path, cloud, allow_pickle=False)
    return path
