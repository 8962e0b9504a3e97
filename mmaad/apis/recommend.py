"""Choose the points to label."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mmaad.apis.options import check_budget, check_seed
from mmaad.console import counted, say
from mmaad.datasets.annotation import count_for_rate, share_out
from mmaad.datasets.labels import Labels, answers_so_far
from mmaad.errors import InputError
from mmaad.io.atomic import check_outputs
from mmaad.io.clicks import ClickFile
from mmaad.io.files import PathLike, Paths, Words, find_scans
from mmaad.io.outputs import claim_output, own_outputs

if TYPE_CHECKING:
    from mmaad.datasets.scenes import Scene


def _class_to_find(find: int | str, known: Labels | None, path: Path) -> int:
    if known is None or (code := known.table.codes([str(find)], invent=False)[0]) not in known.codes:
        raise InputError(f"{path}: has no answer of class {find}, so there is nothing to find lookalikes of")
    return known.codes.index(code)


def _budgets(scenes: Sequence["Scene"], clicks: int | None, rate: float) -> list[int]:
    free = [int(np.count_nonzero(scene.free)) for scene in scenes]
    if (1 if clicks is None else clicks) > sum(free):
        raise InputError(
            f"{clicks or 1:,} clicks are more than the {counted(sum(free), 'point')} that can still be asked"
        )
    if clicks is None:
        return [min(most, count_for_rate(rate, len(scene))) for most, scene in zip(free, scenes)]
    return share_out(clicks, free)


def recommend(
    scans: Paths,
    labels: PathLike,
    clicks: int | None = None,
    *,
    rate: float | None = None,
    method: PathLike = "rounds",
    find: int | str | None = None,
    checkpoint: PathLike | None = None,
    export: PathLike | None = None,
    columns: Words = None,
    keep: Words = None,
    seed: int = 0,
    cfg_options: Mapping[str, Any] | None = None,
) -> int:
    """Append open rows to the click file `labels`, and return how many. No existing row is changed.

    Args:
        clicks: how many, over all scans.
        rate: or this fraction of each scan's points, at least one (the paper's α).
        method: a recommender's name, or a config file with a `recommender`.
        find: a class that has answers. The method "rounds" then asks for lookalikes of them.
        checkpoint: the method's trained model, if it has one. Without it, one is trained on the scans.
        export: also write every open row to this text file, for labelling in CloudCompare.
        columns, keep: as for every verb; see `mmaad.inspect`.
        cfg_options: settings to override, as in `{"recommender.batch_size": 1}`.
    """
    if (clicks is None) == (rate is None):
        raise InputError("give either --clicks or --rate")
    check_budget(clicks, rate)
    check_seed(seed)
    files, path = find_scans(scans, columns, keep), Path(labels)
    check_outputs([path], [part for file in files for part in file.inputs])
    if export:
        check_outputs([Path(export)], [path, *(part for file in files for part in file.inputs)])
        if Path(export).resolve() == path.resolve() or (Path(export).exists() and not own_outputs([Path(export)])):
            raise InputError(f"{export}: is the click file, or a file that mmaad did not export; choose another name")
    asked = ClickFile.read_or_start(path).clicks()

    from mmaad.datasets.pool import Plan, is_small, varied_pool
    from mmaad.datasets.scenes import read_clicks, read_scenes
    from mmaad.engine.configs import read_method
    from mmaad.recommenders.building import build_recommender

    matches = read_clicks(files, path if asked else None)
    answered = any(click.is_label for matched in matches.values() for click, _ in matched)
    known, options = answers_so_far(files, path) if answered else None, dict(cfg_options or {})
    if find is not None:
        if method != "rounds":
            raise InputError("--find works with --method rounds only")
        options["recommender.find"] = _class_to_find(find, known, path)
    config = read_method(method, options)
    plans: list[Plan]
    if size := config.get("scans_at_once"):
        plans = [dict.fromkeys(files[start : start + size]) for start in range(0, len(files), size)]
    else:
        plans = [varied_pool(files, matches)]
        if rate and not is_small(files):
            clicks = sum(count_for_rate(rate, file.header.count) for file in files)
    shares = share_out(clicks, [sum(file.header.count for file in plan) for plan in plans]) if clicks else []
    recommender, rng = None, np.random.default_rng([seed, len(asked)])
    picks: list[tuple[str, int, np.ndarray]] = []
    for plan, share in zip_longest(plans, shares):
        if share != 0:
            scenes = read_scenes(plan, known, matches)
            budgets = _budgets(scenes, share, rate or 0)
            recommender = recommender or build_recommender(config, files, checkpoint, seed)
            for scene, rows in zip(scenes, recommender(scenes, budgets, rng)):
                picks += zip([scene.file.name] * len(rows), scene.rows[rows], scene.scan.xyz[rows])
    with ClickFile.editing(path) as file:
        taken = {(click.scan, click.index) for click in set(file.clicks()) - set(asked)}  # by another process
        picks = [pick for pick in picks if pick[:2] not in taken]
        for pick in picks:
            file.append(*pick)
    added = len(picks)
    say(f"Added {counted(added, 'point')} to label to {path}")
    if export:
        claim_output(Path(export))
        say(f"Exported {counted(file.export_open(Path(export)), 'open point')} to {export}")
    return added
