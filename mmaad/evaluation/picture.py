"""A picture of clicks and result."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mmaad.io.atomic import replacing
from mmaad.io.scan import Scan


def _project(xyz: np.ndarray) -> np.ndarray:
    """Right, up and depth (N, 3), as seen from above the corner with the lowest x and y."""
    turn, tilt = np.radians(35), np.radians(42)
    right, ahead = np.array([np.cos(turn), -np.sin(turn), 0]), np.array([np.sin(turn), np.cos(turn), 0])
    up = np.array([0, 0, 1])
    return xyz @ np.column_stack(
        [right, np.sin(tilt) * ahead + np.cos(tilt) * up, np.cos(tilt) * ahead - np.sin(tilt) * up]
    )


def draw_room(
    path: Path, scan: Scan, clicks: np.ndarray, truth: np.ndarray, predicted: np.ndarray, names: Mapping[int, str]
) -> None:
    """Save a room with its clicks, its predicted classes and its true ones, with the near walls cut away.

    `clicks` are rows of the scan; `truth` and `predicted` are codes (N,) among those of `names`.
    """
    xyz = scan.xyz - scan.xyz.min(0)
    view = _project(xyz)
    shown = np.flatnonzero((xyz[:, :2] > 0.15).all(1) & (xyz[:, 2] < xyz[:, 2].max() - 0.15))
    shown = shown[np.argsort(-view[shown, 2])]
    clicks = np.intersect1d(clicks, shown)
    colours = np.zeros((max(names) + 1, 3))
    colours[list(names)] = colormaps["tab20"]([14, 19, 1, 10, 0, 12, 2, 6, 8, 16, 4, 18, 3, 5, 7, 9])[: len(names), :3]
    panels = {"Scan and clicks": scan.colour() / 255, "Predicted": colours[predicted], "Truth": colours[truth]}
    figure = Figure(figsize=(15, 4.8), layout="constrained")
    for axes, (title, colour) in zip(figure.subplots(1, 3), panels.items()):
        axes.scatter(view[shown, 0], view[shown, 1], c=colour[shown], s=5, linewidths=0)
        axes.set(title=title, aspect="equal")
        axes.set_axis_off()
    figure.axes[0].scatter(view[clicks, 0], view[clicks, 1], c=colours[truth[clicks]], s=60, edgecolors="black")
    legend = [Patch(color=colours[code], label=name) for code, name in names.items()]
    figure.legend(handles=legend, loc="outside lower center", ncols=len(legend), frameon=False)
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=100, bbox_inches="tight")
