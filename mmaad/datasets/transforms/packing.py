"""The last steps before the network."""

from typing import Any

import numpy as np
import torch
from mmengine.structures import BaseDataElement

from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import get_points, keep_rows
from mmaad.ops.pyramid import Geometry, build_pyramid
from mmaad.ops.voxels import voxel_representatives
from mmaad.registry import TRANSFORMS


@TRANSFORMS.register_module()
class VoxelSample:
    """For prediction: keep one point a voxel of `voxel_size` metres, whatever the order of the file.

    Adds `inverse` (N,), each original point's voxel. `eval_ann_info` keeps every point.
    """

    def __init__(self, voxel_size: float) -> None:
        self.voxel_size = voxel_size

    def __call__(self, results: Sample) -> Sample:
        chosen, results["inverse"] = voxel_representatives(get_points(results), self.voxel_size)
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
        sample = BaseDataElement(metainfo={"lidar_path": results.get("lidar_path")})
        if "pts_semantic_mask" in results:
            mask = torch.tensor(results["pts_semantic_mask"], dtype=torch.long)
            sample.gt_pts_seg = BaseDataElement(pts_semantic_mask=mask)
        if "inverse" in results:
            sample.inverse = torch.from_numpy(results["inverse"])
        if "eval_ann_info" in results:
            sample.eval_ann_info = results["eval_ann_info"]
        return {"inputs": inputs, "data_samples": sample}
