import shutil

import laspy
import numpy as np
import pyproj
import pytest
from helpers import QUICK, write_las, yard

import mmaad
from mmaad.datasets import pool, scans, tiling
from mmaad.io.clicks import ClickFile
from mmaad.io.files import find_scans
from mmaad.io.scan import Scan


def estate(side=4):
    """Yards in a grid."""
    parts = [yard(n) for n in range(side * side)]
    xyz = np.concatenate([xyz + np.array([n // side, n % side, 0]) * 20 for n, (xyz, _) in enumerate(parts)])
    return xyz, np.concatenate([codes for _, codes in parts]), np.random.default_rng(0).integers(1, 900, len(xyz))


@pytest.mark.parametrize("spill", [True, False])
def test_tiles_own_each_finite_point_once_and_hold_their_margins(spill):
    xyz = np.r_[np.random.default_rng(0).random((5000, 3)) * 50, [[9000, 0, 0], [np.nan, 0, 0]], np.ones((40, 3))]
    chunks = [Scan(part) for part in np.array_split(xyz, 7)]
    outline = tiling.Outline.of(chunks, len(xyz))
    boxes = [box for box, _ in outline.split(700)]
    tiles = list(tiling.cut(chunks, outline, boxes, 10**6, 3, spill=spill))
    assert sorted(np.concatenate([tile.rows[tile.core] for tile in tiles])) == [*range(5001), *range(5002, 5042)]
    for tile, box in zip(tiles, boxes, strict=True):
        assert tile.core.sum() <= 700 and (tile.scan.xyz == xyz[tile.rows]).all()
        assert tile.rows.tolist() == np.flatnonzero(tiling.inside(xyz, box, 3)).tolist()
    thinned = list(tiling.cut(chunks, outline, boxes, 800, 30, spill=spill))
    assert max(len(tile.rows) for tile in thinned) < 850 and sum(tile.core.sum() for tile in thinned) == 5041


def test_tiles_agree_with_the_whole(job):
    (xyz, _, intensity), model = estate(), mmaad.load(job.model)
    whole, model.tile_points = model.predict(xyz, intensity=intensity), 8000
    assert np.mean(model.predict(xyz, intensity=intensity) == whole) > 0.99


def test_only_adjacent_files_with_one_crs_lend_their_borders(tmp_path):
    for name, shift, code in (
        ("a", 0, 2154),
        ("b", 20, 2154),
        ("far", 500, 2154),
        ("other", -20, 32631),
        ("local", -20, None),
    ):
        las = laspy.read(write_las(tmp_path / f"{name}.las", yard()[0] + [shift, 0, 0]))
        if code:
            las.header.add_crs(pyproj.CRS.from_epsg(code))
        las.write(tmp_path / f"{name}.las")
    files = {file.path.stem: file for file in find_scans(tmp_path)}
    neighbours = {name: tiling.neighbours_of(file, list(files.values()), 5) for name, file in files.items()}
    assert neighbours == {"a": [files["b"]], "b": [files["a"]], "far": [], "other": [], "local": []}
    (border,) = tiling.borrow_border(files["a"], neighbours["a"], 5)
    assert 600 < len(border) < 900 and 770_019.99 < border.xyz[:, 0].min() < border.xyz[:, 0].max() < 770_025


def test_a_large_job_works_on_a_bounded_pool_and_the_clicks_surroundings(tmp_path, monkeypatch):
    for name, value in (("POOL", 12_000), ("BLOCK", 3000), ("_NARROWEST", 1)):
        monkeypatch.setattr(pool, name, value)
    monkeypatch.setattr(scans, "_MOST_BYTES", 5_000_000)
    xyz, truth, intensity = estate()
    path, clicks = write_las(tmp_path / "big.laz", xyz, truth, intensity=intensity), tmp_path / "c.csv"
    assert len(pool.varied_pool(find_scans(path))[find_scans(path)[0]]) == 4
    mmaad.simulate(path, clicks, clicks=3)  # anywhere, as a person might add
    for _ in range(2):
        mmaad.recommend(path, clicks, 25)
        mmaad.simulate(path, clicks, answer=True)
    for labels in (clicks, None):
        model = mmaad.train(path, labels, tmp_path / "m.pth", cfg_options={**QUICK, "data.size": "small"})
        assert np.mean(model.predict(xyz, intensity=intensity) == truth) > 0.9
        assert not labels or sum(model.estimate.clicks.values()) == 53


@pytest.mark.parametrize("method", ["rounds", "random"])
def test_kept_classes_are_never_asked_about(job, tmp_path, method):
    mmaad.recommend(job.scans, tmp_path / "c.csv", 80, method=method, keep=[2])
    mmaad.simulate(job.scans, tmp_path / "c.csv", answer=True)
    assert {click.answer for click in ClickFile.read(tmp_path / "c.csv").clicks()} == {"5", "6"}


def test_a_folder_goes_on_past_a_bad_file_and_a_rerun_redoes_only_what_changed(job, tmp_path):
    folder, out = shutil.copytree(job.scans, tmp_path / "scans"), tmp_path / "out"
    (folder / "0.laz").write_bytes(b"broken")
    with pytest.raises(mmaad.InputError, match=r"1 scan could not be classified:\n.*0\.laz"):
        mmaad.predict(job.model, folder, out)
    (folder / "0.laz").unlink()

    def redone(**options):
        before = {path: path.stat().st_mtime_ns for path in out.glob("*.la?")}
        return [p.name for p in mmaad.predict(job.model, folder, out, **options) if p.stat().st_mtime_ns != before[p]]

    assert redone() == []
    (folder / "a.laz").touch()
    assert redone() == ["a.laz"]
    assert redone(confidence=True) == ["a.laz", "b.las"]


@pytest.mark.parametrize(("rank", "ranks"), [("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")])
def test_ranks_share_out_the_files(job, tmp_path, monkeypatch, rank, ranks):
    monkeypatch.setenv(ranks, "3")
    shares = []
    for number in range(3):
        monkeypatch.setenv(rank, str(number))
        shares.append([path.name for path in mmaad.predict(job.model, job.scans, tmp_path)])
    assert shares == [["a.laz"], ["b.las"], []]
