import tempfile

import laspy
import numpy as np
import pyproj
import pytest
from helpers import write_las, yard

import mmaad
from mmaad.io.classes import ClassTable
from mmaad.io.files import find_scans
from mmaad.labeller import surroundings
from mmaad.labeller.answers import Answers, ConflictError, locate
from mmaad.labeller.learner import UNKNOWN, learn, predict_around
from mmaad.labeller.surroundings import Surroundings, gather


@pytest.fixture(autouse=True)
def own_scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_every_nearby_point_is_shown_across_a_tiles_border(tmp_path, monkeypatch):
    monkeypatch.setattr(surroundings, "_DETAIL", 200)
    monkeypatch.setattr(surroundings, "_OVERVIEW", 50)
    tiles = [yard(0)[0], yard(1)[0] + [20, 0, 0]]
    for number, xyz in enumerate(tiles):
        las = laspy.read(path := write_las(tmp_path / f"scans/{number}.las", xyz))
        las.header.add_crs(pyproj.CRS(2154))
        las.write(path)
    row = int(tiles[0][:, 0].argmax())
    seen = Surroundings.load(*gather(find_scans(tmp_path / "scans"), 0, [row]))
    assert (seen.files[seen.mark], seen.rows[seen.mark]) == (0, row) and 250 < len(seen.rows) < 1000
    for number, xyz in enumerate(tiles):
        near = np.flatnonzero(np.hypot(*(xyz - tiles[0][row])[:, :2].T) < seen.radius - 1e-6)
        assert len(near) > 50 and set(near) <= set(seen.rows[seen.files == number])
        np.testing.assert_allclose(
            seen.scan.xyz[seen.files == number], xyz[seen.rows[seen.files == number]], rtol=0, atol=1e-6
        )


def test_the_overlay_follows_the_answers(job):
    files = find_scans(job.scans)
    lesson, (path,) = learn(files, job.clicks), gather(files, 1, [7])
    codes = np.frombuffer(predict_around(lesson, path), "<u2")
    assert UNKNOWN not in codes and np.mean(codes == yard(1)[1][Surroundings.load(path).rows]) > 0.95
    assert lesson.estimate["oa"] > 90


def test_a_spreadsheets_rows_survive_answers_undo_and_renaming(job, tmp_path):
    x, y, z = (f"{value:.3f}".replace(".", ",") for value in yard(0)[0][5])
    text = f"My clicks\r\nScan;X;Y;Z;Class;Note\r\na.laz;{x};{y};{z};Ground;keep me\r\nother.laz;1;2;3;2;\r\n"
    (path := tmp_path / "clicks.csv").write_bytes(text.encode())
    answers = Answers(files := find_scans(job.scans), path)
    answers.located.update(locate(files, answers.clicks(), path))
    assert [(entry["name"], entry["count"]) for entry in answers.state()["classes"]] == [("Ground", 1)]
    with pytest.raises(ConflictError):
        answers.set((0, 5), "", 6)
    answers.set((1, 9), None, 6, yard(1)[0][9])
    answers.set((1, 9), 6, None)
    answers.rename(2, "soil")
    assert list(answers.points()) == [(0, 5)] and ClassTable(files, path).codes(["soil"]) == [2]
    assert f"a.laz;{x};{y};{z};soil;keep me\r\nother.laz;1;2;3;soil;".encode() in path.read_bytes()
    with pytest.raises(mmaad.InputError, match="two codes"):
        answers.rename(6, "Soil")
