"""Train a model from scans and clicks."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmaad.apis.options import check_seed
from mmaad.console import say
from mmaad.errors import InputError
from mmaad.io.atomic import check_outputs
from mmaad.io.classes import ClassList, class_entries, table_path
from mmaad.io.files import FORMATS, PathLike, Paths, Words, find_scans

if TYPE_CHECKING:
    from mmaad.apis.model import Model


def train(
    scans: Paths,
    labels: PathLike | None = None,
    output: PathLike = "model.pth",
    *,
    classes: ClassList | None = None,
    recipe: PathLike = "default",
    columns: Words = None,
    keep: Words = None,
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
        columns, keep: as for every verb; see `mmaad.inspect`.
        cfg_options: settings to override, as in `{"data.voxel_size": 0.1}`.
    """
    files, output = find_scans(scans, columns, keep), Path(output)
    folder = output.with_name(f"{output.name}.run")
    inputs = [part for file in files for part in file.inputs] + (
        [Path(labels), table_path(Path(labels))] if labels else []
    )
    check_outputs([output, folder / "config.py"], [*inputs, Path(recipe)])
    if output.suffix.lower() in (*FORMATS, ".label"):
        raise InputError(f"{output}: is named like a scan or a click file; call the model file something.pth")
    check_seed(seed)

    from mmaad.apis.model import load
    from mmaad.engine.configs import read_recipe
    from mmaad.engine.fit import fit
    from mmaad.engine.resolve import resolve

    given: dict[str, Any] = {
        "scans": [file.path for file in files],
        "labels": labels,
        "classes": class_entries(classes) or None,
    }
    given["reading"] = {"columns": files[0].given_columns, "keep": files[0].keep} if columns or keep else None
    options = {f"data.{key}": value for key, value in given.items() if value is not None}
    fit(
        resolve(read_recipe(recipe, {**options, "randomness.seed": seed, **(cfg_options or {})})), files, output, folder
    )
    say(f"Wrote {output}; its config and log are in {folder}")
    return load(output)
