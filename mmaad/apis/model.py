"""A trained model in memory."""

from pathlib import Path

import numpy as np
import torch
from mmengine.dataset import pseudo_collate
from numpy.typing import ArrayLike

from mmaad.datasets.pipeline import Pipeline
from mmaad.engine.model_file import read_model
from mmaad.errors import InputError
from mmaad.io.files import PathLike
from mmaad.io.scan import MAX_POINTS, Scan, eight_bit
from mmaad.registry import MODELS, build_part


def _numbers(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != shape or array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be numbers of shape {shape}, not {array.dtype} of shape {array.shape}")
    return array


class Model:
    """Attributes:
    classes: each class's code and name.
    channels: the sensor channels that a scan must have.
    """

    def __init__(self, path: PathLike) -> None:
        config, weights = read_model(Path(path))
        try:
            info = config["metainfo"]
            self.classes: dict[int, str] = dict(zip(info["codes"], info["names"], strict=True))
            self.channels: list[str] = info["channels"]
            self._pipeline = Pipeline([*config["prepare"], *config["test_pipeline"]])
            with torch.random.fork_rng(devices=[]):  # initial weights must not use up the caller's random numbers
                self._network = build_part(MODELS, config["model"])
            self._network.load_state_dict(weights)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path}: is damaged: its weights and its config do not fit together") from error
        self._network.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def predict(
        self,
        xyz: ArrayLike,
        *,
        intensity: ArrayLike | None = None,
        rgb: ArrayLike | None = None,
        returns: ArrayLike | None = None,
    ) -> np.ndarray:
        """Class codes (N,) in the input's order. A point with a NaN or infinite coordinate gets 0.

        Args:
            xyz: (N, 3) in metres, z up.
            intensity: (N,) on any scale.
            rgb: (N, 3), as 8-bit or 16-bit values, or as floats in 0-1.
            returns: (N, 2): each return's number, and its pulse's number of returns.
        """
        count = len(np.atleast_1d(xyz))
        if count > MAX_POINTS:
            raise InputError(f"the cloud has {count:,} points, above the limit of {MAX_POINTS:,}; split it")
        given = {"intensity": (intensity, (count,)), "rgb": (rgb, (count, 3)), "returns": (returns, (count, 2))}
        channels = {
            name: _numbers(name, values, shape) for name, (values, shape) in given.items() if values is not None
        }
        if "rgb" in channels:
            colour = np.nan_to_num(channels["rgb"])
            unit = colour.dtype.kind == "f" and colour.max(initial=0) <= 1
            channels["rgb"] = eight_bit(np.rint(colour * 255 if unit else colour).astype(np.int64))
        return self.predict_scan(Scan(_numbers("xyz", xyz, (count, 3)).astype(np.float64), channels))

    @torch.no_grad()
    def predict_scan(self, scan: Scan, source: str = "the cloud") -> np.ndarray:
        """As `predict`. `source` names the scan in errors."""
        codes, (finite, rows) = np.zeros(len(scan), np.int32), scan.finite()
        if len(rows):
            (sample,) = self._network.test_step(
                pseudo_collate([self._pipeline({"scan": finite, "lidar_path": source})])
            )
            codes[rows] = np.array(list(self.classes))[sample.pred_pts_seg.pts_semantic_mask.cpu().numpy()]
        return codes


def load(path: PathLike) -> Model:
    """Load a model file. No code in it is run."""
    return Model(path)
