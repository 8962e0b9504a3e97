"""The last steps before the network."""

from typing import Any

import numpy as np
import torch
from mmengine.structures import BaseDataElement

from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import get_points, keep_rows
from mmaad.ops.pyramid import Geometry, build_pyramid
from mmaad.ops.voxels import spatial_order, voxel_representatives
from mmaad.registry import TRANSFORMS

_TARGETS = {"pts_semantic_mask": torch.long, "pts_pseudo_mask": torch.long, "pts_weight": torch.float32}
_FOR_PREDICTION = ("inverse", "rows", "views", "all_points", "all_inverse", "wanted", "eval_ann_info")


class DataSample(BaseDataElement):
    def pin_memory(self) -> "DataSample":
        """torch's loader calls this, so that the labels reach a GPU without a wait."""
        if "gt_pts_seg" in self:
            self.gt_pts_seg.set_data({key: mask.pin_memory() for key, mask in self.gt_pts_seg.items()})
        return self


@TRANSFORMS.register_module()
class SortPoints:
    """Order the points by vertical columns, and within those by a hash of their coordinates.

    What follows then runs faster, and cannot depend on the order of the file even through a tie. Adds
    `inverse` (N,), each original point's new row.

    Args:
        column_width: in metres.
    """

    def __init__(self, column_width: float) -> None:
        self.column_width = column_width

    def __call__(self, results: Sample) -> Sample:
        order = spatial_order(get_points(results), self.column_width)
        inverse = results["inverse"] = np.empty_like(order)
        inverse[order] = np.arange(len(order))
        results["anchors"] = inverse[np.asarray(results.get("anchors", []), int)]
        return keep_rows(results, order)


@TRANSFORMS.register_module()
class VoxelSample:
    """For prediction: keep one point a voxel of `voxel_size` metres, whatever the order of the file.

    Sets `inverse` (N,), each original point's voxel. `eval_ann_info` keeps every point.

    Args:
        keep_all: also hand every point on, as `all_points` with their `all_inverse`, for a `ForestSegmentor`.
        shuffle: by a hash. A backbone with `sampler="grid"` does not need that, and is faster on sorted points.
    """

    def __init__(self, voxel_size: float, keep_all: bool = False, shuffle: bool = True) -> None:
        self.voxel_size, self.keep_all, self.shuffle = voxel_size, keep_all, shuffle

    def __call__(self, results: Sample) -> Sample:
        points = get_points(results)
        chosen, voxel_of = voxel_representatives(points, self.voxel_size, self.shuffle)
        before = results.get("inverse", np.arange(len(points)))
        results["inverse"] = voxel_of[before]
        if self.keep_all:
            results.update(all_points=points, all_inverse=before)
        return keep_rows(results, chosen)


@TRANSFORMS.register_module()
class PackPoints:
    """Make a model's `inputs` and `data_samples`, laid out as MMDetection3D's are.

    Args:
        geometry: the arguments of the backbone's `Geometry`. With it, the pyramid is built here, and so in
            the loader's workers and on the CPU.
    """

    def __init__(self, geometry: dict[str, Any] | None = None) -> None:
        self.geometry = Geometry(**geometry) if geometry else None

    def __call__(self, results: Sample) -> Sample:
        points = torch.from_numpy(np.require(get_points(results), np.float32, ["C", "W"]))
        inputs: dict[str, Any] = {"points": points}
        if self.geometry:
            inputs["pyramid"] = build_pyramid(points[:, :3], [len(points)], self.geometry)
        sample = DataSample(metainfo={"lidar_path": results.get("lidar_path")})
        if masks := {key: torch.tensor(results[key], dtype=kind) for key, kind in _TARGETS.items() if key in results}:
            sample.gt_pts_seg = BaseDataElement(**masks)
        sample.set_data({key: results[key] for key in _FOR_PREDICTION if results.get(key) is not None})
        return {"inputs": inputs, "data_samples": sample}
