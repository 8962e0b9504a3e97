"""Decision forests: grown by scikit-learn, kept as plain arrays, and evaluated by a kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmaad.ops.threads import in_ranges, kernel, thread_map

_FIRST_VOTE, _DECISIVE = 16, 0.97  # a point is settled once this many trees give one class this share
_MOST_LEAVES = 2048
_BLOCK = 256  # points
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
    """A block of points goes down each tree together, with no branch that depends on a point."""
    open_rows, rows, nodes = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    leaf = np.empty(_BLOCK, np.int32)
    for first in range(start, stop, _BLOCK):
        count, block, sums = min(_BLOCK, stop - first), x[first : first + _BLOCK], out[first : first + _BLOCK]
        for n in range(count):
            open_rows[n] = n
        for asked, root in enumerate(roots):
            for n in range(count):
                rows[n], nodes[n], leaf[open_rows[n]] = open_rows[n], root, child[root]
            walking = count if child[root] >= 0 else 0
            while walking:
                still = np.uint32(0)
                for n in range(np.uint32(walking)):
                    row, node = rows[n], nodes[n]
                    node = np.uint32(child[node] + (block[row, np.uint32(feature[node])] > threshold[node]))
                    rows[still], nodes[still], leaf[row] = row, node, child[node]
                    still = np.uint32(still + (child[node] >= 0))
                walking = int(still)
            for row in open_rows[:count]:
                for c in range(np.uint32(sums.shape[1])):
                    sums[row, c] += votes[np.uint32(~leaf[row]), c]
            if asked + 1 == _FIRST_VOTE:
                undecided = 0
                for row in open_rows[:count]:
                    open_rows[undecided] = row
                    undecided += sums[row].max() < _DECISIVE * sums[row].sum()
                count = undecided
        for row in range(min(_BLOCK, stop - first)):
            total = sums[row].sum()
            for c in range(sums.shape[1]):
                sums[row, c] /= total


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
