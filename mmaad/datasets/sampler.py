"""A sampler that gives every sample a seed of its own."""

from collections.abc import Iterator

import numpy as np
from mmengine.dataset import DefaultSampler

from mmaad.registry import DATA_SAMPLERS


class Draw(int):
    """A dataset index that carries the seed for its sample's random transforms."""

    seed: tuple[int, int, int]


def rng_for(index: int) -> np.random.Generator:
    """The sample's generator. Under another sampler, one that follows NumPy's global seed."""
    return np.random.default_rng(index.seed if isinstance(index, Draw) else np.random.randint(1 << 31))


@DATA_SAMPLERS.register_module()
class SeededSampler(DefaultSampler):
    """Seeds each sample by (seed, epoch, index), so that neither workers nor a resume change what is drawn."""

    def __iter__(self) -> Iterator[int]:
        for index in super().__iter__():
            draw = Draw(index)
            draw.seed = (self.seed, self.epoch, index)
            yield draw
