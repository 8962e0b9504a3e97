import numpy as np
import pytest
from helpers import ROOT, as_flags, run, write_las

import mmaad
from mmaad.io.clicks import ClickFile
from mmaad.ops import clustering
from mmaad.ops.tiles import split_evenly
from mmaad.recommenders.less_is_more import Candidates, cross_scene, single_scene

CONFIGS = ROOT / "configs/less_is_more"
SHORT = {"train_cfg.max_epochs": 1, "train_dataloader.batch_size": 2, "train_dataloader.dataset.samples": 20}


@pytest.fixture(scope="module")
def pretext(job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretext")
    flags = as_flags({**SHORT, "data.scans": job.scans, "data.channels": "[]"})
    result = run(ROOT / "tools/train.py", CONFIGS / "1_pointnet2_upsampling_scans.py", "--work-dir", folder, *flags)
    assert result.returncode == 0, result.stderr
    return folder / "epoch_1.pth"


def picks(scans, path, clicks, pretext, **options):
    mmaad.recommend(scans, path, clicks, method="less-is-more", checkpoint=pretext, **options)
    return [(click.scan, click.index) for click in ClickFile.read(path).clicks()]


@pytest.mark.parametrize("work", [0, np.inf], ids=["mini-batch", "full"])
@pytest.mark.parametrize("count", [0, 1, 30, 199, 500])
def test_representatives_are_distinct_and_exact_even_among_duplicates(monkeypatch, work, count):
    monkeypatch.setattr(clustering, "_FULL_WORK", work)
    features = np.random.default_rng(0).integers(0, 3, (200, 2)).astype(np.float32)
    rows, centres = clustering.cluster_representatives(features, count, 20, 0)
    assert len(set(rows)) == len(rows) == len(centres) == min(count, 200)


def test_a_representative_is_the_member_nearest_to_the_centre():
    assert sorted(clustering.cluster_representatives(np.c_[[0.0, 1, 3, 50, 52, 53]], 2, 20, 0)[0]) == [1, 4]


def test_a_bare_scene_may_get_no_pick_across_scenes_and_gets_its_share_alone():
    rng = np.random.default_rng(0)
    bare, rich = (
        Candidates(start + np.arange(400), rng.random((400, 3)), spread * rng.random((400, 4)), 10)
        for start, spread in ((0, 0.01), (400, 5))
    )
    rows = cross_scene([bare, rich], 4, rng)
    assert len(set(rows)) == 20 and (rows >= 400).sum() > 12
    assert len(single_scene(bare, rng)) == 10


def test_an_intricate_scene_gets_more_picks_than_a_bare_one(pretext, tmp_path):
    rng = np.random.default_rng(0)
    flat = rng.random((4000, 3)) * [20, 20, 0]
    write_las(tmp_path / "scans/bare.las", flat)
    flat[:, 2] = rng.uniform(0, 8, (5, 5))[tuple((flat[:, :2] // 4).astype(int).T)] + (flat[:, 0] > 12) * rng.uniform(
        0, 4, 4000
    )
    write_las(tmp_path / "scans/intricate.las", flat)
    for batch, least, most in ((8, 24, 40), (1, 20, 20)):
        chosen = picks(
            tmp_path / "scans", tmp_path / f"{batch}.csv", 40, pretext, cfg_options={"recommender.batch_size": batch}
        )
        assert least <= sum(scan == "intricate.las" for scan, _ in chosen) <= most


def test_picks_follow_the_seed_and_a_large_scan_is_cut_into_scenes(job, pretext, tmp_path):
    tiled = {"cfg_options": {"recommender.scene_voxels": 300}}
    first, again, other = (
        picks(job.scans, tmp_path / f"{n}.csv", 37, pretext, seed=seed, **tiled) for n, seed in enumerate([1, 1, 2])
    )
    assert first == again != other and len(set(first)) == 37
    tiles = split_evenly(np.random.default_rng(0).random((1000, 3)), 300)
    assert sorted(np.concatenate(tiles)) == list(range(1000)) and max(map(len, tiles)) == 250


def test_a_budget_beyond_the_voxels_is_met_exactly(job, pretext, tmp_path):
    assert len(set(picks(job.scans, tmp_path / "c.csv", 5900, pretext))) == 5900


def test_the_three_stages_run_in_order_through_the_tools(job, pretext, tmp_path):
    clicks, stage_3 = tmp_path / "c.csv", CONFIGS / "3_pointnext-l_label-attention_lads_scans.py"
    flags = ["--scans", job.scans, "--labels", clicks, "--rate", "0.005"]
    assert run(ROOT / "tools/recommend.py", CONFIGS / "2_cross-scene_scans.py", pretext, *flags).returncode == 0
    assert mmaad.simulate(job.scans, clicks, answer=True) == 30
    model = mmaad.train(
        job.scans,
        clicks,
        tmp_path / "m.pth",
        recipe=stage_3,
        cfg_options={**SHORT, "train_dataloader.dataset.samples": 2},
    )
    for anchors in (None, clicks):
        mmaad.predict(model, job.scans, tmp_path / "out", anchors=anchors)
        assert all(set(report.classes) <= {2, 5, 6} for report in mmaad.inspect(tmp_path / "out"))
    with pytest.raises(mmaad.InputError, match="pretext model"):
        mmaad.load(pretext)
