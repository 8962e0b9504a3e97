"""The supervoxel labelling of AADNet's Table 5."""

import numpy as np

from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.pipeline import Sample
from mmaad.datasets.transforms.sample import colour_columns, get_points
from mmaad.ops.groups import group_maxima
from mmaad.ops.surfaces import segment_surfaces
from mmaad.ops.voxels import group_voxels
from mmaad.registry import TRANSFORMS


@TRANSFORMS.register_module()
class ExpandToSupervoxels:
    """Give each label to its whole supervoxel, unless two labels there disagree. Use it in `prepare`.

    The paper does not say how its supervoxels are made. Here they are segments of smooth surface with
    similar colour (in 0-255), cut by a grid.

    Args:
        voxel_size: the segmentation's resolution, in metres.
        extent: the grid, in voxels.
        scale: larger values merge across sharper edges.
    """

    def __init__(
        self, voxel_size: float, extent: float = 12, scale: float = 1.0, ignore_index: int = IGNORE_INDEX
    ) -> None:
        self.voxel_size, self.extent, self.scale, self.ignore_index = voxel_size, extent, scale, ignore_index

    def __call__(self, results: Sample) -> Sample:
        if (mask := results.get("pts_semantic_mask")) is None:
            return results
        points = get_points(results)
        xyz, values = (
            np.ascontiguousarray(points[:, :3]),
            np.c_[np.zeros(len(points)), points[:, colour_columns(results)] / 128],
        )
        (segment,) = segment_surfaces(xyz, values, self.voxel_size, [self.scale])
        cell = group_voxels(xyz, self.extent * self.voxel_size).member_of
        pairs, supervoxel = np.unique(segment.astype(np.int64) << 32 | cell, return_inverse=True)
        labelled = mask != self.ignore_index
        high, low = (
            sign * group_maxima(supervoxel[labelled], sign * mask[labelled].astype(int), len(pairs)) for sign in (1, -1)
        )
        spread = np.where(high == low, high, self.ignore_index).astype(mask.dtype)
        results["pts_semantic_mask"] = np.where(labelled, mask, spread[supervoxel])
        return results
