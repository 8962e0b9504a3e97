import numpy as np
import pytest

from mmaad.ops import forest as module
from mmaad.ops.forest import grow_forest

RNG = np.random.default_rng(0)
X, FRESH = RNG.random((300, 6), np.float32), RNG.random((200, 6), np.float32)


def classes(x):
    return np.where(x[:, 0] > 0.5, 3, x[:, 4] > 0.5)


def test_the_kernel_equals_walking_each_tree():
    forest, expected = grow_forest(X, classes(X), 5, module._FIRST_VOTE - 1, 0, [4]), np.zeros((200, 5))
    for row, x in enumerate(FRESH):
        for node in forest.roots:
            while forest.child[node] >= 0:
                node = forest.child[node] + (x[forest.feature[node]] > forest.threshold[node])
            expected[row] += forest.votes[~forest.child[node]]
    np.testing.assert_allclose(forest.probabilities(FRESH), expected / expected.sum(1, keepdims=True), atol=1e-6)


def test_a_seeded_forest_learns_and_leaves_absent_classes_out():
    votes, again = (grow_forest(X, classes(X), 5, 50, 1, [4]).probabilities(FRESH) for _ in range(2))
    assert (votes == again).all() and np.mean(votes.argmax(1) == classes(FRESH)) > 0.95 and not votes[:, [2, 4]].any()


@pytest.mark.parametrize(
    ("field", "value"), [("roots", 10**6), ("child", 0), ("child", 10**6), ("child", -(10**6)), ("feature", 6)]
)
def test_arrays_that_would_lead_a_kernel_astray_are_refused(field, value):
    forest = grow_forest(X, classes(X), 5, 2, 0)
    getattr(forest, field)[0] = value
    with pytest.raises(ValueError, match="do not fit"):
        forest.probabilities(FRESH)
