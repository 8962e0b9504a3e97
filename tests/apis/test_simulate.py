import laspy
import pytest

import mmaad
from mmaad.io.clicks import ClickFile


def test_draws_are_true_seeded_and_never_repeat_a_point(job, tmp_path):
    for name in ("a.csv", "b.csv"):
        assert mmaad.simulate(job.scans, tmp_path / name, clicks=25, classes="5,6", seed=3) == 25
    first = (tmp_path / "a.csv").read_text()
    assert first == (tmp_path / "b.csv").read_text()
    assert mmaad.simulate(job.scans, tmp_path / "a.csv", rate=0.1, clusters=2, classes=[5, 6], seed=3) == 600
    assert (tmp_path / "a.csv").read_text().startswith(first)
    clicks = ClickFile.read(tmp_path / "a.csv").clicks()
    truth = {path.name: laspy.read(path).classification for path in job.scans.iterdir()}
    assert len({(click.scan, click.index) for click in clicks}) == 625
    assert all(int(click.answer) == truth[click.scan][click.index] != 2 for click in clicks)


def test_answering_fills_open_rows_only(job, tmp_path):
    header, first, *rest = job.clicks.read_text().splitlines()
    (tmp_path / "c.csv").write_text("\n".join([header, first[:-1] + "mine", *(row[:-1] for row in rest)]))
    assert mmaad.simulate(job.scans, tmp_path / "c.csv", answer=True, classes="ground,6") == 59
    answers = [click.answer for click in ClickFile.read(tmp_path / "c.csv").clicks()]
    assert answers == ["mine", *({"2": "ground", "5": "skip", "6": "6"}[row[-1]] for row in rest)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"clicks": 0},
        {"clicks": 10**6},
        {"rate": 2},
        {"clicks": 5, "rate": 0.1},
        {"answer": True},
        {"per_object": True},
    ],
)
def test_bad_requests_write_nothing(job, tmp_path, options):
    with pytest.raises(mmaad.InputError):
        mmaad.simulate(job.scans, tmp_path / "c.csv", **options)
    assert not (tmp_path / "c.csv").exists()
