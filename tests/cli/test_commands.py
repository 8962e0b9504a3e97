import json
import shutil
import signal
import subprocess
import sys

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


def test_two_processes_write_one_click_file_and_lose_no_row(job, tmp_path):
    code = "import mmaad, sys\nfor n in range(8): mmaad.simulate(sys.argv[1], 'c.csv', clicks=5, seed=n)"
    writers = [subprocess.Popen([sys.executable, "-c", code, job.scans], cwd=tmp_path) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len(set((tmp_path / "c.csv").read_text().splitlines())) == 1 + 80


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("killed", [True, False], ids=["killed", "disk full"])
@pytest.mark.parametrize("verb", ["simulate", "predict"])
def test_a_write_that_is_cut_short_leaves_nothing_partial(job, tmp_path, killed, verb):
    """Past the limit, the system kills the process in mid-write, or fails the write if that signal is ignored."""
    before = shutil.copy(job.clicks, tmp_path / "c.csv").read_bytes()
    code = f"""
import resource, signal, mmaad.cli
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
mmaad.cli.main()
"""
    arguments = {
        "simulate": [job.scans, "--labels", "c.csv", "--clicks", 200],
        "predict": [job.model, job.scans, "-o", "."],
    }
    result = run("-B", "-c", code, verb, *arguments[verb], cwd=tmp_path)
    assert result.returncode == (-signal.SIGXFSZ if killed else 2), result.stderr
    assert (tmp_path / "c.csv").read_bytes() == before and not list(tmp_path.glob("*.la?"))
