"""Which parts of a job are held in memory. A small job is held whole, and a large one as a bounded set of blocks."""

from collections.abc import Mapping, Sequence

import numpy as np

from mmaad.console import say_once, track
from mmaad.datasets.labels import Labels
from mmaad.datasets.tiling import inside, outline_of
from mmaad.io.files import ScanFile
from mmaad.io.matching import Matches

POOL = 3_000_000  # points
WHOLE = 1_000_000  # the most points of a file that is one scene in a small job
BLOCK = 100_000  # points; in a large job, a file of up to three blocks is one scene
_NARROWEST = 10  # metres: a dense scan's blocks still show their surroundings
_FILES = 10  # large files that the pool is drawn from, since each costs two passes
_AROUND_CLICKS = 15_000_000  # points; blocks shrink to keep scattered clicks' surroundings within this

Plan = dict[ScanFile, list[np.ndarray] | None]  # each file's boxes, or None for all of it


def is_small(files: Sequence[ScanFile]) -> bool:
    counts = [file.header.count for file in files]
    return sum(counts) <= POOL and max(counts) <= WHOLE


def _boxes_with(file: ScanFile, xyz: np.ndarray, block: int) -> list[np.ndarray] | None:
    if file.header.count <= 3 * BLOCK:
        return None
    return [box for box, _ in outline_of(file).split(block, _NARROWEST) if inside(xyz, box).any()]


def varied_pool(files: Sequence[ScanFile], clicks: Matches | None = None) -> Plan:
    """About `POOL` points, the same on every call; and any other block that holds one of `clicks`.

    Files are drawn at random. Their blocks range evenly from the flattest to the tallest.
    """
    if is_small(files):
        return dict.fromkeys(files)
    plan: Plan = {}
    left, share = POOL, POOL // min(len(files), _FILES)
    for file in track([files[n] for n in np.random.default_rng(0).permutation(len(files))], "Sampling"):
        if left > 0 and file.header.count <= 3 * BLOCK:
            plan[file], left = None, left - file.header.count
        elif left > 0:
            outline = outline_of(file)
            blocks = sorted(outline.split(BLOCK, _NARROWEST), key=lambda block: outline.sample.xyz[block[1], 2].std())
            count = min(len(blocks), max(1, round(share * len(blocks) / min(file.header.count, BLOCK * len(blocks)))))
            plan[file] = [blocks[int((n + 0.5) * len(blocks) / count)][0] for n in range(count)]
            left -= min(share, file.header.count)
        if file.name in (clicks or {}):
            rows = np.array([row for _, row in (clicks or {})[file.name]])
            boxes = _boxes_with(file, file.read_rows(rows), BLOCK)
            plan[file] = boxes and list({tuple(box): box for box in [*(plan.get(file) or []), *boxes]}.values())
    if sum(file.header.count for file in files) > POOL:
        say_once(f"The scans are large, so a varied pool of about {POOL:,} of their points is used.")
    return dict(sorted(plan.items(), key=lambda item: item[0].name))


def _sample_labels(labels: Labels, count: int) -> Mapping[str, np.ndarray]:
    """For each scan, the rows of `count` labels that are drawn evenly over the classes."""
    rng, totals = np.random.default_rng(0), dict(zip(labels.codes, labels.counts()))
    drawn: dict[str, list[int]] = {}
    for code, total in totals.items():
        wanted = rng.choice(total, min(total, max(1, count // len(totals))), replace=False)
        for name, (rows, codes) in labels.answers.items():
            own = rows[codes == code]
            drawn.setdefault(name, []).extend(own[wanted[(wanted >= 0) & (wanted < len(own))]])
            wanted = wanted - len(own)
    return {name: np.array(rows) for name, rows in drawn.items() if rows}


def around_labels(files: Sequence[ScanFile], labels: Labels) -> Plan:
    """The blocks that hold labels. Of more labels than anyone clicks, those around a sample of each class."""
    files = [file for file in files if file.name in labels.answers]
    if is_small(files):
        return dict.fromkeys(files)
    rows: Mapping[str, np.ndarray] = {name: answers[0] for name, answers in labels.answers.items()}
    if (count := sum(map(len, rows.values()))) > 10_000:
        say_once("The scans are large and have many labels, so training uses blocks around a sample of each class.")
        rows, count = _sample_labels(labels, 2 * POOL // BLOCK), 0
    block = int(np.clip(_AROUND_CLICKS // max(count, 1), BLOCK // 8, BLOCK))
    return {f: _boxes_with(f, f.read_rows(rows[f.name]), block) for f in track(files, "Sampling") if f.name in rows}
