"""One self-contained HTML page of scores and pictures. It has no script, and names enter it as text."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.image import imsave

from mmaad.evaluation.confusion import Confusion, Scores
from mmaad.evaluation.render import View, class_colours, paint
from mmaad.io.atomic import write_text

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1f26; background: #fff }
body { max-width: 1200px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: 3px 10px; text-align: right; border-bottom: 1px solid #e3e5ea }
th:first-child { text-align: left }
i { display: inline-block; width: .85em; height: .85em; margin-right: .4em; border-radius: 2px }
.wide { overflow-x: auto } .legend span { margin-right: 1.2em; white-space: nowrap }
.pictures { display: grid; grid-template-columns: 1fr 1fr; gap: 1em } figure { margin: 0 } img { width: 100% }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_RIGHT, _WRONG, _UNSCORED = "#d5d8de", "#e0182d", "#a9c8e8"


@dataclass(frozen=True)
class Pictured:
    """A sample of one scan's points."""

    name: str
    accuracy: float  # in percent, over all its scored points
    xyz: np.ndarray  # (N, 3) finite
    truth: np.ndarray  # (N,) class codes
    predicted: np.ndarray  # (N,)
    entropy: np.ndarray | None  # (N,) in 0-1


def _table(head: Sequence[str], rows: Sequence[tuple[str, Sequence[str]]]) -> str:
    """All of it is HTML already, and each row's cells have their tags."""
    lines = [
        "".join(f"<th>{cell}</th>" for cell in head),
        *(f"<th>{name}</th>{''.join(cells)}" for name, cells in rows),
    ]
    return f"<div class=wide><table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table></div>"


def _cell(count: int, total: int, right: bool) -> str:
    share = count / max(total, 1)
    shade = f"rgba({'40,160,80' if right else '224,24,45'},{0.7 * share**0.6:.2f})"
    return f'<td style="background:{shade}" title="{count:,} points">{f"{100 * share:.1f}" if count else ""}</td>'


def _figure(caption: str, image: np.ndarray) -> str:
    imsave(buffer := io.BytesIO(), image, format="jpeg", pil_kwargs={"quality": 88, "subsampling": 0})
    source = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<figure><figcaption>{caption}</figcaption><img alt="{caption}" src="{source}"></figure>'


def _pictures(scan: Pictured, colours: dict[int, str]) -> str:
    view, scored = View.of(scan.xyz), np.isin(scan.truth, list(colours))
    outcome = np.where(scored, scan.truth != scan.predicted, 2)
    figures = [
        _figure("Truth", view.image(paint(scan.truth, colours))),
        _figure("Prediction", view.image(paint(scan.predicted, colours))),
        _figure(
            "Errors in red; unscored points in blue",
            view.image(paint(outcome, dict(enumerate([_RIGHT, _WRONG, _UNSCORED])))),
        ),
        "<p>Entropy is known only for predictions that are as mmaad wrote them.</p>"
        if scan.entropy is None
        else _figure(
            "Entropy, from sure (dark) to an even vote (yellow)", view.image(colormaps["viridis"](scan.entropy)[:, :3])
        ),
    ]
    return f"<div class=pictures>{''.join(figures)}</div>"


def write_report(
    path: Path, scores: Scores, confusion: Confusion, codes: Sequence[int], scans: Sequence[Pictured], total: int
) -> None:
    """`codes` are those of the scores' classes, and `scans` are some of the `total` that were scored."""
    colours = class_colours(codes)
    names = [f'<i style="background:{colours[code]}"></i>{escape(name)}' for code, name in zip(codes, scores.iou)]
    per_class = [
        [
            *(f"<td>{'-' if v is None else f'{v:.1f}'}</td>" for v in (iou, scores.accuracy[key])),
            f"<td>{scores.points[key]:,}</td>",
        ]
        for key, iou in scores.iou.items()
    ]
    matrix = [
        [_cell(count, row.sum(), i == j) for j, count in enumerate(row)] for i, row in enumerate(confusion.counts)
    ]
    parts = [
        "<!doctype html><html lang=en><meta charset=utf-8><title>mmaad report</title>",
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<style>{_STYLE}</style><h1>{scores.miou:.1f} mIoU</h1>",
        f"<p>Mean accuracy {scores.macc:.1f}%, and overall accuracy {scores.oa:.1f}%,",
        f"over {sum(scores.points.values()):,} points.</p>",
        _table(["class", "IoU", "accuracy", "points"], list(zip(names, per_class))),
        "<h2>Confusion</h2><p>Each row is a true class, and shows in percent what it was predicted as.</p>",
        _table(["", *names, "(unscored)"], list(zip(names, matrix))),
        "<h2>Pictures</h2>",
        f"<p>{len(scans)} of the {total:,} scans, from the least accurate to the most.</p>"
        if len(scans) < total
        else "",
    ]
    for scan in scans:
        parts += [
            f"<h3>{escape(scan.name)}: {scan.accuracy:.1f}% right</h3>",
            f"<p class=legend><span>{'</span> <span>'.join(names)}</span></p>",
        ]
        parts.append(_pictures(scan, colours))
    write_text(path, "\n".join(parts))
