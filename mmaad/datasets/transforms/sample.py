"""Access to a sample's keys.

`points` is (N, 3 + C): an array, a tensor, or MMDetection3D's `BasePoints`. Transforms keep its type, and
never change it in place.
"""

import copy
from typing import Any

import numpy as np
import torch

from mmaad.datasets.pipeline import Sample

PER_POINT = ("pts_semantic_mask", "pts_instance_mask", "pts_pseudo_mask", "pts_weight", "pts_identity", "pts_kept")


def get_points(results: Sample) -> np.ndarray:
    points = results["points"]
    return np.asarray(getattr(points, "tensor", points))


def set_points(results: Sample, array: np.ndarray) -> Sample:
    points: Any = results["points"]
    if hasattr(points, "tensor"):
        points = copy.copy(points)
        points.tensor, points.points_dim = torch.from_numpy(array), array.shape[1]
    else:
        points = torch.from_numpy(array) if torch.is_tensor(points) else array
    results["points"] = points
    return results


def append_columns(results: Sample, *columns: np.ndarray) -> Sample:
    parts = [part.reshape(len(part), -1) for part in (get_points(results), *columns)]
    return set_points(results, np.concatenate(parts, axis=1, dtype=np.float32))


def keep_rows(results: Sample, rows: np.ndarray) -> Sample:
    """Subset the points and their masks."""
    results.update({key: results[key][rows] for key in PER_POINT if results.get(key) is not None})
    return set_points(results, get_points(results).take(rows, axis=0))


def colour_columns(results: Sample) -> list[int]:
    """Where red, green and blue are: as `attribute_dims` says, or else straight after xyz."""
    dims = results.get("attribute_dims", getattr(results["points"], "attribute_dims", None))
    if dims is None:
        return [3, 4, 5] if get_points(results).shape[1] >= 6 else []
    return list(dims.get("color", []))


def get_rng(results: Sample) -> np.random.Generator:
    """The sample's own generator. Under another project's dataset, one that follows NumPy's global seed."""
    return results.get("rng") or np.random.default_rng(np.random.randint(1 << 31))
