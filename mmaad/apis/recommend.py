"""Choose the points to label."""

import tempfile
from collections.abc import Mapping, Sequence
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
from mmaad.io.files import PathLike, Paths, ScanFile, Words, find_scans
from mmaad.io.outputs import claim_output, own_outputs

if TYPE_CHECKING:
    from mmaad.recommenders import Recommender


def _build(
    method: PathLike, files: Sequence[ScanFile], checkpoint: PathLike | None, seed: int, options: Mapping[str, Any]
) -> "Recommender":
    """The config's `recommender`. If the config also has a model and no checkpoint is given, that is trained first."""
    from mmaad.engine.configs import read_method
    from mmaad.engine.resolve import resolve
    from mmaad.registry import RECOMMENDERS, build_part

    config, paths = read_method(method, options), [file.path for file in files]
    if checkpoint:
        return build_part(RECOMMENDERS, config.recommender, checkpoint=checkpoint)
    if "data" in config:
        config.data.update(scans=paths, reading={"columns": files[0].given_columns, "keep": files[0].keep})
    if "model" not in config:
        return build_part(RECOMMENDERS, resolve(config).recommender)
    from mmaad.engine.fit import fit

    config.merge_from_dict({"randomness.seed": seed})
    with tempfile.TemporaryDirectory() as folder:
        fit(resolve(config), files, Path(folder, "pretext.pth"), Path(folder))
        return build_part(RECOMMENDERS, config.recommender, checkpoint=Path(folder, "pretext.pth"))


def _class_to_find(find: int | str, known: Labels | None, path: Path) -> int:
    if known is None or (code := known.table.codes([str(find)], invent=False)[0]) not in known.codes:
        raise InputError(f"{path}: has no answer of class {find}, so there is nothing to find lookalikes of")
    return known.codes.index(code)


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

    from mmaad.datasets.pool import is_small, varied_pool
    from mmaad.datasets.scenes import read_clicks, read_scenes

    matches = read_clicks(files, path if asked else None)
    answered = any(click.is_label for matched in matches.values() for click, _ in matched)
    known, options = answers_so_far(files, path) if answered else None, dict(cfg_options or {})
    if find is not None:
        if method != "rounds":
            raise InputError("--find works with --method rounds only")
        options["recommender.find"] = _class_to_find(find, known, path)
    scenes = read_scenes(varied_pool(files, matches), known, matches)
    free = [int(np.count_nonzero(scene.free)) for scene in scenes]
    if rate and not is_small(files):
        clicks = sum(count_for_rate(rate, file.header.count) for file in files)
    if (clicks or 1) > sum(free):
        raise InputError(
            f"{clicks or 1:,} clicks are more than the {counted(sum(free), 'point')} that can still be asked"
        )
    budgets = (
        share_out(clicks, free) if clicks else [min(n, count_for_rate(rate or 0, len(s))) for n, s in zip(free, scenes)]
    )
    recommender = _build(method, files, checkpoint, seed, options)
    picks = recommender(scenes, budgets, np.random.default_rng([seed, len(asked)]))
    with ClickFile.editing(path) as file:
        taken, added = {(click.scan, click.index) for click in file.clicks()[len(asked) :]}, 0  # by another process
        for scene, rows in zip(scenes, picks):
            for row in rows:
                if (scene.file.name, scene.rows[row]) not in taken:
                    file.append(scene.file.name, scene.rows[row], scene.scan.xyz[row])
                    added += 1
    say(f"Added {counted(added, 'point')} to label to {path}")
    if export:
        claim_output(Path(export))
        say(f"Exported {counted(file.export_open(Path(export)), 'open point')} to {export}")
    return added
