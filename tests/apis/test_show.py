import sys

import numpy as np
import pytest
from helpers import run, write_las
from matplotlib.image import imread

import mmaad
from mmaad.evaluation.render import View, class_colours
from mmaad.io.outputs import read_entropy


def test_a_picture_has_each_classs_colour(job, tmp_path):
    assert (
        run("-m", "mmaad", "show", job.scans / "a.laz", "--labels", job.clicks, "-o", tmp_path / "a.png").returncode
        == 0
    )
    pixels = np.rint(255 * imread(tmp_path / "a.png")[..., :3])
    for colour in class_colours([2, 5, 6]).values():
        assert (abs(pixels - list(bytes.fromhex(colour[1:]))).max(2) < 12).sum() > 1000


def test_show_refuses_what_it_cannot_do(job, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(mmaad.InputError, match="-o picture"):
        mmaad.show(job.scans / "a.laz")
    monkeypatch.setenv("DISPLAY", ":0")
    for options, message in (({}, "pip install open3d"), ({"output": job.scans / "b.las"}, "must end in .png")):
        with pytest.raises(mmaad.InputError, match=message):
            mmaad.show(job.scans / "a.laz", **options)
    mmaad.show(write_las(tmp_path / "one.las", [[1, 2, 3]]), labels=job.clicks, output=tmp_path / "one.png")
    assert (tmp_path / "one.png").exists()


def test_the_nearer_point_hides_the_farther():
    toward = -np.array([np.sin(np.radians(35)), np.cos(np.radians(35)), -np.tan(np.radians(42))])
    xyz = np.r_[np.random.default_rng(0).random((50, 3)) * [9, 9, 0], [np.add([4, 4, 0], toward), [4, 4, 0]]]
    view = View.of(xyz)
    assert 50 in view.owner and 51 not in view.owner


def test_entropy_is_kept_only_while_the_prediction_is_unchanged(job, tmp_path):
    path, _ = mmaad.predict(job.model, job.scans, tmp_path / "out", confidence=True)
    confidence = mmaad.io.files.open_scan(path).read_field("confidence")
    assert np.corrcoef(read_entropy(path), confidence)[0, 1] < -0.9
    path.touch()
    assert run("-m", "mmaad", "evaluate", "out", "--report", "--truth", job.scans, cwd=tmp_path).returncode == 0
    assert read_entropy(path) is None and "Entropy is known only" in (tmp_path / "report.html").read_text()
