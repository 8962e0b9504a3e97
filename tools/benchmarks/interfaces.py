"""The speed benchmark's rows for the command, the tools and the Python interface."""

import json
import runpy
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from scale import build
from tasks import load_task
from timing import Input, race, versus

import mmaad
from mmaad.datasets.generated import write_generated
from mmaad.datasets.rooms import generate_room
from mmaad.io.files import open_scan

BARE = """
import json, sys, time
from mmaad.process import reuse_freed_memory
reuse_freed_memory()
from mmaad.engine.configs import read_config
from mmaad.engine.runner import Runner
from mmengine.hooks import Hook

class Stopwatch(Hook):
    times = []
    def before_train_epoch(self, runner):
        self.times.append(time.perf_counter())
    after_train = before_train_epoch

runner = Runner.from_cfg(read_config(sys.argv[1], dict(work_dir=sys.argv[2], log_to_console=False)))
runner.register_hook(Stopwatch())
runner.train()
batches = list(runner.train_dataloader)
for batch in batches:
    batch["inputs"].pop("pyramid")
start = time.perf_counter()
for batch in batches:
    runner.model.train_step(batch, runner.optim_wrapper)
print(json.dumps([Stopwatch.times[-1] - Stopwatch.times[-2], time.perf_counter() - start]))
"""


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "mmaad", *map(str, arguments)], check=True, capture_output=True)


@cache
def _model(name: str, data: Path, scratch: Path) -> Path:
    task, clicks = load_task(name, data, scratch), scratch / f"{name}.csv"
    mmaad.simulate(task.train, clicks, clicks=300, classes=task.classes)
    mmaad.train(task.train, clicks, clicks.with_suffix(".pth"))
    return clicks.with_suffix(".pth")


def _forest_rate(name: str, peers: Path) -> float:
    peer = runpy.run_path(str(peers / "forest.py"))
    return float(
        np.median([peer["points_per_second"](peer["TASKS"][name]) for _ in range(3 if name == "street" else 1)])
    )


def predict(given: Input, peers: Path, scratch: Path) -> str:
    if not given.aerial and given.scale == 1:
        return ""
    if given.scale > 1:
        return "see Large scans"
    model, scan = _model("town", given.data, scratch), scratch / f"{given.scale}.laz"
    points = build(scan, load_task("town", given.data, scratch), int(10_000_000 * given.scale))
    before, start = _forest_rate("town", peers), time.perf_counter()
    command("predict", model, scan, "-o", scratch / "out")
    seconds = time.perf_counter() - start
    return versus(seconds, points / np.mean([before, _forest_rate("town", peers)]).item())


def _resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def sweep(given: Input, peers: Path, scratch: Path) -> str:
    """Other sizes are part of the sweep, or shifted copies. Memory is watched on the small one, for time's sake."""
    if not given.aerial and given.scale == 1:
        return ""
    model, scan = (
        mmaad.load(_model("street", given.data, scratch)),
        open_scan(given.data / "semantickitti/000720.bin").read(),
    )
    rows = np.arange(int(len(scan) * given.scale))
    xyz, intensity = (
        scan.xyz[rows % len(scan)] + np.outer(rows // len(scan), [200, 0, 0]),
        scan.channels["intensity"][rows % len(scan)],
    )
    (seconds,), held = race(lambda: model.predict(xyz, intensity=intensity)), []
    for _ in range(1000 if given.scale < 1 else 0):
        model.predict(xyz, intensity=intensity)
        held.append(_resident_megabytes())
    growth = f", {np.mean(held[-100:]) - np.mean(held[:100]):+.0f} MB over 1,000 calls" if held else ""
    return versus(seconds, len(xyz) / _forest_rate("street", peers)) + growth


def epoch(given: Input, scratch: Path) -> str:
    """The second epoch of AADNet's config, checkpoint included, against its steps on batches that are ready."""
    from mmaad.engine.configs import read_recipe, write_config
    from mmaad.engine.resolve import resolve

    scan, folder = given.data / "lidarhd/bat.laz", scratch / f"epoch-{given.aerial}-{given.scale}"
    if not given.aerial:
        write_generated(scan := folder / "room.laz", *generate_room(200, 300_000))
    mmaad.simulate(scan, folder / "clicks.csv", clicks=300)
    options = {"data.scans": scan, "data.labels": folder / "clicks.csv", "train_cfg.max_epochs": 2}
    options |= {"train_dataloader.batch_size": 10 if given.scale > 1 else 1, "train_dataloader.dataset.samples": 30}
    options["train_dataloader.dataset.pipeline.0.num_points"] = int(24_000 * min(given.scale, 1))
    write_config(resolve(read_recipe("aadnet", options)), folder / "config.py")
    output = subprocess.check_output([sys.executable, "-c", BARE, folder / "config.py", folder / "run"], text=True)
    whole, bare = json.loads(output.splitlines()[-1])
    return f"{whole / bare - 1:+.0%}"


def start_up(data: Path) -> list[float]:
    return race(lambda: command("--help"), lambda: command("inspect", data / "lidarhd/town_77050_627755.laz"))
