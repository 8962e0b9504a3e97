import numpy as np
import pytest
from helpers import QUICK, write_las, yard

import mmaad
from mmaad.datasets.labels import load_labels
from mmaad.io.files import find_scans

XYZ, TRUTH = yard()


def pick(row, start=""):
    return f"{start}{','.join(f'{value + 0.0008:.12g}' for value in XYZ[row])}\n"


@pytest.mark.parametrize(
    "files",
    [
        {"ground.txt": pick(0) + pick(1), "building.txt": pick(2)},
        {"ground.txt": pick(0, "17,") + pick(1, "4,"), "6.txt": pick(2, "Point #9,")},
        {"picking_list.txt": pick(0, "ground,") + pick(1, "Ground,") + pick(2, "building,") + pick(3, "Point #4,")},
        {"picking_list.txt": pick(0, "2,") + pick(1, "2,") + pick(2, "6,")},
    ],
)
def test_picking_lists_load(tmp_path, files):
    (tmp_path / "picks").mkdir()
    for name, text in files.items():
        (tmp_path / "picks" / name).write_text(text)
    path = tmp_path / "picks" / ("" if len(files) > 1 else "picking_list.txt")
    labels = load_labels(find_scans(write_las(tmp_path / "a.las", XYZ)), path)
    assert dict(zip(*labels.answers["a.las"])) == {0: 2, 1: 2, 2: 6}


def test_exported_points_come_back_as_a_classified_text_cloud(job, tmp_path):
    mmaad.recommend(job.scans, tmp_path / "c.csv", 4, method="random", export=tmp_path / "ask.txt")
    header, *rows = (tmp_path / "ask.txt").read_text().splitlines()
    assert header == "//X,Y,Z,Name" and [row.split(",")[3] for row in rows] == [f"Point #{n}" for n in range(2, 6)]
    answered = [f"{' '.join(row.split(',')[:3])} {2 + n % 2}.000000" for n, row in enumerate(rows)]
    (tmp_path / "back.txt").write_text("\n".join(["//X Y Z Classification", *answered]))
    assert load_labels(find_scans(job.scans), tmp_path / "back.txt").counts().tolist() == [2, 2]


def test_a_cloud_with_a_few_classified_patches_trains_as_it_is(tmp_path):
    patches = np.where(XYZ[:, 1] % 7 < 0.3, TRUTH, np.nan)
    header = f"ply\nformat ascii 1.0\nelement vertex {len(XYZ)}\n" + "".join(
        f"property double {axis}\n" for axis in "xyz"
    )
    np.savetxt(
        tmp_path / "a.ply",
        np.c_[XYZ, patches],
        header=header + "property float scalar_Classification\nend_header",
        comments="",
    )
    model = mmaad.train(tmp_path / "a.ply", None, tmp_path / "m.pth", cfg_options=QUICK)
    assert np.mean(model.predict(XYZ) == TRUTH) > 0.9
