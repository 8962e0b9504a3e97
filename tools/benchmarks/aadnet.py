"""AADNet's ablation on `sites`, with a small network and a short schedule."""

import argparse
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

from tasks import load_task, mean_and_spread, print_table

import mmaad

SMALL = {
    "model.backbone.width": 16,
    "model.backbone.blocks": [1, 1, 1, 1],
    "model.backbone.strides": [1, 4, 4, 4],
    "model.backbone.neighbours": 16,
    "model.decode_head.dropout_ratio": 0.1,
    "train_dataloader.batch_size": 2,
    "train_dataloader.dataset.samples": 100,
    "train_dataloader.dataset.pipeline.0.num_points": 12_000,
    "train_cfg.max_epochs": 12,
    "optim_wrapper.bfloat16": False,
    "custom_hooks.0.start_epoch": 6,
    "custom_hooks.0.interval": 1,
}
NO_LADS = {"train_dataloader.dataset.pipeline.0.point_level": "random"}
NO_MDEAT = {"model.decode_head.loss_decode": {"_delete_": True, "type": "PartialCrossEntropyLoss"}}
ROWS: dict[str, dict[str, Any]] = {"baseline": {**NO_LADS, **NO_MDEAT}, "LaDS": NO_MDEAT, "MDE-AT": NO_LADS, "both": {}}
SETTINGS: dict[str, dict[str, Any]] = {"uniform, 0.01%": {"rate": 1e-4}, "G = 1, 1%": {"rate": 0.01, "clusters": 1}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public scans")
    parser.add_argument("--seeds", type=int, default=3)
    args, scores = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as name, mmaad.quiet():
        folder, task = Path(name), load_task("sites", args.data, Path(name))
        for seed, (number, setting) in product(range(args.seeds), enumerate(SETTINGS)):
            clicks = folder / f"{seed}-{number}.csv"
            mmaad.simulate(task.train, clicks, classes=task.classes, seed=seed, **SETTINGS[setting])
            for row, options in ROWS.items():
                options = {**SMALL, **options}
                model = mmaad.train(
                    task.train, clicks, folder / "m.pth", recipe="aadnet", seed=seed, cfg_options=options
                )
                mmaad.predict(model, task.test, folder / "out")
                scores[row, setting].append(mmaad.evaluate(folder / "out", task.test, classes=task.classes).miou)
                print(f"seed {seed}, {setting}, {row}: {scores[row, setting][-1]:.1f}", file=sys.stderr, flush=True)
    print_table(list(SETTINGS), {row: [mean_and_spread(scores[row, setting]) for setting in SETTINGS] for row in ROWS})


if __name__ == "__main__":
    main()
