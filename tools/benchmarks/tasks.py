"""The benchmarks' tasks. docs/benchmarks.md says where the public files come from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmaad.datasets.corridor import CORRIDOR_CLASSES, generate_corridor
from mmaad.datasets.generated import write_generated
from mmaad.datasets.rooms import ROOM_CLASSES, generate_room

ROUND = 50  # clicks


@dataclass(frozen=True)
class Task:
    """Clicks fall in `train`. The points of `test` whose true code is in `classes` are scored."""

    train: list[Path]
    test: list[Path]
    classes: tuple[int, ...]
    scale: float = 0.25  # metres: the finest voxel of the forest baseline, which does not choose its own


def load_task(name: str, data: Path, scratch: Path) -> Task:
    """A task over the public scans in `data`, or over scenes that are generated in `scratch`."""

    def files(*patterns: str) -> list[Path]:
        if not (found := sorted(path for pattern in patterns for path in data.glob(pattern))):
            raise SystemExit(f"{data}: has no {patterns[0]}; see docs/benchmarks.md")
        return found

    if name == "rooms":
        rooms = [scratch / f"rooms/room_{seed}.laz" for seed in range(100, 106)]
        for seed, path in enumerate(rooms, 100):
            write_generated(path, *generate_room(seed))
        return Task(rooms, rooms, tuple(ROOM_CLASSES.values()), 0.05)
    if name == "corridor":
        write_generated(path := scratch / "corridor.laz", *generate_corridor(0))
        return Task([path], [path], tuple(CORRIDOR_CLASSES.values()))
    if name == "sites":
        train = files("lidarhd/town_7705*", "lidarhd/crop_*", "lidarhd/pont.laz")
        return Task(train, files("lidarhd/town_77060_*", "lidarhd/bat.laz"), (1, 2, 3, 4, 5, 6))
    pattern, classes = {
        "town": ("lidarhd/town_*", (1, 2, 3, 4, 5, 6)),
        "delft": ("ahn3/delft.laz", (1, 2, 6)),
        "street": ("semantickitti/*.bin", (10, 40, 48, 50, 70, 72)),
    }[name]
    return Task(files(pattern), files(pattern), classes, 0.1 if name == "street" else 0.25)


def mean_and_spread(values: list[float]) -> str:
    return f"{np.mean(values):.1f} ± {np.std(values):.1f}" if values[1:] else f"{values[0]:.1f}"


def print_table(head: list[str], rows: dict[str, list[str]]) -> None:
    """In Markdown."""
    for cells in (["", *head], ["---"] * (1 + len(head)), *([name, *row] for name, row in rows.items())):
        print(f"| {' | '.join(cells)} |")
    print()
