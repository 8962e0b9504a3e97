"""Pictures of scans with their clicks, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mmaad.evaluation.render import View
from mmaad.io.atomic import replacing


@dataclass(frozen=True)
class Panel:
    title: str
    view: View
    colours: np.ndarray  # (N, 3) in 0-1
    clicks: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # (M,) rows, which get a ring
    click_colours: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))


def draw(path: Path, panels: list[Panel], legend: Mapping[str, str]) -> None:
    """Save a PNG. `legend` has each name's colour."""
    width = 10 if len(panels) == 1 else 5
    height = width * max(np.divide(*panel.view.owner.shape).clip(0.3, 1) for panel in panels)
    figure = Figure(figsize=(width * len(panels), height + 0.8), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels):
        shown = panel.view.shown[panel.clicks]
        axes.imshow(panel.view.image(panel.colours))
        axes.scatter(*panel.view.pixels[panel.clicks[shown]].T, c=panel.click_colours[shown], s=55, edgecolors="black")
        axes.set_title(panel.title, parse_math=False)
        axes.set_axis_off()
    handles = [Patch(color=colour) for colour in legend.values()]
    columns = max(1, min(len(legend), int(0.8 * width * len(panels))))
    key = figure.legend(
        handles, [f" {name}" for name in legend], loc="outside lower center", ncols=columns, frameon=False
    )
    for text in key.get_texts():
        text.set_parse_math(False)
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=100, bbox_inches="tight")
