"""mIoU against clicks for the defaults and for a forest, the error of the printed estimate, and an ablation.

Scores are kept in --work, so an interrupted run goes on, and several processes can share out the tasks.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from forest import forest_scores
from matplotlib.figure import Figure
from tasks import ROUND, Task, load_task, mean_and_spread, print_table

import mmaad
from mmaad.evaluation.estimate import WORTHWHILE
from mmaad.io.atomic import write_text

BUDGETS = (100, 300, 1000)  # the last gets one seed
LADS = "train_dataloader.dataset.pipeline.0"
CROSS_ENTROPY = {"_delete_": True, "type": "PartialCrossEntropyLoss", "class_weight": "data.class_weight"}
RETRAINED: dict[str, dict[str, Any]] = {
    "random clicks, not rounds": {},
    "no turned and thinned views": {"train_dataloader.dataset.views": []},
    "no teaching by the forest": {"model.decode_head.loss_pseudo": None},
    "no LaDS": {f"{LADS}.point_level": "random", f"{LADS}.voxel_level": "random"},
    "no MDE-AT": {"model.decode_head.loss_decode": {**CROSS_ENTROPY, "label_smoothing": 0.1}},
    "training in bfloat16": {"optim_wrapper.bfloat16": True},
}
SHARES = {"no network": 0.0, "no forest in the vote": 1.0}


class Bench:
    """One task."""

    def __init__(self, name: str, data: Path, work: Path) -> None:
        self.name, self.folder = name, work / name
        self.task: Callable[[], Task] = cache(lambda: load_task(name, data, self.folder))

    def _kept(self, key: str, measure: Callable[[], Any]) -> Any:
        if not (path := self.folder / f"{key}.json").exists():
            write_text(path, json.dumps(measure()))
            print(f"{self.name}: {key}", file=sys.stderr, flush=True)
        return json.loads(path.read_text())

    def _clicks(self, method: str, seed: int, count: int) -> Path:
        """A click file with `count` rows, asked in rounds and answered from the truth."""
        path, task = self.folder / f"{method}-{seed}-{count}.csv", self.task()
        if not path.exists():
            (draft := path.with_suffix(".draft")).unlink(missing_ok=True)
            if count > ROUND:
                shutil.copy(self._clicks(method, seed, count - ROUND), draft)
            mmaad.recommend(task.train, draft, ROUND, method=method, seed=seed)
            mmaad.simulate(task.train, draft, answer=True, classes=task.classes)
            draft.replace(path)
        return path

    def _score(self, model: Path) -> dict[str, Any]:
        task = self.task()
        mmaad.predict(model, task.test, self.folder / "out")
        return asdict(mmaad.evaluate(self.folder / "out", task.test, classes=task.classes))

    def run(self, seed: int, count: int, variant: str = "default") -> dict[str, Any]:
        """The scores, and the model's own `estimate`. At 300 clicks the default also has each of `SHARES`."""

        def measure() -> dict[str, Any]:
            clicks, path = (
                self._clicks("random" if "random" in variant else "rounds", seed, count),
                self.folder / "m.pth",
            )
            model = mmaad.train(self.task().train, clicks, path, seed=seed, cfg_options=RETRAINED.get(variant))
            result = {**self._score(path), "estimate": model.estimate.as_dict()}
            for name, share in SHARES.items() if (variant, count) == ("default", 300) else ():
                content = torch.load(path, weights_only=True)
                content["meta"]["mmaad"]["config"]["model"]["network_share"] = share
                torch.save(content, path)
                result[name] = self._score(path)["miou"]
            return result

        return self._kept(f"{variant}-{seed}-{count}", measure)

    def forest(self, seeds: int, count: int) -> list[float]:
        scores = self._kept(f"forest-{seeds}", lambda: list(forest_scores(self.task(), BUDGETS, seeds)))
        return [miou for clicks, miou in scores if clicks == count]

    def runs(self, seeds: int, count: int) -> list[dict[str, Any]]:
        return [self.run(seed, count) for seed in range(seeds if count < BUDGETS[-1] else 1)]


