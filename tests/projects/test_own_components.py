import numpy as np
from helpers import QUICK, ROOT, as_flags, run, run_tool

import mmaad
from mmaad.io.clicks import ClickFile

PROJECT = ROOT / "projects/OwnComponents"


def test_an_outside_package_recommends_trains_and_predicts(job, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PROJECT)
    clicks = tmp_path / "clicks.csv"
    run_tool(
        "recommend", PROJECT / "configs/farthest.py", "--scans", job.scans / "a.laz", "--labels", clicks, "--clicks", 20
    )
    xyz = np.array([click.xyz for click in ClickFile.read(clicks).clicks()])
    assert np.sort(np.linalg.norm(xyz[:, None] - xyz, axis=2))[:, 1].min() > 3
    mmaad.simulate(job.scans, clicks, answer=True)
    flags = as_flags({**QUICK, "data.scans": job.scans, "data.labels": clicks})
    run_tool("train", PROJECT / "configs/tinynet_aadnet_scans.py", "--work-dir", tmp_path, *flags)
    assert len(mmaad.predict(tmp_path / "epoch_1.pth", job.scans, tmp_path / "out")) == 2
    refused = run("-m", "mmaad", "predict", tmp_path / "epoch_1.pth", job.scans, "-o", tmp_path / "other")
    assert refused.returncode == 2 and "import its package first" in refused.stderr


def test_a_project_without_mmdetection3d_is_told_the_install_command():
    result = run(ROOT / "tools/train.py", ROOT / "projects/WeakSeg/configs/pointnext_weak_s3dis-seg.py")
    assert result.returncode == 2 and "pip install" in result.stderr
