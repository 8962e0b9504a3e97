"""From a config to a recommender that is ready for some scans."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from mmengine import Config

from mmaad.engine.resolve import resolve
from mmaad.io.files import PathLike, ScanFile
from mmaad.recommenders.base import Recommender
from mmaad.registry import RECOMMENDERS, build_part


def build_recommender(
    config: Config, files: Sequence[ScanFile], checkpoint: PathLike | None = None, seed: int = 0
) -> Recommender:
    """The config's `recommender`. If the config also has a model and no checkpoint is given, that is trained first."""
    if checkpoint:
        return build_part(RECOMMENDERS, config.recommender, checkpoint=checkpoint)
    if "data" in config:
        reading = {"columns": files[0].given_columns, "keep": files[0].keep}
        config.data.update(scans=[file.path for file in files], reading=reading)
    if "model" not in config:
        return build_part(RECOMMENDERS, resolve(config).recommender)
    from mmaad.engine.fit import fit

    config.merge_from_dict({"randomness.seed": seed})
    with tempfile.TemporaryDirectory() as folder:
        fit(resolve(config), files, Path(folder, "pretext.pth"), Path(folder))
        return build_part(RECOMMENDERS, config.recommender, checkpoint=Path(folder, "pretext.pth"))
