import json

import pytest
from helpers import QUICK

import mmaad


def test_the_demo_leaves_scans_scores_and_a_picture(tmp_path):
    scores = mmaad.demo(tmp_path, rooms=1, clicks=60, cfg_options=QUICK)
    assert json.loads((tmp_path / "scores.json").read_text())["miou"] == scores.miou
    assert (tmp_path / "result.png").read_bytes().startswith(b"\x89PNG")
    assert mmaad.inspect(tmp_path / "classified")[0].points == 60_000


def test_the_demo_keeps_out_of_other_folders(tmp_path):
    (tmp_path / "clicks.csv").write_text("mine")
    with pytest.raises(mmaad.InputError, match="not an earlier demo"):
        mmaad.demo(tmp_path)
