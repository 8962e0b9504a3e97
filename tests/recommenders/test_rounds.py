import shutil

import numpy as np
import pytest
from helpers import write_las, yard

import mmaad
from mmaad.datasets.corridor import generate_corridor
from mmaad.datasets.generated import write_generated
from mmaad.io import cache
from mmaad.io.clicks import ClickFile
from mmaad.recommenders import candidates


def ask(scans, path, count, **options):
    mmaad.recommend(scans, path, count, **options)
    mmaad.simulate(scans, path, answer=True)
    return ClickFile.read(path).clicks()[-count:]


def test_wires_and_pylons_turn_up_within_100_clicks(tmp_path):
    scan, codes, objects = generate_corridor(seed=7)
    assert np.isin(codes, [14, 15]).mean() == pytest.approx(0.0005)
    write_generated(tmp_path / "line.laz", scan, codes, objects)
    answers = {click.answer for _ in range(2) for click in ask(tmp_path / "line.laz", tmp_path / "c.csv", 50)}
    assert {"14", "15"} <= answers


def test_lone_strays_are_not_asked_about(tmp_path):
    xyz, codes = yard()
    xyz[:5, 2] += 200 * np.arange(1, 6)
    scan = write_las(tmp_path / "a.las", xyz, codes)
    assert min(click.index for _ in range(3) for click in ask(scan, tmp_path / "c.csv", 30)) >= 5


@pytest.mark.parametrize("others", [True, False])
def test_find_asks_for_lookalikes(job, tmp_path, others):
    header, *rows = job.clicks.read_text().splitlines()
    trees = [row for row in rows if row.endswith(",5")]
    (tmp_path / "c.csv").write_text("\n".join([header, *(rows if others else trees)]))
    assert [click.answer for click in ask(job.scans, tmp_path / "c.csv", 20, find=5)].count("5") >= 18
    with pytest.raises(mmaad.InputError, match="no answer of class 9"):
        mmaad.recommend(job.scans, tmp_path / "c.csv", 5, find="9")


@pytest.mark.parametrize("points", [1, 2, 31])
def test_every_point_of_a_tiny_scan_can_be_asked(tmp_path, points):
    scan = write_las(tmp_path / "a.las", *(part[:points] for part in yard()))
    assert sorted(ask(scan, tmp_path / "c.csv", 1)[0].index for _ in range(points)) == list(range(points))


def test_the_cache_saves_work_changes_no_pick_and_heals(job, tmp_path, monkeypatch):
    monkeypatch.setenv("MMAAD_CACHE", str(tmp_path / "cache"))
    calls, describe = [], candidates._describe
    monkeypatch.setattr(candidates, "_describe", lambda *args: calls.append(1) or describe(*args))

    def picks(name, **options):
        return ask(
            job.scans,
            shutil.copy(job.clicks, tmp_path / name),
            10,
            cfg_options={"recommender.candidates": 900, **options},
        )

    assert picks("cold.csv") == picks("warm.csv") and len(calls) == 2
    next((tmp_path / "cache").rglob("*.npz")).write_bytes(b"PK\x03\x04 damaged")
    assert picks("healed.csv") == picks("warm.csv") and len(calls) == 3
    monkeypatch.setattr(cache, "MOST_BYTES", 0)
    picks("other.csv", **{"data.voxel_size": 0.3})
    assert len(calls) == 5 and not any((tmp_path / "cache").rglob("*.npz"))
