import numpy as np
import pytest
from helpers import write_las

from mmaad import InputError
from mmaad.datasets.labels import load_labels
from mmaad.datasets.survey import survey
from mmaad.io.files import find_scans
from mmaad.io.scan import Scan

XYZ = [[770000.125, 6277000.5, 1], [770001.25, 6277001, 2], [770002, 6277002, 3], [770002, 6277002.25, 3]]
CLEAN = "scan,index,x,y,z,class\na.las,0,770000.125,6277000.500,1.000,2\na.las,1,770001.250,6277001.000,2.000,6\n"


@pytest.fixture
def load(tmp_path):
    def load(text, classes=None, point_format=6):
        (tmp_path / "clicks.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        scans = find_scans(write_las(tmp_path / "a.las", XYZ, point_format=point_format))
        return load_labels(scans, tmp_path / "clicks.csv", classes)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("5.", "5,").replace("0.", "0,").replace("1.", "1,").replace("2.", "2,"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeff" + CLEAN.upper(),
        "My survey, May\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        CLEAN.replace(",2\n", ", 2.0\n").replace("a.las,0", "a.las,3"),  # a stale index
        CLEAN.replace(",2\n", ",Ground.\n").replace(",6\n", ",BUILDING\n"),
        "note,Class,z,y,x\nhi,2,1,6277000.5,770000.1\n,6,2,6277001,770001\n",
        CLEAN + "a.las,2,770002,6277002,3,SKIP\na.las,3,770002,6277002.25,3,\nother.las,0,1,2,3,9\n",
        CLEAN + CLEAN.splitlines()[1],
    ],
)
def test_click_files_as_people_save_them(load, text):
    labels = load(text)
    assert labels.codes == [2, 6]
    assert [part.tolist() for part in labels.answers["a.las"]] == [[0, 1], [2, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("770000.125", "770000.127"), "row 2: no point of a.las"),
        (CLEAN + "a.las,,770002,6277002.25,3,2\na.las,3,770002,6277002.25,3,6", "rows 4 and 5: give one point two"),
        (CLEAN.replace(",6\n", ",2\n"), "only class 2"),
        (CLEAN.replace(",6\n", ",300\n"), "cannot hold 300"),
        (CLEAN.replace(",6\n", ",2.5\n"), "neither a name nor a code"),
        (CLEAN.replace("1.000", "high"), "row 2: z is 'high'"),
        (CLEAN.replace("1.000", "1,000"), "row 2: has more cells"),
        (CLEAN.replace("a.las", "b.las"), "none of its answered clicks"),
        (CLEAN.splitlines()[0], "no answered clicks"),
        ("", "no header row"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_click_files_name_the_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_rounded_click_between_two_objects_is_refused(tmp_path):
    scans = find_scans(write_las(tmp_path / "a.las", [[0.3, 0, 0], [-0.3, 0, 0]]))
    (tmp_path / "c.csv").write_text("x,y,z,class\n0,0,0,2\n")
    with pytest.raises(InputError, match="fits 2 points"):
        load_labels(scans, tmp_path / "c.csv")


def test_names_get_free_codes_that_the_format_holds_and_keep_them(load):
    named = CLEAN.replace(",6\n", ",hedge\n")
    assert load(named).codes == [2, 64]
    assert load(named, point_format=1).codes == [2, 23]
    load(named, "2,hedge=14").table.save()
    assert load(named).codes == [2, 14]
    with pytest.raises(InputError, match="two codes, 14 and 15"):
        load(named, "2,hedge=15")
    with pytest.raises(InputError, match="up to 31, and cannot hold 40"):
        load(CLEAN.replace(",6\n", ",40\n"), point_format=1)


@pytest.mark.parametrize(
    ("field", "classes", "codes"),
    [
        ([0, 0, 0, 2, 6], None, [2, 6]),
        ([1, 1, 1, 2, 6], None, [2, 6]),
        ([1, 2, 2, 2, 6], None, [1, 2, 6]),
        ([1, 1, 1, 2, 6], "1,2", [1, 2]),
    ],
)
def test_the_class_field_without_a_click_file(tmp_path, field, classes, codes):
    scans = find_scans(write_las(tmp_path / "a.las", np.eye(5, 3), field))
    assert load_labels(scans, None, classes).codes == codes


def test_the_voxel_follows_the_spacing_and_constant_colour_is_no_channel():
    rng = np.random.default_rng(0)
    xyz, channels = (
        rng.random((10_000, 3)) * [10, 10, 0],
        {"rgb": np.zeros((10_000, 3)), "intensity": rng.random(10_000)},
    )
    fine, coarse = survey([Scan(xyz, channels)]), survey([Scan(xyz * 10, channels), Scan(xyz * 10)])
    assert 0.05 < fine.voxel_size < 0.2 and coarse.voxel_size == pytest.approx(10 * fine.voxel_size)
    assert (fine.channels, coarse.channels) == (["intensity"], [])
