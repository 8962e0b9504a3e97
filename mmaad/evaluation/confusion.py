"""Scores from a confusion matrix that is filled scan by scan."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scores:
    """In percent. A class that is neither true nor predicted anywhere has no IoU, and is left out of the means."""

    miou: float
    macc: float  # the mean over true classes of their accuracy (recall)
    oa: float  # overall accuracy
    iou: dict[str, float | None]
    accuracy: dict[str, float | None]
    points: dict[str, int]  # true points a class

    def __str__(self) -> str:
        def cell(value: float | None) -> str:
            return "-" if value is None else f"{value:.1f}"

        width = max(len("class"), *map(len, self.iou))
        rows = [("class", "IoU", "accuracy", "points")]
        rows += [
            (name, cell(iou), cell(self.accuracy[name]), f"{self.points[name]:,}") for name, iou in self.iou.items()
        ]
        table = "\n".join(f"{a:<{width}}  {b:>5}  {c:>8}  {d:>12}" for a, b, c, d in rows)
        return f"{table}\nmIoU {self.miou:.1f}, mean accuracy {self.macc:.1f}, overall accuracy {self.oa:.1f}"


class Confusion:
    """Counts (true class, predicted class). The extra last column holds predictions of no scored class."""

    def __init__(self, classes: int) -> None:
        self.counts = np.zeros((classes, classes + 1), np.int64)

    def add(self, truth: np.ndarray, predicted: np.ndarray) -> None:
        """Class indices (N,). A true index outside the classes is not scored."""
        classes = len(self.counts)
        scored = (truth >= 0) & (truth < classes)
        pairs = truth[scored].astype(np.int64) * (classes + 1) + np.minimum(predicted[scored], classes)
        self.counts += np.bincount(pairs, minlength=self.counts.size).reshape(self.counts.shape)

    def scores(self, names: Sequence[str]) -> Scores:
        hits, true = self.counts.diagonal(), self.counts.sum(1)

        def percent(totals: np.ndarray) -> dict[str, float | None]:
            return {name: float(100 * hit / n) if n else None for name, hit, n in zip(names, hits, totals, strict=True)}

        def mean(values: dict[str, float | None]) -> float:
            return float(np.mean([value for value in values.values() if value is not None] or [0]))

        iou, accuracy = percent(true + self.counts.sum(0)[:-1] - hits), percent(true)
        overall = float(100 * hits.sum() / max(true.sum(), 1))
        return Scores(mean(iou), mean(accuracy), overall, iou, accuracy, dict(zip(names, true.tolist())))
