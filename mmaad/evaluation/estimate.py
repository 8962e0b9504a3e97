"""An estimate of quality from the clicks alone.

Clicks are chosen for being hard, so their own cross-validated accuracy is far too low. But they are chosen by
their features, never their classes, so they can still show what a forest's vote is worth. Votes on held-out
clicks fix one exponent that turns votes into probabilities. Those, summed over ordinary points, are the
expected confusion matrix.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mmaad.ops.forest import grow_forest

_FOLDS, _TREES = 6, 30
_EXPONENTS = np.geomspace(1, 8, 40)
_OPTIMISM = 1.3  # a vote is worth more on ordinary points than on clicks; fitted once, over five kinds of scan
_ENOUGH_CLICKS = 10  # a class with fewer needs more, whatever its estimate
WORTHWHILE = 1.5  # mIoU


@dataclass(frozen=True)
class Estimate:
    """In percent, for the scans that were clicked. A class without a click cannot show in it."""

    miou: float
    oa: float
    iou: dict[str, float]
    accuracy: dict[str, float]
    clicks: dict[str, int]
    gain: float  # the mIoU that the second half of the clicks added

    @property
    def needy(self) -> list[str]:
        """The classes that most need more clicks, the worst first."""
        weak = [name for name, iou in self.iou.items() if iou < 70 or self.clicks[name] < _ENOUGH_CLICKS]
        return sorted(weak, key=self.iou.__getitem__)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        width = max(len("class"), *map(len, self.iou))
        lines = ["Estimated from the clicks alone:", f"{'class':<{width}}  clicks  accuracy  IoU"]
        lines += [f"{n:<{width}}  {self.clicks[n]:>6}  {self.accuracy[n]:>8.0f}  {self.iou[n]:>3.0f}" for n in self.iou]
        lines.append(f"About {self.miou:.0f} mIoU, and {self.oa:.0f}% of points right.")
        lines += [f"More clicks are needed most for: {', '.join(self.needy)}."] if self.needy else []
        outlook = "should still help" if self.gain >= WORTHWHILE else "will add little"
        return "\n".join([*lines, f"Half the clicks give about {self.gain:.0f} mIoU less, so more rounds {outlook}."])


def _sharpen(votes: np.ndarray, exponent: float) -> np.ndarray:
    powers = (votes + 0.1) ** exponent
    return powers / powers.sum(1, keepdims=True)


def _expected(truth: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """IoU and accuracy a class, and overall accuracy, if the true classes have the probabilities `truth`."""
    confusion = truth.T @ np.eye(truth.shape[1])[predicted]
    hits, true = confusion.diagonal(), confusion.sum(1)
    return 100 * hits / (true + confusion.sum(0) - hits), 100 * hits / true, float(100 * hits.sum() / true.sum())


def estimate_quality(
    features: np.ndarray,
    labels: np.ndarray,
    identity: np.ndarray,
    pool: np.ndarray,
    names: Sequence[str],
    favoured: Sequence[int],
    seed: int,
) -> Estimate:
    """Estimate from labelled `features` (M, F) and a uniform `pool` (P, F) of unlabelled points.

    Rows with one `identity` (M,) are views of one click, and are held out together.
    """
    clicks, first, click_of = np.unique(identity, return_index=True, return_inverse=True)
    rank = np.empty(len(clicks), int)  # dealt out class by class, so that every fold has its share of each
    rank[np.lexsort((np.random.default_rng(seed).random(len(clicks)), labels[first]))] = np.arange(len(clicks))
    fold = rank[click_of] % _FOLDS
    held_out, on_pool = np.zeros((len(labels), len(names))), []
    for number in range(_FOLDS):
        forest = grow_forest(
            features[fold != number], labels[fold != number], len(names), _TREES, seed + number, favoured
        )
        held_out[fold == number] = forest.probabilities(features[fold == number])
        on_pool.append(forest.probabilities(pool))
    scores = [np.log(_sharpen(held_out, exponent)[np.arange(len(labels)), labels]).sum() for exponent in _EXPONENTS]
    exponent, votes = _OPTIMISM * _EXPONENTS[np.argmax(scores)], np.mean(on_pool, 0)
    iou, accuracy, overall = _expected(_sharpen(votes, exponent), votes.argmax(1))
    halves = []
    for side in range(2):
        half = grow_forest(features[fold % 2 == side], labels[fold % 2 == side], len(names), 2 * _TREES, seed, favoured)
        halves.append(_expected(_sharpen(votes, exponent), half.probabilities(pool).argmax(1))[0].mean())
    counts = np.bincount(labels[first], minlength=len(names))
    by_name = [dict(zip(names, values.tolist())) for values in (iou, accuracy, counts)]
    return Estimate(float(iou.mean()), overall, by_name[0], by_name[1], by_name[2], float(iou.mean() - np.mean(halves)))
