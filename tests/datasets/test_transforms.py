import numpy as np
import pytest
import torch

from mmaad.datasets import transforms as T
from mmaad.io.scan import Scan


def scene(labelled=40):
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.random((20_000, 3)) * [4, 4, 0], np.arange(20_000)]).astype(np.float32)
    mask = np.full(20_000, 255)
    mask[:labelled] = 1
    return {"points": points, "pts_semantic_mask": mask}


def cells(points, scene):
    return {tuple(cell) for cell in np.floor((points[:, :3] - scene["points"][:, :3].min(0)).astype(float) / 0.25)}


def test_lads_keeps_one_real_point_a_voxel_and_a_label_in_every_labelled_voxel():
    full = scene()
    out = T.LaDS(0.25, None)(dict(full))
    assert len(out["points"]) == len(cells(out["points"], full)) == len(cells(full["points"], full))
    assert (full["pts_semantic_mask"][out["points"][:, 3].astype(int)] == out["pts_semantic_mask"]).all()
    assert cells(out["points"][out["pts_semantic_mask"] == 1], full) == cells(full["points"][:40], full)


def test_table_3s_combinations_keep_labels_as_expected():
    full = {**scene(labelled=1), "cache": {}}

    def share(point_level, voxel_level):
        lads = T.LaDS(0.25, 30, point_level=point_level, voxel_level=voxel_level)
        return np.mean([(lads(dict(full))["pts_semantic_mask"] == 1).any() for _ in range(400)])

    assert share("label", "label") == 1
    assert 0.04 < share("label", "random") < 0.2  # the crop covers 30 of 256 voxels
    assert share("random", "label") < 0.04  # a voxel has 78 points
    assert share("random", "random") < 0.015


def test_a_crop_is_a_shuffled_ball_and_pads_only_on_request():
    xy = T.LaDS(0.05, 300)(scene())["points"][:, :2]
    assert len(xy) == 300 and np.ptp(xy, axis=0).max() < 2
    assert abs(np.corrcoef(np.linalg.norm(xy - xy.mean(0), axis=1), np.arange(300))[0, 1]) < 0.25
    assert [len(T.LaDS(1.0, 50, pad=pad)(scene())["points"]) for pad in (False, True)] == [16, 50]


def test_lads_notices_new_labels_despite_its_cache():
    full, lads = {**scene(labelled=0), "cache": {}}, T.LaDS(0.25, None)
    lads(dict(full))
    assert (lads({**full, "pts_semantic_mask": scene(1)["pts_semantic_mask"]})["pts_semantic_mask"] == 1).sum() == 1


@pytest.mark.parametrize("name", ["RandomScale", "RandomRotate", "RandomJitter", "CentrePoints", "NormalizeColour"])
@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_transforms_change_their_own_columns_in_a_copy(name, wrap):
    before = np.random.default_rng(0).random((50, 7), np.float32)
    given = wrap(before)
    after = getattr(T, name)()({"points": given})["points"]
    assert type(after) is type(given) and (np.asarray(given) == before).all()
    changed = set(np.flatnonzero((np.asarray(after) != before).any(0)))
    assert changed and changed <= ({3, 4, 5} if "Colour" in name else {0, 1, 2})


def test_augmentations_keep_their_bounds():
    points = np.random.default_rng(0).random((500, 6), np.float32) * 100
    assert abs(T.RandomJitter(1, 0.02)({"points": points})["points"] - points).max() < 0.0201
    turned = T.RandomRotate()({"points": points})["points"]
    np.testing.assert_allclose(np.hypot(*turned.T[:2]), np.hypot(*points.T[:2]), rtol=1e-5)
    assert (T.DropColour(1)({"points": points})["points"][:, 3:] == 0).all()
    points[:, 3] = 7
    stretched = T.AutoContrast(1)({"points": points})["points"]
    assert (stretched[:, 3] == 7).all() and 100 < stretched[:, 4].max() <= 255


def test_intensity_is_a_quantile_and_is_not_taken_for_colour():
    xyz, intensity = np.random.default_rng(0).random((4, 3)), np.array([5, 9, 5, 200], np.uint16)
    for scaled in (intensity, intensity * 0.01):
        scan = Scan(xyz, {"intensity": scaled, "returns": np.array([[1, 1], [1, 2], [2, 2], [0, 0]])})
        out = T.NormalizeColour()(T.PointsFromScan(["intensity", "returns"])({"scan": scan}))
        assert out["points"][:, 3:].tolist() == [[0.25, 1, 0], [0.625, 0.5, 1], [0.25, 1, 1], [0.875, 1, 0]]
