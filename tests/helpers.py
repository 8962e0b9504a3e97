import runpy
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import laspy
import numpy as np

ROOT = Path(__file__).parents[1]
QUICK = {"train_cfg.max_epochs": 1, "train_dataloader.dataset.samples": 8}


def write_las(path, xyz, codes=None, point_format=6, **fields):
    header = laspy.LasHeader(point_format=point_format, version="1.4" if point_format >= 6 else "1.2")
    header.scales, header.offsets = [0.001] * 3, np.floor(np.min(xyz, 0)) if len(xyz) else [0, 0, 0]
    las = laspy.LasData(header)
    las.x, las.y, las.z = np.asarray(xyz, float).T
    if codes is not None:
        las.classification = codes
    for name, values in fields.items():
        las[name] = values
    path.parent.mkdir(parents=True, exist_ok=True)
    las.write(path)
    return path


def yard(seed=0, points=3000):
    """Ground (2), a flat roof (6) and a tree (5), at survey coordinates."""
    rng = np.random.default_rng(seed)
    xyz = rng.random((points, 3)) * [20, 20, 0.05]
    codes = np.full(points, 2)
    roof, tree = (xyz[:, :2] < 8).all(1), (xyz[:, :2] > 13).all(1) & (rng.random(points) < 0.8)
    xyz[roof, 2] += 5
    xyz[tree, 2] += rng.uniform(2, 7, tree.sum())
    codes[roof], codes[tree] = 6, 5
    return np.round(xyz + np.array([770_000, 6_277_000, 20]), 3), codes


def run(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def as_flags(options):
    return ["--cfg-options", *(f"{key}={value}" for key, value in options.items())]


def run_tool(name, *arguments):
    """A script of `tools/`, in this process, which spares the imports."""
    with mock.patch.object(sys, "argv", [name, *map(str, arguments)]):
        runpy.run_path(str(ROOT / f"tools/{name}.py"), run_name="__main__")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
