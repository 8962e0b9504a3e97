"""A package outside mmaad. Importing it registers its backbone and its recommender."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from mmaad.datasets.scenes import Scene
from mmaad.models import Backbone
from mmaad.models.aggregation import Aggregation
from mmaad.ops.kdtree import KdTree
from mmaad.ops.pyramid import Geometry, Pyramid
from mmaad.recommenders import Recommender
from mmaad.registry import MODELS, RECOMMENDERS


@MODELS.register_module()
class TinyNet(Backbone):
    """A linear stem and two fused poolings."""

    def __init__(self, in_channels: int, radius: float, width: int = 16) -> None:
        super().__init__()
        self.geometry = Geometry(radius, strides=[4, 4], neighbours=16, local=[False, False])
        self.out_channels = [width, 2 * width, 4 * width]
        self.stem = nn.Linear(in_channels, width)
        self.stages = nn.ModuleList(Aggregation([channels, 2 * channels]) for channels in self.out_channels[:-1])

    def encode(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        levels = [self.stem(features)]
        for level, stage in enumerate(self.stages, 1):
            levels.append(stage(levels[-1], pyramid.pooling(level)))
        return levels


@RECOMMENDERS.register_module("farthest")
class FarthestRecommender(Recommender):
    """Points that are spread evenly in space, among those not asked yet."""

    def pick(self, scenes: Sequence[Scene], budgets: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
        free = [rng.permutation(np.flatnonzero(scene.free)) for scene in scenes]
        return [
            rows[KdTree(scene.scan.local()[rows]).farthest(budget)] if budget else rows[:0]
            for scene, rows, budget in zip(scenes, free, budgets)
        ]
