"""Less Is More's ablation, with a small network and a short schedule: mIoU at 300 clicks."""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tasks import Task, load_task, mean_and_spread, print_table

import mmaad
from mmaad.engine.configs import read_method
from mmaad.engine.fit import fit
from mmaad.engine.resolve import resolve
from mmaad.io.files import find_scans

ENCODER = "model.backbone.backbone"
PLAIN: dict[str, Any] = {
    f"{ENCODER}.width": 24,
    f"{ENCODER}.blocks": [1, 1, 1, 3],
    f"{ENCODER}.strides": [1, 4, 4, 4],
    f"{ENCODER}.neighbours": 16,
    f"{ENCODER}.position_encoding": False,
    "model.neck": None,
    "train_dataloader.batch_size": 2,
    "train_dataloader.dataset.samples": 120,
    "train_dataloader.dataset.pipeline.0.num_points": 6000,
    "train_cfg.max_epochs": 9,
    "optim_wrapper.bfloat16": False,
    "model.decode_head.dropout_ratio": 0.1,
}
DELTA = {**PLAIN, f"{ENCODER}.position_encoding": True}
ATTENTION = {**DELTA, f"{ENCODER}.blocks": [1, 1, 1, 1], "model.neck": {"type": "LabelAttention"}}
ROWS = {  # the recommender's batch size, or None for random clicks; and the network
    "random clicks": (None, PLAIN),
    "single-scene": (1, PLAIN),
    "cross-scene": (8, PLAIN),
    "plus δ": (8, DELTA),
    "plus LabelAttention": (8, ATTENTION),
}


def run(task: Task, seed: int, folder: Path) -> Iterator[tuple[str, float]]:
    pretext = folder / "pretext.pth"
    config = read_method("less-is-more", {"data.scans": task.train, "randomness.seed": seed})
    fit(resolve(config), find_scans(task.train), pretext, folder)
    for row, (batch_size, options) in ROWS.items():
        if not (clicks := folder / f"{batch_size}.csv").exists():
            how = {
                "method": "less-is-more",
                "checkpoint": pretext,
                "cfg_options": {"recommender.batch_size": batch_size},
            }
            mmaad.recommend(task.train, clicks, 300, seed=seed, **(how if batch_size else {"method": "random"}))
            mmaad.simulate(task.train, clicks, answer=True, classes=task.classes)
        model = mmaad.train(task.train, clicks, folder / "m.pth", recipe="less-is-more", seed=seed, cfg_options=options)
        mmaad.predict(model, task.test, folder / "out", anchors=clicks)
        yield row, mmaad.evaluate(folder / "out", task.test, classes=task.classes).miou


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public scans")
    parser.add_argument("--tasks", nargs="+", default=["town", "rooms"])
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    scores = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, mmaad.quiet():
        for name in args.tasks:
            task = load_task(name, args.data, Path(scratch))
            for seed in range(args.seeds):
                for row, miou in run(task, seed, Path(scratch, f"{name}-{seed}")):
                    scores[row, name].append(miou)
                    print(f"{name}, seed {seed}, {row}: {miou:.1f}", file=sys.stderr, flush=True)
    print_table(args.tasks, {row: [mean_and_spread(scores[row, name]) for name in args.tasks] for row in ROWS})


if __name__ == "__main__":
    main()
