"""Decision forests: grown by scikit-learn, kept as plain arrays, and evaluated by a kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmaad.ops.threads import in_ranges, kernel, thread_map

_FIRST_VOTE, _DECISIVE = 16, 0.97  # a point is settled once this many trees give one class this share
_MOST_LEAVES = 2048
_RARITY = 0.4  # votes are scaled by a class's labels to the power of minus this: a forest underrates a class with few


class Forest(NamedTuple):
    """Node n sends a point to `child[n] + (x[feature[n]] > threshold[n])`. A leaf has `child = ~its row of votes`."""

    roots: np.ndarray  # (trees,) int32
    child: np.ndarray  # (nodes,) int32
    feature: np.ndarray  # (nodes,) int32
    threshold: np.ndarray  # (nodes,) float32
    votes: np.ndarray  # (leaves, classes) float32

    def check(self, columns: float = np.inf) -> None:
        """Kernels do not check their indices, so a forest from a file must pass this."""
        nodes, inner = len(self.child), self.child >= 0
        if not (
            [array.ndim for array in self] == [1, 1, 1, 1, 2]
            and len(self.feature) == len(self.threshold) == nodes
            and ((self.roots >= 0) & (self.roots < nodes)).all()
            and ((self.child > np.arange(nodes)) & (self.child < nodes - 1))[inner].all()
            and ((self.feature >= 0) & (self.feature < columns))[inner].all()
            and (~self.child[~inner] < len(self.votes)).all()
        ):
            raise ValueError("the forest's arrays do not fit together")

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Each class's share (N, classes) of the votes on `features` (N, F). Clear cases stop after the first trees."""
        self.check(features.shape[1])
        out = np.zeros((len(features), self.votes.shape[1]), np.float32)
        in_ranges(_vote, len(out), 2000, *self, features.astype(np.float32, copy=False), out)
        return out


@kernel
def _vote(
    start: int,
    stop: int,
    roots: np.ndarray,
    child: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    votes: np.ndarray,
    x: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(start, stop):
        for asked in range(1, len(roots) + 1):
            node = roots[asked - 1]
            while child[node] >= 0:
                node = child[node] + (x[i, feature[node]] > threshold[node])
            for c in range(out.shape[1]):
                out[i, c] += votes[~child[node], c]
            if asked == _FIRST_VOTE and out[i].max() >= _DECISIVE * out[i].sum():
                break
        total = out[i].sum()
        for c in range(out.shape[1]):
            out[i, c] /= total


def grow_forest(
    features: np.ndarray, labels: np.ndarray, classes: int, trees: int, seed: int, favoured: Sequence[int] = ()
) -> Forest:
    """Class-balanced trees: three in five are bagged with best splits, and the rest have random splits.

    Args:
        features: (M, F).
        labels: (M,) indices below `classes`.
        favoured: columns that each split is five times as likely to consider.
    """
    from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

    columns = np.r_[np.arange(features.shape[1]), np.repeat(np.array(favoured, int), 4)]
    x, balance = np.asfortranarray(features[:, columns], np.float32), 1 / np.bincount(labels)[labels]

    def grow(number: int) -> DecisionTreeClassifier:
        rng = np.random.default_rng([seed, number])
        options = {"random_state": int(rng.integers(1 << 31)), "max_leaf_nodes": _MOST_LEAVES}
        if number % 5 % 2:
            return ExtraTreeClassifier(max_features=0.3, **options).fit(x, labels, np.sqrt(balance), False)
        drawn = np.bincount(rng.integers(len(x), size=len(x)), minlength=len(x))
        return DecisionTreeClassifier(max_features="sqrt", **options).fit(x, labels, drawn * balance, False)

    parts, nodes, leaves = [], 0, 0
    for model in thread_map(grow, range(trees)):
        tree, is_leaf = model.tree_, model.tree_.children_left < 0
        # Trees that are grown best first number each pair of children together.
        assert (tree.children_right == tree.children_left + 1)[~is_leaf].all()
        child = np.where(is_leaf, ~(leaves + np.cumsum(is_leaf) - 1), nodes + tree.children_left)
        votes = np.zeros((is_leaf.sum(), classes))
        votes[:, model.classes_] = tree.value[is_leaf, 0]
        votes *= np.maximum(np.bincount(labels, minlength=classes), 1) ** -_RARITY / votes.sum(1, keepdims=True)
        parts.append(([nodes], child, columns[tree.feature], tree.threshold, votes))
        nodes, leaves = nodes + len(child), leaves + len(votes)
    types = (np.int32, np.int32, np.int32, np.float32, np.float32)
    return Forest(*(np.concatenate(arrays).astype(kind) for arrays, kind in zip(zip(*parts), types)))
