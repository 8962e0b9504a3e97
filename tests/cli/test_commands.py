import json

import pytest
from helpers import QUICK, as_flags, run


def mmaad(*arguments, **options):
    return run("-m", "mmaad", *arguments, **options)


def test_the_main_job(job, tmp_path):
    scans = sorted(job.scans.iterdir())
    assert "60 clicks" in mmaad("simulate", *scans, "--labels", "c.csv", "--rate", "1%", cwd=tmp_path).stdout
    assert mmaad("train", *scans, "--labels", "c.csv", *as_flags(QUICK), "-o", "m.pth", cwd=tmp_path).returncode == 0
    assert mmaad("predict", "m.pth", *scans, "-o", "out", cwd=tmp_path).returncode == 0
    scores = json.loads(mmaad("evaluate", "out", "--truth", *scans, "--json", cwd=tmp_path).stdout)
    assert sum(scores["points"].values()) == 6000 and list(scores["iou"]) == ["2", "5", "6"]


@pytest.mark.parametrize(
    "command",
    ["inspect gone.laz", "train gone.laz -o m.pth", "predict m.pth gone.laz -o out", "evaluate out --truth gone.laz"],
)
def test_bad_input_exits_2_with_one_line(tmp_path, command):
    result = mmaad(*command.split(), cwd=tmp_path)
    assert (result.returncode, result.stderr) == (2, "error: gone.laz: no such file or folder\n")


def test_light_commands_never_import_torch(job, tmp_path):
    code = f"""
import sys, mmaad, mmaad.cli
mmaad.inspect({str(job.scans)!r})
mmaad.simulate({str(job.scans)!r}, "c.csv", clicks=5)
mmaad.evaluate({str(job.scans)!r}, {str(job.scans)!r})
sys.exit("torch" in sys.modules or "mmengine" in sys.modules)
"""
    assert run("-c", code, cwd=tmp_path).returncode == 0
