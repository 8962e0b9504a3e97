"""A trained model in memory."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from mmaad.datasets.tiling import Outline, Tile, check_usable, cut
from mmaad.engine.trained import Trained
from mmaad.errors import InputError
from mmaad.evaluation.estimate import Estimate
from mmaad.io.arrays import is_cloud, open3d_arrays
from mmaad.io.files import PathLike
from mmaad.io.outputs import pictured_rows
from mmaad.io.scan import Scan
from mmaad.ops.threads import two_at_a_time

TILE_POINTS = 500_000
_MARGIN = {"grid": 20, "other": 48}  # voxels of context around each tile. Grid sampling is local, and needs less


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
        tile_points: a scan with more points is predicted in overlapping tiles of at most so many.
    """

    def __init__(self, path: PathLike) -> None:
        self._trained = Trained(Path(path))
        info = self._trained.info
        if "codes" not in info:
            raise InputError(f"{path}: is a pretext model, which has no classes; it serves `recommend --checkpoint`")
        self.classes: dict[int, str] = dict(zip(info["codes"], info["names"]))
        self.channels: list[str] = info["channels"]
        self.estimate = Estimate(**info["estimate"]) if "estimate" in info else None
        local = self._trained.network.backbone.geometry.sampler == "grid"
        self.tile_points, self.margin = TILE_POINTS, _MARGIN["grid" if local else "other"] * info["voxel_size"]
        self.digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()

    def predict(
        self,
        xyz: Any,
        *,
        intensity: ArrayLike | None = None,
        rgb: ArrayLike | None = None,
        returns: ArrayLike | None = None,
        confidence: bool = False,
    ) -> Any:
        """Class codes (N,) in the input's order. A point with a NaN or infinite coordinate gets 0.

        Args:
            xyz: (N, 3) in metres, z up; or an Open3D cloud, with its colours.
            intensity: (N,) on any scale.
            rgb: (N, 3), as 8-bit or 16-bit values, or as floats in 0-1.
            returns: (N, 2): each return's number, and its pulse's number of returns.
            confidence: return a pair: the codes, and the model's probability (N,) for each.
        """
        if is_cloud(xyz) and not isinstance(xyz, np.ndarray):
            xyz, colours = open3d_arrays(xyz)
            rgb = colours if rgb is None else rgb
        count = len(np.atleast_1d(xyz))
        given = {"intensity": (intensity, (count,)), "rgb": (rgb, (count, 3)), "returns": (returns, (count, 2))}
        channels = {name: _numbers(name, v, shape) for name, (v, shape) in given.items() if v is not None}
        scan = Scan(_numbers("xyz", xyz, (count, 3)).astype(np.float64), channels)
        codes, sureness = np.zeros(count, np.int32), np.zeros(count, np.float32)
        if np.isfinite(scan.xyz).all(1).any():
            outline = Outline.of(scan.chunks(), count)
            check_usable(outline.sample, "the cloud")
            self.classify(scan.chunks(), outline, codes, sureness, spill=False)
        return (codes, sureness) if confidence else codes

    def classify(
        self,
        chunks: Iterable[Scan],
        outline: Outline,
        codes: np.ndarray,
        confidence: np.ndarray | None,
        *,
        entropy: np.ndarray | None = None,
        source: str = "the cloud",
        border: Iterable[Scan] = (),
        anchors: Sequence[int] = (),
        spill: bool = True,
        advance: Callable[[int], None] = lambda points: None,
    ) -> None:
        """Fill `codes` and `confidence` (N,) for a scan that arrives in chunks, tile by tile.

        `border` is context from other files, `anchors` are rows for LabelAttention, and `source` names the scan
        in errors. `advance` is told each tile's number of points. `entropy` is filled for the rows of
        `pictured_rows`, from 0 to 255 for an even vote.
        """
        boxes, table = [box for box, _ in outline.split(self.tile_points)], np.array(list(self.classes))
        usable = (part for part in border if outline.sample.channels.keys() <= part.channels.keys())

        def classify_tile(tile: Tile) -> None:
            own = tile.core & (tile.rows < len(codes))
            sample = {
                "scan": tile.scan,
                "lidar_path": source,
                "anchors": np.flatnonzero(np.isin(tile.rows, anchors)),
                "wanted": own,
            }
            predicted = self._trained.network(**self._trained.batch(sample), mode="predict")[0].pred_pts_seg
            codes[tile.rows[own]] = table[predicted.pts_semantic_mask.cpu().numpy()[own]]
            if confidence is not None:
                confidence[tile.rows[own]] = predicted.confidence.cpu().numpy()[own]
            if entropy is not None:
                step = pictured_rows(len(codes)).step
                at = np.flatnonzero(own & (tile.rows % step == 0))
                nats = torch.special.entr(predicted.probabilities[at]).sum(1).cpu().numpy()
                entropy[tile.rows[at] // step] = np.rint(255 * nats / np.log(len(table))).clip(0, 255)
            advance(int(own.sum()))

        two_at_a_time(
            classify_tile, cut(chain(chunks, usable), outline, boxes, 2 * TILE_POINTS, self.margin, spill=spill)
        )


def load(path: PathLike) -> Model:
    """Load a model file. No code in it is run."""
    return Model(path)
