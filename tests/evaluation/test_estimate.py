import numpy as np

from mmaad.evaluation.estimate import estimate_quality
from mmaad.ops.forest import grow_forest


def test_the_estimate_is_far_closer_than_the_accuracy_on_hard_points():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 4)).astype(np.float32)
    y = (x[:, 0] + rng.normal(0, 0.2, len(x)) > 0).astype(int)
    clicks = np.r_[np.arange(40), 40 + np.flatnonzero(abs(x[40:, 0]) < 0.2)[:200]]
    right = grow_forest(x[clicks], y[clicks], 2, 100, 0).probabilities(x).argmax(1) == y
    estimate = estimate_quality(x[clicks], y[clicks], clicks, x, ["a", "b"], (), 0)
    truth, on_hard_points = 100 * right.mean(), 100 * right[abs(x[:, 0]) < 0.2].mean()
    assert abs(estimate.oa - truth) < (truth - on_hard_points) / 2


def test_a_class_with_few_clicks_is_named_and_two_clicks_are_enough_to_run():
    x, y = np.random.default_rng(0).random((63, 3), np.float32), np.repeat([0, 1, 2], [30, 30, 3])
    x[:, 0] += 3 * y
    assert estimate_quality(x, y, np.arange(63), x, ["a", "b", "rare"], (), 0).needy == ["rare"]
    assert "More clicks" in str(estimate_quality(x[29:31], y[29:31], np.arange(2), x, ["a", "b"], (), 0))
