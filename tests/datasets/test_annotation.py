import numpy as np
import pytest
from scipy.spatial.distance import pdist

from mmaad.datasets.annotation import count_for_rate, draw_labels, one_per_object, scene_rng, share_out
from mmaad.datasets.rooms import ROOM_CLASSES, generate_room

XYZ = np.random.default_rng(0).random((500, 3))


@pytest.mark.parametrize("count", [1, 7, 100, 499, 500])
@pytest.mark.parametrize("clusters", [None, 1, 3, 20, 900])
def test_exactly_m_distinct_labels_fixed_by_the_seed(count, clusters):
    rows, again = (draw_labels(XYZ, count, scene_rng(0, "a"), clusters) for _ in range(2))
    assert len(set(rows)) == len(rows) == count and (rows == again).all()


def test_fewer_clusters_are_tighter_and_m_clusters_are_uniform():
    draws = [draw_labels(XYZ, 40, scene_rng(0, "a"), clusters) for clusters in (1, 40, None)]
    assert pdist(XYZ[draws[0]]).mean() < 0.6 * pdist(XYZ[draws[1]]).mean()
    assert (draws[1] == draws[2]).all()


def test_budgets():
    assert [count_for_rate(1e-4, n) for n in (10, 26_000)] == [1, 3]
    assert share_out(10, [55, 0, 27, 18]) == [5, 0, 3, 2]
    assert share_out(6, [1, 2, 3]) == [1, 2, 3]


def test_rooms_are_seeded_have_rare_classes_and_give_one_click_an_object():
    (scan, codes, objects), (again, *_) = generate_room(1, 20_000), generate_room(1, 20_000)
    assert (scan.xyz == again.xyz).all() and np.isfinite(scan.xyz).all()
    present, counts = np.unique(codes, return_counts=True)
    assert len(present) >= 8 and set(present) <= set(ROOM_CLASSES.values()) and counts.min() < 200
    assert sorted(objects[one_per_object(codes, objects, scene_rng(0, "a"))]) == sorted(set(objects))
