"""`delft` predicted whole and in tiles, with the default recipe and with the papers' on a short schedule."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from tasks import load_task, print_table

import mmaad
from mmaad.datasets.labels import class_indices
from mmaad.datasets.tiling import inside, outline_of
from mmaad.evaluation.confusion import Confusion
from mmaad.io.files import open_scan

TILE_POINTS, NEAR = 60_000, 2.0  # four tiles; metres from a border
SHORT = {"train_cfg.max_epochs": 2, "train_dataloader.batch_size": 1, "train_dataloader.dataset.samples": 100}
RECIPES = {
    "default": {},
    "aadnet": {**SHORT, "model.backbone.width": 16},
    "less-is-more": {**SHORT, "model.backbone.backbone.width": 16},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public scans")
    rows = {}
    with tempfile.TemporaryDirectory() as name, mmaad.quiet():
        task, clicks = load_task("delft", parser.parse_args().data, Path(name)), Path(name, "clicks.csv")
        file = open_scan(task.test[0])
        scan, boxes = file.read(), [box for box, _ in outline_of(file).split(TILE_POINTS)]
        near = ~np.any([inside(scan.xyz, box, -NEAR) for box in boxes], axis=0)
        mmaad.simulate(task.train, clicks, clicks=300, classes=task.classes)
        for recipe, options in RECIPES.items():
            model, codes, scores = (
                mmaad.train(task.train, clicks, Path(name, "m.pth"), recipe=recipe, cfg_options=options),
                [],
                [],
            )
            for model.tile_points in (len(scan), TILE_POINTS):
                codes.append(model.predict(scan.xyz, **scan.channels))
                confusion = Confusion(len(task.classes))
                confusion.add(class_indices(file.read_classes(), task.classes), class_indices(codes[-1], task.classes))
                scores.append(confusion.scores([str(code) for code in task.classes]).miou)
            same = codes[0] == codes[1]
            rows[f"`{recipe}`"] = [f"{value:.1f}" for value in (100 * same.mean(), 100 * same[near].mean(), *scores)]
    print_table(["% the same", f"within {NEAR:g} m of a border", "mIoU whole", f"in {len(boxes)} tiles"], rows)


if __name__ == "__main__":
    main()
