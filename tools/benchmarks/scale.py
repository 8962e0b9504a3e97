"""Time and peak memory of each command on LAZ files of 10 and 100 million points: shifted copies of `town`.

It needs a Unix, and about 6 GB of temporary space.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import laspy
import numpy as np
from tasks import Task, load_task, print_table

import mmaad
from mmaad.io.files import find_scans

FIELDS = ("x", "y", "z", "intensity", "return_number", "number_of_returns", "classification")


def build(path: Path, task: Task, points: int) -> int:
    parts = [file.read_columns(FIELDS) for file in find_scans(task.train)]
    town = {name: np.concatenate([part[name] for part in parts]) for name in FIELDS}
    header, copies = laspy.LasHeader(version="1.4", point_format=6), round(points / len(town["x"]))
    header.scales, header.offsets = np.full(3, 0.01), np.floor([town[axis].min() for axis in "xyz"])
    with laspy.open(path, "w", header=header) as writer:
        for number in range(copies):
            record = laspy.ScaleAwarePointRecord.zeros(len(town["x"]), header=header)
            shift = dict(zip("xy", np.multiply(divmod(number, int(copies**0.5)), [150, 100])))
            for name, values in town.items():
                record[name] = values + shift[name] if name in shift else values
            writer.write_points(record)
    return copies * len(town["x"])


def measure(points: int, *arguments: object) -> list[str]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "mmaad", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"mmaad {arguments[0]} failed")
    seconds, peak = time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(arguments[0], points, seconds, peak, file=sys.stderr, flush=True)
    return [f"{seconds:.0f}", f"{points / seconds:,.0f}", f"{peak / 1e9:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public scans")
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 100])
    args, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as name, mmaad.quiet():
        folder, task = Path(name), load_task("town", args.data, Path(name))
        os.environ["MMAAD_CACHE"] = name
        sizes = {millions: build(folder / f"{millions}.laz", task, millions * 10**6) for millions in args.millions}
        most = max(sizes)
        scan, clicks, model = folder / f"{most}.laz", folder / "clicks.csv", folder / "model.pth"
        rows[f"`inspect`, {most} M"] = measure(sizes[most], "inspect", scan)
        rows[f"`recommend`, {most} M"] = measure(sizes[most], "recommend", scan, "--labels", clicks, "--clicks", 300)
        measure(sizes[most], "simulate", scan, "--labels", clicks, "--answer", "--classes", "1,2,3,4,5,6")
        rows[f"`train`, {most} M"] = measure(sizes[most], "train", scan, "--labels", clicks, "-o", model)
        for millions, points in sizes.items():
            rows[f"`predict`, {millions} M"] = measure(
                points, "predict", model, folder / f"{millions}.laz", "-o", folder / "out"
            )
        print_table(["seconds", "points a second", "peak GB"], rows)
        least = folder / f"{min(sizes)}.laz"
        print(f"mIoU on {min(sizes)} M: {mmaad.evaluate(folder / 'out', least, classes=task.classes).miou:.1f}")


if __name__ == "__main__":
    main()
