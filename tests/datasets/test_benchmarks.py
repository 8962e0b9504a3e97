import os
import pickle

import miniatures
import numpy as np
import pytest
import torch
from miniatures import NYU40, ROOMS, SCENES, room, scannet_scene, write_s3dis, write_scannet

import mmaad
from mmaad.datasets.benchmarks import BENCHMARKS
from mmaad.datasets.benchmarks.cache import prepare
from mmaad.datasets.benchmarks.dataset import BenchmarkDataset
from mmaad.datasets.inert import check_info_files
from mmaad.datasets.transforms import HideLabels, VoxelViews

LAYOUTS = ["raw", "pointnext", "aadnet", "pointcept", "mmdet3d"]


def as_rows(path):
    scene = np.load(path)
    return np.column_stack([scene[name] for name in ("x", "y", "z", "red", "green", "blue")]), scene


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_s3dis_layout_gives_the_same_rooms(layout, tmp_path):
    splits = prepare(BENCHMARKS["s3dis"], write_s3dis(tmp_path / "in", layout), tmp_path / "out")
    assert splits == {area: [f"{area}_{name}"] for area, name in ROOMS}
    rows, scene = as_rows(tmp_path / "out/Area_2/Area_2_office_1.npy")
    np.testing.assert_array_equal(np.c_[rows, scene["classification"] - 1], room(1))
    if layout == "aadnet":
        assert [np.flatnonzero(scene[f"mask {name}"])[1] for name in ("uniform-0.01%", "nonuniform-1%")] == [40, 7]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_scannet_layout_gives_the_same_scenes(layout, tmp_path):
    assert prepare(BENCHMARKS["scannet"], write_scannet(tmp_path / "in", layout), tmp_path / "out") == SCENES
    (rows, scene), expected = as_rows(tmp_path / "out/train/scene0001_00.npy"), scannet_scene("scene0001_00")
    np.testing.assert_array_equal(rows, expected[:, :6])
    np.testing.assert_array_equal(scene["classification"], np.r_[NYU40, 0][expected[:, 6].clip(-1).astype(int)])
    assert np.flatnonzero(scene["mask points20"]).tolist() == list(range(1, 41, 2))
    assert "classification" not in np.load(tmp_path / "out/test/scene0707_00.npy").dtype.names
    assert layout != "aadnet" or np.flatnonzero(scene["mask uniform-20"])[1] == 10


def test_semantickitti_merges_and_ignores_classes(tmp_path):
    splits = prepare(BENCHMARKS["semantickitti"], miniatures.write_semantickitti(tmp_path / "in"), tmp_path / "out")
    assert splits == {"train": ["00_000000", "01_000000"], "val": ["08_000000"], "test": ["11_000000"]}
    expected = np.array([40, 40, 10, 32, 0, 0, 50, 70, 10, 20, 80, 81])[room(0)[:, 6].astype(int)]
    np.testing.assert_array_equal(np.load(tmp_path / "out/train/00_000000.npy")["classification"], expected)


def test_the_corrupt_lines_of_s3dis_are_repaired_in_memory(tmp_path):
    text = b"1.0 2.0 3.0 182 185\x00187\n1.0 2.0 3.0 1\x103.000000 5 6\n1.0 -9.1\x1600 3.0 4 5 6\n\n"
    (path := miniatures.made(tmp_path / "in/Area_5/hall_6/Annotations/stairs_1.txt")).write_bytes(text)
    prepare(BENCHMARKS["s3dis"], tmp_path / "in", tmp_path / "out")
    rows, scene = as_rows(tmp_path / "out/Area_5/Area_5_hall_6.npy")
    np.testing.assert_allclose(rows, [[1, 2, 3, 182, 185, 187], [1, 2, 3, 103, 5, 6], [1, -9.1, 3, 4, 5, 6]])
    assert path.read_bytes() == text and set(scene["classification"]) == {13}


