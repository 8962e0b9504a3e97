"""Decision forests: grown by scikit-learn, kept as plain arrays, and evaluated by a kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmaad.ops.lanes import WIDTH, lanes, load, store, where_equal, where_less
from mmaad.ops.threads import in_ranges, kernel, thread_map

_FIRST_VOTE, _DECISIVE = 16, 0.97  # a point is settled once this many trees give one class this share
_MOST_LEAVES = 2048
_BLOCK = 4 * WIDTH  # points
_SWEPT = 160  # of a tree's inner nodes. It is grown best first, so few points get beyond these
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
            and 0 < nodes < 1 << 24
            and self.roots[:1].tolist() == [0]
            and (np.diff(self.roots, append=nodes) > 0).all()
            and ((self.child > np.arange(nodes)) & (self.child < nodes - 1))[inner].all()
            and ((self.feature >= 0) & (self.feature < columns))[inner].all()
            and (~self.child[~inner] < len(self.votes)).all()
        ):
            raise ValueError("the forest's arrays do not fit together")

    def probabilities(self, features: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Each class's share (N, classes) of the votes on `features` (N, F). Clear cases stop after the first trees.

        With `rows`, only those are asked about, and the others get zeros.
        """
        self.check(features.shape[1])
        inner = np.flatnonzero(self.child >= 0)
        tree = np.repeat(np.arange(len(self.roots)), np.diff(self.roots, append=len(self.child)))[inner]
        swept = np.arange(len(inner)) - np.cumsum(np.r_[0, self.child >= 0])[self.roots][tree] < _SWEPT
        inner, base = inner[swept], self.roots[tree[swept]]
        left = self.child[inner] - base
        steps = np.column_stack([inner - base, self.threshold[inner], left, left + 1, self.feature[inner] * _BLOCK])
        starts = np.r_[np.searchsorted(inner, self.roots), len(inner)]
        trees, votes = (
            np.column_stack([self.roots, starts[:-1], starts[1:]]),
            np.pad(self.votes, [(0, 0), (0, -self.votes.shape[1] % WIDTH)]),
        )
        out, rows = (
            np.zeros((len(features), self.votes.shape[1]), np.float32),
            np.arange(len(features)) if rows is None else rows,
        )
        arrays = (
            self.child,
            steps.astype(np.float32),
            self.feature,
            self.threshold,
            votes,
            features.astype(np.float32, copy=False),
        )
        in_ranges(_vote, len(rows), 2000, trees, *arrays, rows, out)
        return out


@kernel
def _ask(
    trees: np.ndarray,
    child: np.ndarray,
    steps: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    votes: np.ndarray,
    x: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the votes of `trees` (T, 3: the root, and its range of `steps`) on some rows, one in each lane.

    Children come after their parents, so one sweep over a tree's nodes moves every lane to its leaf, with no branch.
    """
    columns, at = np.zeros((x.shape[1], _BLOCK), np.float32), np.empty(_BLOCK, np.float32)
    sums = np.empty((_BLOCK, votes.shape[1]), np.float32)
    for first in range(0, len(rows), _BLOCK):
        count, sums[:] = min(_BLOCK, len(rows) - first), 0
        for n in range(count):
            for column in range(np.uint64(x.shape[1])):
                columns[column, np.uint64(n)] = x[np.uint64(rows[first + n]), column]
        for tree in range(len(trees)):
            a = b = c = d = lanes(0)
            for step in range(np.uint64(trees[tree, 1]), np.uint64(trees[tree, 2])):
                node, limit, left, right, start = (
                    steps[step, 0],
                    steps[step, 1],
                    steps[step, 2],
                    steps[step, 3],
                    np.int64(steps[step, 4]),
                )
                a = where_equal(a, node, where_less(limit, load(columns, start), right, left), a)
                b = where_equal(b, node, where_less(limit, load(columns, start + WIDTH), right, left), b)
                c = where_equal(c, node, where_less(limit, load(columns, start + 2 * WIDTH), right, left), c)
                d = where_equal(d, node, where_less(limit, load(columns, start + 3 * WIDTH), right, left), d)
            for n, reached in enumerate((a, b, c, d)):
                store(at, n * WIDTH, reached)
            for n in range(np.uint64(count)):
                place = np.uint32(trees[tree, 0] + np.int32(at[n]))
                while child[place] >= 0:  # beyond the swept part of a large tree
                    place = np.uint32(child[place] + (columns[np.uint32(feature[place]), n] > threshold[place]))
                for part in range(0, votes.shape[1], WIDTH):
                    into = np.int64(n) * votes.shape[1] + part
                    store(sums, into, load(sums, into) + load(votes, ~child[place] * votes.shape[1] + part))
        for n in range(count):
            for column in range(out.shape[1]):
                out[rows[first + n], column] += sums[n, column]


@kernel
def _vote(
    start: int,
    stop: int,
    trees: np.ndarray,
    child: np.ndarray,
    steps: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    votes: np.ndarray,
    x: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(start, stop, 16 * _BLOCK):  # so few that their features are still cached for the second vote
        part = rows[first : min(first + 16 * _BLOCK, stop)]
        _ask(trees[:_FIRST_VOTE], child, steps, feature, threshold, votes, x, part, out)
        undecided, count = np.empty_like(part), 0
        for row in part:
            top = total = np.float32(0)
            for column in range(out.shape[1]):
                top, total = max(top, out[row, column]), total + out[row, column]
            undecided[count] = row
            count += int(top < _DECISIVE * total)
        _ask(trees[_FIRST_VOTE:], child, steps, feature, threshold, votes, x, undecided[:count], out)
        for row in part:
            total = np.float32(0)
            for column in range(out.shape[1]):
                total += out[row, column]
            for column in range(out.shape[1]):
                out[row, column] /= total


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