def curves(bench: Bench, seeds: int) -> dict[str, list[list[float]]]:
    ours = [[run["miou"] for run in bench.runs(seeds, count)] for count in BUDGETS]
    return {"mmaad": ours, "forest": [bench.forest(seeds, count) for count in BUDGETS]}


def plot(benches: Sequence[Bench], seeds: int, path: Path) -> None:
    figure = Figure(figsize=(2.3 * len(benches), 3), layout="constrained")
    for axes, bench in zip(figure.subplots(1, len(benches), squeeze=False)[0], benches):
        for method, scores in curves(bench, seeds).items():
            axes.errorbar(BUDGETS, [np.mean(s) for s in scores], [np.std(s) for s in scores], marker="o", label=method)
        axes.set(title=bench.name, xscale="log", xlabel="clicks")
        axes.set_xticks(BUDGETS, map(str, BUDGETS))
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("mIoU")
    figure.axes[0].legend(loc="lower right")
    figure.savefig(path, dpi=100)


def report(benches: Sequence[Bench], seeds: int) -> None:
    head = [f"{method}, {count:,}" for method in ("mmaad", "forest") for count in BUDGETS]
    rows = {b.name: [mean_and_spread(s) for scores in curves(b, seeds).values() for s in scores] for b in benches}
    print_table(head, rows)
    rows = {}
    for bench in (bench for bench in benches if bench.name != "sites"):  # which is scored where it has no clicks
        runs = [run for count in BUDGETS for run in bench.runs(seeds, count)]
        errors = [[run["estimate"][key] - run[key] for run in runs] for key in ("miou", "oa")]
        errors += [
            [value - run[key][name] for run in runs for name, value in run["estimate"][key].items()]
            for key in ("accuracy",)
        ]
        rows[bench.name] = [f"{np.mean(np.abs(error)):.1f} ({np.mean(error):+.1f})" for error in errors]
        means = [np.mean([run["miou"] for run in bench.runs(seeds, count)]) for count in BUDGETS]
        right = [
            (run["estimate"]["gain"] >= WORTHWHILE) == (gain >= WORTHWHILE)
            for count, gain in zip(BUDGETS, np.diff(means))
            for run in bench.runs(seeds, count)
        ]
        rows[bench.name].append(f"{sum(right)} of {len(right)}")
    print_table(["error of mIoU (bias)", "of overall accuracy", "of a class's accuracy", "outlook right"], rows)
    for bench in benches:
        runs = bench.runs(seeds, 300)
        print(
            f"{bench.name}, IoU at 300:", {c: mean_and_spread([run["iou"][c] for run in runs]) for c in runs[0]["iou"]}
        )
        print(
            "  fewest clicks at 100:",
            {c: min(r["estimate"]["clicks"].get(c, 0) for r in bench.runs(seeds, 100)) for c in runs[0]["iou"]},
        )


def ablate(benches: Sequence[Bench], seeds: int) -> None:
    def change(bench: Bench, seed: int, variant: str) -> float:
        default = bench.run(seed, 300)
        return (default[variant] if variant in SHARES else bench.run(seed, 300, variant)["miou"]) - default["miou"]

    rows = {}
    for variant in (*SHARES, *RETRAINED):
        changes = [np.mean([change(bench, seed, variant) for seed in range(seeds)]) for bench in benches]
        rows[variant] = [f"{value:+.1f}" for value in (*changes, np.mean(changes))]
    print_table([*(bench.name for bench in benches), "mean"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public scans")
    parser.add_argument("--work", type=Path, default=Path("work_dirs/clicks"))
    parser.add_argument("--tasks", nargs="+", default=["town", "sites", "delft", "street", "rooms", "corridor"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--ablation", action="store_true", help="the change in mIoU at 300 clicks without each part")
    args = parser.parse_args()
    benches = [Bench(name, args.data, args.work) for name in args.tasks]
    with mmaad.quiet():
        if args.ablation:
            ablate(benches, args.seeds)
        else:
            report(benches, args.seeds)
            plot(benches, args.seeds, args.work / "clicks.png")


if __name__ == "__main__":
    main()
