"""A network from a model file, with the transforms that feed it."""

from pathlib import Path
from typing import Any

import torch
from mmengine.dataset import pseudo_collate

from mmaad.datasets.pipeline import Pipeline, Sample
from mmaad.engine.model_file import read_model
from mmaad.errors import InputError
from mmaad.registry import MODELS, build_part


class Trained:
    """In eval mode, on the GPU if there is one. `info` is the config's `metainfo`."""

    def __init__(self, path: Path) -> None:
        config, weights = read_model(path)
        try:
            self.info: dict[str, Any] = config["metainfo"]
            self.pipeline = Pipeline([*config["prepare"], *config["test_pipeline"]])
            with torch.random.fork_rng(devices=[]):  # initial weights must not use up the caller's random numbers
                self.network = build_part(MODELS, config["model"])
            self.network.load_state_dict(weights)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path}: is damaged: its weights and its config do not fit together") from error
        self.network.to("cuda" if torch.cuda.is_available() else "cpu").eval().requires_grad_(False)

    def batch(self, sample: Sample) -> dict[str, Any]:
        """The network's `inputs` and `data_samples` for one sample, on its device."""
        return self.network.data_preprocessor(pseudo_collate([self.pipeline(sample)]))
