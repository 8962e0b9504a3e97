import numpy as np
import pytest

from mmaad.evaluation.confusion import Confusion


def test_streamed_scores_equal_a_worked_case():
    confusion = Confusion(3)
    confusion.add(np.array([0, 0, 0, 255]), np.array([0, 0, 1, 1]))
    confusion.add(np.array([1, 1]), np.array([1, 255]))
    scores = confusion.scores(["a", "b", "absent"])
    assert scores.iou == {"a": pytest.approx(200 / 3), "b": pytest.approx(100 / 3), "absent": None}
    assert (scores.miou, scores.macc, scores.oa) == pytest.approx((50, 175 / 3, 60))