def test_a_missing_dataset_is_told_the_layouts_and_other_folders_are_left_alone(tmp_path):
    with pytest.raises(mmaad.InputError, match="Annotations/chair_1"):
        prepare(BENCHMARKS["s3dis"], tmp_path / "nothing", tmp_path / "out")
    with pytest.raises(mmaad.InputError, match=r"tools/prepare.py scannet(.|\n)*segment20"):
        BenchmarkDataset("scannet", tmp_path, ["train"], [])
    with pytest.raises(mmaad.InputError, match="neither empty nor an earlier cache"):
        prepare(BENCHMARKS["s3dis"], write_s3dis(tmp_path, "mmdet3d"), tmp_path)
    with pytest.raises(mmaad.InputError, match="six columns"):
        mmaad.inspect(tmp_path / "points")


@pytest.mark.parametrize("name", ["scannet_infos_train.pkl", "train/scene0000_00.pth", "points/points20"])
def test_data_files_run_no_code(name, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = miniatures.made(tmp_path / "in" / name)
    path.write_bytes(pickle.dumps(Payload())) if name.endswith("pkl") else torch.save(Payload(), path)
    with pytest.raises(mmaad.InputError, match="plain data"):
        prepare(BENCHMARKS["scannet"], tmp_path / "in", tmp_path / "out")
    if name.endswith("pkl"):
        with pytest.raises(mmaad.InputError, match="plain data"):
            check_info_files({"dataset": {"data_root": tmp_path / "in", "ann_files": [name]}})
    assert not (tmp_path / "ran").exists()


def hide(path="a/b/room.bin", **options):
    rows = room(0)
    truth = np.where(np.arange(len(rows)) % 3, rows[:, 6], 13).astype(int)
    sample = {"lidar_path": str(path), "points": rows[:, :6], "pts_semantic_mask": truth, "pts_instance_mask": truth}
    mask = HideLabels(ignore_index=13, **options)(sample)["pts_semantic_mask"]
    assert (mask == truth)[mask != 13].all()
    return np.flatnonzero(mask != 13)


def test_hiding_keeps_a_fixed_exact_set():
    assert [len(hide(**options)) for options in ({"rate": 0.01}, {"count": 20}, {"count": 0})] == [15, 20, 0]
    assert hide(rate=0.01).tolist() == hide(rate=0.01).tolist() != hide("a/b/other.bin", rate=0.01).tolist()
    assert np.ptp(room(0)[hide(count=20, clusters=1), :3], axis=0).max() < 3
    assert len(hide(per_object=True)) == len(np.unique(room(0)[np.arange(1500) % 3 > 0, 6]))
    with pytest.raises(mmaad.InputError, match="no labels to train on"):
        hide()
    with pytest.raises(mmaad.InputError, match="no published mask"):
        hide(mask="points20")


def test_hiding_follows_a_click_file_by_coordinates(tmp_path):
    miniatures.made(scene := tmp_path / "points/room.bin").touch()
    lines = [
        f"ROOM.npy,{n},{','.join(f'{v:.3f}' for v in room(0)[row, :3])},{c}"
        for n, row, c in ((4, 4, ""), (9, 7, 1), (8, 8, "skip"))
    ]
    (clicks := tmp_path / "clicks.csv").write_text("\n".join(["scan,index,x,y,z,class", *lines]))
    assert hide(scene, labels=clicks).tolist() == [4, 7]
    clicks.write_text("scan,x,y,z,class\nroom,50,50,50,1")
    with pytest.raises(mmaad.InputError, match="row 2: no point"):
        hide(scene, labels=clicks)
    clicks.write_text("scan,x,y,z,class\nhall,50,50,50,1")
    with pytest.raises(mmaad.InputError, match="none of its clicks"):
        hide(scene, labels=clicks)


def test_voxel_passes_cover_every_point_with_one_a_voxel():
    points = room(0)[:, :6]
    views = list(VoxelViews(0.5, [{"type": "PackPoints"}])({"points": points})["data_samples"].views)
    cells, counts = np.unique((points[:, :3] - points[:, :3].min(0)) // 0.5, axis=0, return_counts=True)
    rows = [view["data_samples"].rows for view in views]
    assert len(views) == counts.max() and {len(part) for part in rows} == {len(cells)}
    assert len(np.unique(rows)) == len(points)
    np.testing.assert_array_equal(views[3]["inputs"]["points"], points[rows[3]])
