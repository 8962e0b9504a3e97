"""A trained model in memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmaad.engine.trained import Trained
from mmaad.errors import InputError
from mmaad.evaluation.estimate import Estimate
from mmaad.io.files import PathLike
from mmaad.io.scan import MAX_POINTS, Scan, eight_bit


def _numbers(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != shape or array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be numbers of shape {shape}, not {array.dtype} of shape {array.shape}")
    return array


class Model:
    """What `load` returns.

    Attributes:
        classes: each class's code and name.
        channels: the sensor channels that a scan must have.
        estimate: the default recipe's estimate of its quality on the scans that were clicked.
    """

    def __init__(self, path: PathLike) -> None:
        self._trained = Trained(Path(path))
        info = self._trained.info
        if "codes" not in info:
            raise InputError(f"{path}: is a pretext model, which has no classes; it serves `recommend --checkpoint`")
        self.classes: dict[int, str] = dict(zip(info["codes"], info["names"]))
        self.channels: list[str] = info["channels"]
        self.estimate = Estimate(**info["estimate"]) if "estimate" in info else None

    def predict(
        self,
        xyz: ArrayLike,
        *,
        intensity: ArrayLike | None = None,
        rgb: ArrayLike | None = None,
        returns: ArrayLike | None = None,
        confidence: bool = False,
    ) -> Any:
        """Class codes (N,) in the input's order. A point with a NaN or infinite coordinate gets 0.

        Args:
            xyz: (N, 3) in metres, z up.
            intensity: (N,) on any scale.
            rgb: (N, 3), as 8-bit or 16-bit values, or as floats in 0-1.
            returns: (N, 2): each return's number, and its pulse's number of returns.
            confidence: return a pair: the codes, and the model's probability (N,) for each.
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
        both = self.predict_scan(Scan(_numbers("xyz", xyz, (count, 3)).astype(np.float64), channels))
        return both if confidence else both[0]

    def predict_scan(
        self, scan: Scan, source: str = "the cloud", anchors: Sequence[int] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """Codes and confidences (N,). `source` names the scan in errors, and `anchors` are rows for LabelAttention."""
        codes, confidence = np.zeros(len(scan), np.int32), np.zeros(len(scan), np.float32)
        finite, rows = scan.finite()
        if len(rows):
            batch = self._trained.batch(
                {"scan": finite, "lidar_path": source, "anchors": np.searchsorted(rows, anchors)}
            )
            predicted = self._trained.network(**batch, mode="predict")[0].pred_pts_seg
            codes[rows] = np.array(list(self.classes))[predicted.pts_semantic_mask.cpu().numpy()]
            confidence[rows] = predicted.confidence.cpu().numpy()
        return codes, confidence


def load(path: PathLike) -> Model:
    """Load a model file. No code in it is run."""
    return Model(path)
