"""The whole job on `town` through the command: how long each step takes, and how the model bears changed scans."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tasks import ROUND, Task, load_task, print_table

import mmaad
from mmaad.datasets.labels import class_indices
from mmaad.evaluation.confusion import Confusion
from mmaad.io.files import find_scans


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "mmaad", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def score(
    path: Path, task: Task, rows_of: Callable[[int], np.ndarray] = np.arange, shift: float = 0, gain: float = 1
) -> float:
    model, confusion = mmaad.load(path), Confusion(len(task.classes))
    for file in find_scans(task.test):
        rows = rows_of(file.header.count)
        scan = file.read().take(rows)
        xyz, intensity = scan.xyz + np.array([shift, -shift, 0]), scan.channels["intensity"] * float(gain)
        codes = model.predict(xyz, intensity=intensity, returns=scan.channels["returns"])
        confusion.add(class_indices(file.read_classes()[rows], task.classes), class_indices(codes, task.classes))
    return confusion.scores([str(code) for code in task.classes]).miou


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public scans")
    data, rng = parser.parse_args().data, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name, mmaad.quiet():
        folder, task = Path(name), load_task("town", data, Path(name))
        os.environ["MMAAD_CACHE"] = name
        clicks, model, rounds = folder / "clicks.csv", folder / "model.pth", []
        for _ in range(300 // ROUND):
            rounds.append(seconds("recommend", *task.train, "--labels", clicks, "--clicks", ROUND))
            mmaad.simulate(task.train, clicks, answer=True, classes=task.classes)
        paper = ["--labels", folder / "paper.csv", "--clicks", 300, "--method", "less-is-more"]
        times = {
            "`recommend`, the first round": rounds[0],
            "`recommend`, the slowest later round": max(rounds[1:]),
            "`train`": seconds("train", *task.train, "--labels", clicks, "-o", model),
            "`predict`": seconds("predict", model, *task.test, "-o", folder / "out"),
            "`recommend --method less-is-more --clicks 300`": seconds("recommend", *task.train, *paper),
        }
        print_table(["seconds"], {step: [f"{value:.1f}"] for step, value in times.items()})
        scores = {
            "as they are": score(model, task),
            "thinned to half": score(model, task, lambda count: rng.permutation(count)[: count // 2]),
            "moved by 4,000 km": score(model, task, shift=2_828_427.125),
            "shuffled": score(model, task, rng.permutation),
            "intensity times 30": score(model, task, gain=30),
        }
        print_table(["mIoU"], {change: [f"{value:.1f}"] for change, value in scores.items()})


if __name__ == "__main__":
    main()
