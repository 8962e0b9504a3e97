"""Look at a classified scan."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from mmaad.console import say
from mmaad.datasets.labels import answers_so_far
from mmaad.errors import InputError, missing_extra
from mmaad.evaluation.render import View, class_colours, paint
from mmaad.io.atomic import check_named
from mmaad.io.classes import ClassTable, describe_class
from mmaad.io.clicks import ClickFile
from mmaad.io.files import PathLike, Paths, Words, find_scans

_IN_A_PICTURE, _IN_A_WINDOW = 1_000_000, 5_000_000  # points; a larger scan is thinned


def _open3d() -> Any:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("there is no display for a window; save a picture with -o picture.png")  # Open3D would hang
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise InputError(
            f"{missing_extra('a window', 'open3d')}; or save a picture with -o picture.png ({error})"
        ) from error
    return open3d


def _window(
    open3d: Any, title: str, xyz: np.ndarray, colours: np.ndarray, clicks: np.ndarray, marks: np.ndarray
) -> None:
    origin, vectors = np.median(xyz, 0), open3d.utility.Vector3dVector  # its renderer holds float32
    window, cloud = open3d.visualization.Visualizer(), open3d.geometry.PointCloud(vectors(xyz - origin))
    if not window.create_window(title, 1280, 800):
        raise InputError("no window could be opened; save a picture with -o picture.png")
    cloud.colors, balls = vectors(colours), open3d.geometry.TriangleMesh()
    radius = np.ptp(np.percentile(xyz, [1, 99], axis=0), axis=0).max() / 120 + 1e-6
    for place, colour in zip(clicks - origin, marks):
        balls += open3d.geometry.TriangleMesh.create_sphere(radius, 8).translate(place).paint_uniform_color(colour)
    window.add_geometry(cloud)
    if len(clicks):
        window.add_geometry(balls.compute_vertex_normals())
    window.get_render_option().point_size = 3
    window.run()
    window.destroy_window()


def show(
    scan: Paths,
    *,
    labels: PathLike | None = None,
    output: PathLike | None = None,
    field: str | None = None,
    columns: Words = None,
    keep: Words = None,
) -> None:
    """Show one scan, coloured by class, in Open3D's window. Points without a class are grey.

    Args:
        labels: a click file, whose answers on this scan are marked, and whose class names are used.
        output: save this PNG instead, which needs neither Open3D nor a display.
        field: the field with the classes, if not the usual one.
        columns, keep: as for every verb; see `mmaad.inspect`.
    """
    file, *others = find_scans(scan, columns, keep)
    if others:
        raise InputError(f"show takes one scan, and there are {1 + len(others):,}; name one, such as {file.path}")
    if output:
        check_named(Path(output), ".png", file.inputs)
    open3d, step = None if output else _open3d(), -(-file.header.count // (_IN_A_PICTURE if output else _IN_A_WINDOW))
    points, rows = file.read_every(step).finite()
    if not len(rows):
        raise InputError(f"{file.path}: has no point with finite coordinates")
    codes = (file.read_classes(field) if field else file.existing_classes())[::step][rows]
    table, clicks, answers = ClassTable([file], Path(labels) if labels else None), np.zeros((0, 3)), np.zeros(0, int)
    if labels and any(click.is_label for click in ClickFile.read(Path(labels)).clicks()):
        known = answers_so_far([file], Path(labels), needed=False)
        clicked, answers = known.answers.get(file.name, (answers, answers))
        table, clicks = known.table, file.read_rows(clicked)
    present = np.union1d(np.unique(codes), answers).tolist()
    colours = class_colours([*present, *table.named_codes])
    legend = {describe_class(code, table.name(code)): colours[code] for code in present}
    xyz, shades = np.r_[points.xyz, clicks] * points.units, paint(np.r_[codes, answers], colours)
    if open3d:
        say("\n".join(f"{colour}  {name}" for name, colour in legend.items()))
        _window(open3d, file.name, xyz, shades, xyz[len(rows) :], shades[len(rows) :])
    elif output:
        from mmaad.evaluation.picture import Panel, draw

        panel = Panel(file.name, View.of(xyz, 1000), shades, np.arange(len(rows), len(xyz)), shades[len(rows) :])
        draw(Path(output), [panel], legend)
        say(f"Wrote {output}")
