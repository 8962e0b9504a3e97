"""The default recipe's model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmaad.models.forest import StoredForest
from mmaad.models.segmentors.segmentor import PointSegmentor
from mmaad.registry import MODELS


@MODELS.register_module()
class ForestSegmentor(PointSegmentor):
    """A network on voxels and a forest on every point's descriptors, whose probabilities are averaged.

    `ForestTeacherHook` grows the forest. For prediction, `VoxelSample` must have `keep_all=True`. The forest is
    spared the points that a sample's mask `wanted` leaves out, such as a tile's margin.

    Args:
        network_share: the network's weight in the average.
    """

    def __init__(self, network_share: float = 0.25, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.network_share, self.forest = network_share, StoredForest()

    def probabilities(self, inputs: dict[str, Any], data_samples: Sequence[Any]) -> list[Tensor]:
        clouds = super().probabilities(inputs, data_samples)
        if self.forest:
            for cloud, sample in zip(clouds, data_samples):
                rows = np.sort(sample.all_inverse[sample.wanted]) if "wanted" in sample else None
                votes = self.forest(sample.all_points[:, 3:], rows).take(sample.all_inverse, axis=0)
                cloud.lerp_(torch.from_numpy(votes).to(cloud), 1 - self.network_share)
        return clouds
