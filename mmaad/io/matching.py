"""Find the point that each click means. The coordinates decide; a click is never snapped to another object."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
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


def fits(click: Click, xyz: np.ndarray) -> np.ndarray:
    """Whether each point (..., 3) is the click's, to the precision that it is written in."""
    return (np.abs(xyz - click.xyz) <= np.add(click.tolerance, _SLACK)).all(-1)


def _search(clicks: Sequence[Click], scan: ScanFile, path: Path) -> dict[Click, int]:
    """The nearest point that fits each click that has one."""
    from scipy.spatial import cKDTree

    places, reach = np.array([click.xyz for click in clicks]), np.array([max(c.tolerance) + _SLACK for c in clicks])
    fitting: dict[Click, list[tuple[int, np.ndarray]]] = defaultdict(list)
    start = 0
    for chunk in scan.scan_chunks():
        (finite, rows), offset, start = chunk.finite(), start, start + len(chunk)
        low, high = finite.xyz.min(0, initial=np.inf), finite.xyz.max(0, initial=-np.inf)
        near = np.flatnonzero(((places + reach[:, None] >= low) & (places - reach[:, None] <= high)).all(1))
        if len(near):
            tree = cKDTree(finite.xyz, balanced_tree=False, compact_nodes=False)
            for n, hits in zip(near.tolist(), tree.query_ball_point(places[near], reach[near], p=np.inf)):
                fitting[clicks[n]] += [
                    (offset + rows[i], finite.xyz[i].copy()) for i in sorted(hits) if fits(clicks[n], finite.xyz[i])
                ]
    found = {}
    for click, points in fitting.items():
        if points:
            xyz = np.array([place for _, place in points])
            distance = np.linalg.norm(xyz - click.xyz, axis=1)
            if distance.min() > _SLACK and np.ptp(xyz, axis=0).max() > _SAME_SPOT + _SLACK:
                raise InputError(f"{path}, row {click.row}: fits {len(points)} points; give more decimals")
            found[click] = int(points[distance.argmin()][0])
    return found


def _locate(clicks: Sequence[Click], scan: ScanFile, path: Path) -> list[int | None]:
    """Each click's row in the scan: its own index if that fits, else the nearest point that fits."""
    hinted = {click: click.index for click in clicks if click.index is not None and click.index < scan.header.count}
    places = scan.read_rows(np.array(list(hinted.values()))) if hinted else ()
    found = {click: row for (click, row), xyz in zip(hinted.items(), places) if fits(click, xyz)}
    if rest := [click for click in clicks if click not in found]:
        found.update(_search(rest, scan, path))
    return [found.get(click) for click in clicks]


def match_clicks(
    clicks: Sequence[Click],
    scans: Sequence[ScanFile],
    path: Path,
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
            for click, row in zip(on_scan[scan.name], _locate(on_scan[scan.name], scan, path)):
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
