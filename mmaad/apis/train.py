"""Train a model from scans and clicks."""

import json
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmaad.console import say
from mmaad.errors import InputError
from mmaad.io.atomic import check_outputs
from mmaad.io.classes import ClassList, class_entries, table_path
from mmaad.io.files import FORMATS, PathLike, Paths, find_scans

if TYPE_CHECKING:
    from mmaad.apis.model import Model


def train(
    scans: Paths,
    labels: PathLike | None = None,
    output: PathLike = "model.pth",
    *,
    classes: ClassList | None = None,
    recipe: PathLike = "default",
    seed: int = 0,
    cfg_options: Mapping[str, Any] | None = None,
) -> "Model":
    """Train, write the model file `output`, and return the model.

    The resolved config and the log are kept in the folder `<output>.run`. If the call is interrupted,
    the same call goes on from its last checkpoint.

    Args:
        labels: the click file. Without one, the scans' own class field is used, however sparse.
        classes: the classes to learn, with codes for their names, as in "ground,wire=14".
        recipe: a shipped recipe's name, or a config file.
        cfg_options: settings to override, as in `{"data.voxel_size": 0.1}`.
    """
    files, output = find_scans(scans), Path(output)
    folder = output.with_name(f"{output.name}.run")
    inputs = [part for file in files for part in file.inputs] + (
        [Path(labels), table_path(Path(labels))] if labels else []
    )
    check_outputs([output, folder / "config.py"], [*inputs, Path(recipe)])
    if output.suffix.lower() in (*FORMATS, ".csv", ".label"):
        raise InputError(f"{output}: is named like a scan or a click file; call the model file something.pth")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")

    from mmaad.apis.model import load
    from mmaad.engine.checkpoints import save_weights
    from mmaad.engine.configs import read_config, recipe_path
    from mmaad.engine.model_file import describe_model
    from mmaad.engine.resolve import resolve
    from mmaad.engine.runner import Runner
    from mmaad.engine.work_dir import CONFIG_NAME, identity

    given = {"scans": [file.path for file in files], "labels": labels, "classes": class_entries(classes) or None}
    options = {f"data.{key}": value for key, value in given.items() if value is not None}
    config = resolve(read_config(recipe_path(recipe), {**options, "randomness.seed": seed, **(cfg_options or {})}))
    run = [identity(config), [(file.path.stat().st_size, file.path.stat().st_mtime_ns) for file in files]]
    work_dir = folder / f"unfinished-{zlib.crc32(json.dumps(run, sort_keys=True).encode()):08x}"
    config.merge_from_dict({"work_dir": str(work_dir), "resume": not config.get("load_from"), "log_to_console": False})
    runner = Runner.from_cfg(config)
    try:
        runner.register_hook({"type": "mmaad.ProgressHook"})
        runner.train()
    finally:
        runner.close()
    weights = {key: value.cpu() for key, value in runner.network.state_dict().items()}
    save_weights({"meta": {"mmaad": describe_model(config.to_dict())}, "state_dict": weights}, output)
    (work_dir / CONFIG_NAME).replace(folder / CONFIG_NAME)
    Path(runner.log_dir, f"{runner.timestamp}.log").replace(folder / "train.log")
    shutil.rmtree(work_dir)
    say(f"Wrote {output}; its config and log are in {folder}")
    return load(output)
