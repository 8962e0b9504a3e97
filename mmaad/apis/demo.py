"""The whole job on generated rooms."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mmaad.apis.evaluate import evaluate
from mmaad.apis.predict import predict
from mmaad.apis.recommend import recommend
from mmaad.apis.simulate import simulate
from mmaad.apis.train import train
from mmaad.console import say
from mmaad.datasets.generated import write_generated
from mmaad.datasets.rooms import ROOM_CLASSES, generate_room
from mmaad.errors import InputError
from mmaad.evaluation.confusion import Scores
from mmaad.evaluation.picture import Panel, draw
from mmaad.evaluation.render import View, class_colours, paint
from mmaad.io.atomic import write_text
from mmaad.io.clicks import ClickFile
from mmaad.io.files import PathLike, open_scan

_ROUND = 50
_MARKER = ".mmaad-demo"


def demo(
    output: PathLike = "mmaad-demo", *, rooms: int = 3, clicks: int = 300, cfg_options: Mapping[str, Any] | None = None
) -> Scores:
    """In `output`: generate rooms, ask in rounds, answer from the truth, train, predict, score and draw."""
    folder = Path(output)
    if folder.exists() and not (folder / _MARKER).exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: is not empty, and is not an earlier demo; choose another folder")
    write_text(folder / _MARKER, "")
    scans, labels = [folder / f"scans/room_{number + 1}.laz" for number in range(rooms)], folder / "clicks.csv"
    say(f"Generating furnished rooms in {scans[0].parent}")
    for seed, path in enumerate(scans):
        write_generated(path, *generate_room(seed))
    labels.unlink(missing_ok=True)
    for asked in range(0, clicks, _ROUND):
        recommend(scans, labels, min(_ROUND, clicks - asked))
        simulate(scans, labels, answer=True, classes=ROOM_CLASSES)
    model = train(scans, labels, folder / "model.pth", cfg_options=cfg_options)
    classified = predict(model, scans, folder / "classified")
    scores = evaluate(folder / "classified", scans, classes=ROOM_CLASSES)
    write_text(folder / "scores.json", json.dumps(asdict(scores), indent=1))
    rows = np.array([click.index for click in ClickFile.read(labels).clicks() if click.scan == scans[0].name])
    truth, predicted = open_scan(scans[0]).read_classes(), open_scan(classified[0]).read_classes()
    scan, colours = open_scan(scans[0]).read(), class_colours(ROOM_CLASSES.values())
    view = View.of(scan.xyz)
    panels = [
        Panel("Scan and clicks", view, scan.colour() / 255, rows, paint(truth[rows], colours)),
        Panel("Predicted", view, paint(predicted, colours)),
        Panel("Truth", view, paint(truth, colours)),
    ]
    draw(folder / "result.png", panels, {name: colours[code] for name, code in ROOM_CLASSES.items()})
    say(f"{scores}\nThe results are in {folder}: classified/, result.png and scores.json")
    return scores
