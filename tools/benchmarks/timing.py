"""Inputs and a stopwatch for the speed benchmarks."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from torch import Tensor, from_numpy

from mmaad.datasets.rooms import generate_room
from mmaad.datasets.transforms import LaDS
from mmaad.io.files import open_scan


@dataclass(frozen=True)
class Input:
    """One column of the table."""

    aerial: bool
    scale: float  # of the row's usual size
    data: Path

    def cloud(self, points: int) -> np.ndarray:
        """At least `points` x `scale` rows of xyz and four features, scaled to suit voxels of 4 cm."""
        parts: list[np.ndarray] = []
        while sum(map(len, parts)) < points * self.scale:
            part = _aerial(self.data) if self.aerial else _room(200 + len(parts) % 4)
            parts.append(part + np.float32(1.02) * np.r_[np.ptp(part[:, :2], axis=0) * divmod(len(parts), 4), [0] * 5])
        return np.concatenate(parts, dtype=np.float32)

    def crop(self, points: int = 24_000) -> Tensor:
        sample = {"points": self.cloud((2 if self.aerial else 3) * points), "rng": np.random.default_rng(0)}
        return from_numpy(LaDS(0.04, int(points * self.scale))(sample)["points"])


@cache
def _room(seed: int) -> np.ndarray:
    scan = generate_room(seed, 250_000)[0]
    return np.column_stack([scan.local(), scan.channels["rgb"] / 255, scan.xyz[:, 2]])


@cache
def _aerial(data: Path) -> np.ndarray:
    scan = open_scan(data / "lidarhd/bat.laz").read()
    xyz = scan.local() * 0.04 / 0.3
    return np.column_stack([xyz, scan.intensity_quantiles(), scan.channels["returns"] / 4, xyz[:, 2]])


def race(*runners: Callable[[], object], budget: float = 4, warm_up: bool = True) -> list[float]:
    """Each one's median seconds. They take turns, so that all meet the same machine, after one turn to warm up."""
    turns: list[list[float]] = [] if warm_up else [[]]
    while len(turns) < 2 or (np.sum(turns[1:]) < budget and len(turns) < 30):
        turns.append([])
        for run in runners:
            start = time.perf_counter()
            run()
            turns[-1].append(time.perf_counter() - start)
    return np.median(turns[1:], 0).tolist()


def versus(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f}x ({ours * 1000:.3g} ms)" if ours < 1 else f"{theirs / ours:.1f}x ({ours:.1f} s)"
