"""What the page learns from the answers so far: a quick forest, its estimate of quality, and its prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import mmaad
from mmaad.datasets import IGNORE_INDEX
from mmaad.datasets.labels import answers_so_far
from mmaad.errors import InputError
from mmaad.io.files import ScanFile
from mmaad.labeller.surroundings import Surroundings

_FEWEST = 20  # labels for an estimate
UNKNOWN = 0xFFFF  # in place of a class code


@dataclass(frozen=True)
class Lesson:
    """It holds plain data only, so that the server can pass it on without importing torch."""

    codes: list[int]
    prepare: list[dict[str, Any]]
    forest: tuple[np.ndarray, ...]
    estimate: dict[str, Any] | None  # its classes go by their codes


def ask(files: Sequence[ScanFile], clicks: Path, count: int, seed: int) -> int:
    reading: dict[str, Any] = {"columns": files[0].given_columns, "keep": files[0].keep}
    return mmaad.recommend([file.path for file in files], clicks, count, seed=seed, **reading)


@lru_cache(maxsize=1)
def _recommender(files: tuple[ScanFile, ...]) -> Any:
    from mmaad.engine.configs import read_method
    from mmaad.recommenders.building import build_recommender

    return build_recommender(read_method("rounds", None), files)


def learn(files: Sequence[ScanFile], clicks: Path) -> Lesson | None:
    """None until two classes have answers."""
    from mmaad.datasets.pool import varied_pool
    from mmaad.datasets.scenes import read_clicks, read_scenes
    from mmaad.engine.checkpoints import plain
    from mmaad.evaluation.estimate import WORTHWHILE, estimate_quality
    from mmaad.ops.forest import grow_forest
    from mmaad.recommenders.candidates import gather_candidates

    known, matches, rounds = answers_so_far(files, clicks), read_clicks(files, clicks), _recommender(tuple(files))
    if len(known.codes) < 2:
        return None
    scenes = read_scenes(varied_pool(files, matches), known, matches)
    pool = gather_candidates(scenes, rounds.prepare, rounds.voxel_size, rounds.candidates)
    labels, favoured = np.concatenate([scene.labels for scene in scenes])[pool.rows], pool.key_columns.tolist()
    rows, estimate = np.flatnonzero(labels != IGNORE_INDEX), None
    forest = grow_forest(pool.features[rows], labels[rows], len(known.codes), 60, 0, favoured)
    if len(rows) >= _FEWEST:
        ordinary = np.random.default_rng(0).choice(len(labels), 10_000, p=pool.weight / pool.weight.sum())
        names = list(map(str, known.codes))
        found = estimate_quality(pool.features[rows], labels[rows], rows, pool.features[ordinary], names, favoured, 0)
        estimate = {**found.as_dict(), "needy": found.needy, "helps": found.gain >= WORTHWHILE}
    return Lesson(known.codes, plain(rounds.prepare), tuple(forest), estimate)


def predict_around(lesson: Lesson, path: Path) -> bytes:
    """Class codes (N,) for saved surroundings; `UNKNOWN` where they are too thinned to tell."""
    from mmaad.datasets.pipeline import Pipeline
    from mmaad.ops.forest import Forest

    if not path.exists():
        raise InputError("this point's surroundings are no longer held")
    seen = Surroundings.load(path)
    distance = np.hypot(*(seen.scan.xyz[:, :2] - seen.scan.xyz[seen.mark, :2]).T)
    near, codes = np.flatnonzero(distance <= 1.5 * seen.radius), np.full(len(distance), UNKNOWN, "<u2")
    sample = Pipeline(lesson.prepare)({"scan": seen.scan.take(near)})
    votes = Forest(*lesson.forest).probabilities(sample["points"][:, 3:])
    codes[near] = np.array(lesson.codes)[votes.argmax(1)][sample["inverse"]]
    return codes.tobytes()
