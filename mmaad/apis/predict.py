"""Classify every point of some scans."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from mmaad.console import counted, say, track
from mmaad.errors import InputError
from mmaad.io.atomic import check_outputs
from mmaad.io.classes import check_codes
from mmaad.io.files import PathLike, Paths, find_scans
from mmaad.io.outputs import own_outputs, record_output

if TYPE_CHECKING:
    from mmaad.apis.model import Model


def predict(
    model: "PathLike | Model",
    scans: Paths,
    output: PathLike,
    *,
    confidence: bool = False,
    anchors: PathLike | None = None,
) -> list[Path]:
    """Write a classified copy of each scan into the folder `output`, and return the copies' paths.

    Only the class changes. mmaad's own earlier predictions there are replaced; any other file is not.
    `confidence` adds a field of that name, with the model's probability for each point's class.
    `anchors` is a click file whose positions serve a model with LabelAttention; without it, random ones do.
    """
    files = find_scans(scans)
    targets = [Path(output, file.output_name) for file in files]
    check_outputs(targets, [part for file in files for part in file.inputs])
    if foreign := {target for target in targets if target.exists()} - own_outputs(targets):
        raise InputError(f"{min(foreign)}: exists, and mmaad did not write it; move it, or choose another folder")
    if shared := [target for target, uses in Counter(targets).items() if uses > 1]:
        raise InputError(f"{shared[0]}: two scans would both be written there; predict them into different folders")

    from mmaad.apis.model import Model, load
    from mmaad.datasets.scenes import read_clicks
    from mmaad.datasets.transforms.features import check_channels

    loaded = model if isinstance(model, Model) else load(model)
    check_codes(loaded.classes, files)
    anchored = read_clicks(files, anchors)
    for file in track(files[1:] if loaded.channels else [], "Checking"):  # the first is checked as it is predicted
        check_channels(file.read().finite()[0], loaded.channels, file.path)
    for file, target in track(list(zip(files, targets)), "Predicting"):
        codes, sureness = loaded.predict_scan(
            file.read(), str(file.path), [row for _, row in anchored.get(file.name, [])]
        )
        record_output(target)
        file.format.write_classes(file.path, codes, target, sureness if confidence else None)
    points = sum(file.header.count for file in files)
    say(f"Classified {counted(points, 'point')} of {counted(len(files), 'scan')} into {output}")
    return targets
