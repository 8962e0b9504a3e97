import pickle
from concurrent.futures import ThreadPoolExecutor

import laspy
import numpy as np
import pytest
from helpers import write_las, yard

from mmaad import InputError
from mmaad.io.atomic import replacing
from mmaad.io.clicks import ClickFile
from mmaad.io.files import find_scans
from mmaad.io.formats.las import LasFile


@pytest.mark.parametrize("name", ["a.las", "a.laz", "a.bin"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.95])
def test_empty_and_truncated_scans_are_refused_from_the_header(tmp_path, name, kept):
    data = bytes(16_016) if name == "a.bin" else write_las(tmp_path / name, yard()[0]).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * kept) | (kept > 0)])
    with pytest.raises(InputError, match=f"{name}: is (empty|truncated)"):
        find_scans(tmp_path / name)


def test_missing_pointless_foreign_and_oversized_scans_are_refused(tmp_path, monkeypatch):
    (tmp_path / "notes.doc").write_text("text")
    (tmp_path / "folder").mkdir()
    write_las(tmp_path / "none.las", np.zeros((0, 3)))
    write_las(tmp_path / "big.las", yard()[0])
    monkeypatch.setattr(LasFile, "LIMIT", 100)
    cases = {
        "gone.laz": "no such",
        "notes.doc": "not a scan",
        "folder": "no scans",
        "none.las": "no points",
        "big.las": "limit",
    }
    for name, message in cases.items():
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            find_scans(tmp_path / name)


def test_names_keep_their_folders_only_where_they_collide(tmp_path):
    for name in ("x/1/a.las", "y/1/a.las", "y/é b.LAZ", ".hidden/c.las"):
        write_las(tmp_path / name, np.eye(3))
    scans = find_scans([tmp_path, tmp_path / "x"])
    assert [scan.name for scan in scans] == ["x/1/a.las", "y/1/a.las", "é b.LAZ"]
    assert pickle.loads(pickle.dumps(scans)) == scans


def test_only_the_class_changes_in_real_las_files(real_data, tmp_path):
    for scan in find_scans([*real_data.glob("formats/*/*.la[sz]"), real_data / "lidarhd/bat.laz"]):
        codes, target = np.arange(scan.header.count) % 31, tmp_path / scan.path.name
        scan.write(target, {"classification": codes})
        before, after = laspy.read(scan.path), laspy.read(target)
        before.classification = codes
        assert before.points.array.tobytes() == after.points.array.tobytes()
        for field in (
            "version",
            "scales",
            "offsets",
            "uuid",
            "system_identifier",
            "generating_software",
            "file_source_id",
        ):
            assert np.array_equal(getattr(before.header, field), getattr(after.header, field))
        records = [
            [
                (r.user_id, r.record_id, r.record_data_bytes())
                for r in [*las.vlrs, *(las.evlrs or [])]
                if r.user_id != "copc"
            ]
            for las in (before, after)
        ]
        assert records[0] == records[1], scan.name


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(tmp_path / "file") as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_appending_keeps_a_spreadsheets_layout_and_keeps_formulas_text(tmp_path):
    path, saved = tmp_path / "c.csv", '\ufeffTitle\r\nX;Y;Z;Class;Note\r\n1,5;2;3;ground;"a;b"\r\n'
    path.write_bytes(saved.encode())
    with ClickFile.editing(path) as file:
        file.append("=cmd.las", 7, np.array([4, 5, 6.25]), "@tree")
    assert (
        path.read_bytes().decode()
        == saved.replace("Note", "Note;scan;index") + "4,000;5,000;6,250;'@tree;;'=cmd.las;7\r\n"
    )
    assert [(c.scan, c.xyz, c.answer) for c in ClickFile.read(path).clicks()][1] == ("=cmd.las", (4, 5, 6.25), "@tree")


def test_writers_at_the_same_time_lose_no_row(tmp_path):
    def add(number):
        with ClickFile.editing(tmp_path / "c.csv") as file:
            file.append("a.las", number, np.zeros(3))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(20)))
    assert sorted(click.index for click in ClickFile.read(tmp_path / "c.csv").clicks()) == list(range(20))
