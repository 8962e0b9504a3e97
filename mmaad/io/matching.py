"""Find the point that each click means. The coordinates decide; a click is never snapped to another object."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from mmaad.console import counted, say
from mmaad.errors import InputError
from mmaad.io.clicks import Click
from mmaad.io.files import ScanFile

_SLACK = 1e-6  # metres, for binary rounding
_SAME_SPOT = 0.1  # metres: points that fit one rounded click and lie farther apart than this are ambiguous

Matches = dict[str, list[tuple[Click, int]]]  # for each scan's name, its clicks and their rows in the scan


def _parts(name: str) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/"))


def _candidates(clicks: Sequence[Click], scans: Sequence[ScanFile]) -> dict[str, list[str]]:
    """For each spelling in the `scan` column, the names of the scans that it may mean."""
    by_file_name = defaultdict(list)
    for scan in scans:
        by_file_name[_parts(scan.path.name)].append(scan)
        by_file_name[_parts(scan.path.stem)].append(scan)
    found = {"": [scan.name for scan in scans]}
    for spelling in {click.scan for click in clicks} - {""}:
        *folders, name = (part for part in _parts(spelling) if part not in (".", ".."))
        found[spelling] = [
            scan.name
            for scan in by_file_name[(name,)]
            if not folders or list(_parts(str(scan.path.absolute().parent))[-len(folders) :]) == folders
        ]
    return found


def _locate(clicks: Sequence[Click], xyz: np.ndarray, path: Path) -> list[int | None]:
    """Each click's row in `xyz`: its own index if that fits, else the nearest point that fits."""

    def fits(click: Click, rows: np.ndarray) -> np.ndarray:
        return (np.abs(xyz[rows] - click.xyz) <= np.add(click.tolerance, _SLACK)).all(-1)

    found = [
        c.index if c.index is not None and c.index < len(xyz) and fits(c, np.array(c.index)) else None for c in clicks
    ]
    if None not in found:
        return found
    from scipy.spatial import cKDTree

    finite = np.flatnonzero(np.isfinite(xyz).all(1))
    tree = cKDTree(xyz[finite], balanced_tree=False, compact_nodes=False)
    for n, click in enumerate(clicks):
        if found[n] is None:
            rows = finite[tree.query_ball_point(click.xyz, max(click.tolerance) + _SLACK, p=np.inf)]
            rows = np.sort(rows[fits(click, rows)])
            if len(rows):
                distance = np.linalg.norm(xyz[rows] - click.xyz, axis=1)
                if distance.min() > _SLACK and np.ptp(xyz[rows], axis=0).max() > _SAME_SPOT + _SLACK:
                    raise InputError(f"{path}, row {click.row}: fits {len(rows)} points; give more decimals")
                found[n] = int(rows[distance.argmin()])
    return found


def match_clicks(
    clicks: Sequence[Click],
    scans: Sequence[ScanFile],
    path: Path,
    coordinates: Callable[[ScanFile], np.ndarray] = lambda scan: scan.read().xyz,
) -> Matches:
    """Match the clicks of the file `path`. Those on scans that were not passed are counted and left out."""
    candidates = _candidates(clicks, scans)
    on_scan = defaultdict(list)
    for click in clicks:
        for name in candidates[click.scan]:
            on_scan[name].append(click)
    matches: Matches = defaultdict(list)
    homes: dict[int, str] = {}
    for scan in scans:
        if scan.name in on_scan:
            for click, row in zip(on_scan[scan.name], _locate(on_scan[scan.name], coordinates(scan), path)):
                if row is not None:
                    if homes.setdefault(click.row, scan.name) != scan.name:
                        both = f"{homes[click.row]} and {scan.name}"
                        raise InputError(f"{path}, row {click.row}: fits both {both}; name one under 'scan'")
                    matches[scan.name].append((click, row))
    missed = [click for click in clicks if candidates[click.scan] and click.row not in homes]
    if missed:
        click, others = missed[0], f" ({counted(len(missed) - 1, 'more row')} too)" if missed[1:] else ""
        raise InputError(f"{path}, row {click.row}: no point of {click.scan or 'any scan'} is at {click.xyz}{others}")
    if elsewhere := [click for click in clicks if not candidates[click.scan]]:
        say(f"Left out {counted(len(elsewhere), 'click')} on scans that were not passed, such as {elsewhere[0].scan}.")
    return dict(matches)
