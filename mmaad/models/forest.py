"""A decision forest as a module, so that it is saved with a network's weights."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mmaad.ops.forest import Forest


class StoredForest(nn.Module):
    """`ops.forest.Forest` in buffers: arrays only, never a pickled estimator. It is empty until `store`."""

    def __init__(self) -> None:
        super().__init__()
        for name in Forest._fields:
            self.register_buffer(name, torch.zeros(0))

    def __bool__(self) -> bool:
        return bool(len(self.get_buffer("roots")))

    def store(self, forest: Forest) -> None:
        for name, array in zip(Forest._fields, forest):
            setattr(self, name, torch.from_numpy(array))

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        """A forest's size is known only once it is grown."""
        for name, kind in zip(Forest._fields, [torch.int32] * 3 + [torch.float32] * 2):
            if prefix + name in state_dict:
                setattr(self, name, torch.empty(state_dict[prefix + name].shape, dtype=kind))
        super()._load_from_state_dict(state_dict, prefix, *args)
        if self:
            self._arrays().check()

    def _arrays(self) -> Forest:
        return Forest(*(self.get_buffer(name).cpu().numpy() for name in Forest._fields))

    def forward(self, features: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """`Forest.probabilities`, on the CPU."""
        return self._arrays().probabilities(features, rows)
