import errno
import io
import struct

import laspy
import numpy as np
import pyproj
import pytest
from helpers import write_las, yard

import mmaad
from mmaad import InputError
from mmaad.io.files import open_scan
from mmaad.io.formats import text
from mmaad.io.writing import WRITABLE, Output

XYZ, TRUTH = yard()
RGB = np.random.default_rng(0).integers(0, 256, (len(XYZ), 3))


def independently(path):
    """Coordinates and classes, through another library than mmaad's reader."""
    if (suffix := path.suffix.lower()) in (".las", ".laz"):
        las = laspy.read(path)
        return las.xyz, np.array(las.classification)
    if path.name in ("platonic_shelf.ply", "platonic_shelf_big_endian.ply"):  # trimesh cannot read their mixed faces
        header, body = path.read_bytes().split(b"end_header\n")
        order, faces_first = ">" if b"big" in header else "<", header.index(b"face") < header.index(b"element vertex")
        rows = np.frombuffer(body, f"(3,){order}f8,{order}u2", 50, len(body) - 50 * 26 if faces_first else 0)
        return rows["f0"], rows["f1"]
    if suffix == ".ply":
        with path.open("rb") as stream:
            rows = pytest.importorskip("trimesh").exchange.ply.load_ply(stream)["metadata"]["_ply_raw"]["vertex"][
                "data"
            ]
        return np.column_stack([rows[axis] for axis in "xyz"]), np.ravel(rows["scalar_Classification"])
    if suffix == ".pcd":
        data = path.read_bytes().replace(b"VERSION .5", b"VERSION .7", 1)  # which pypcd4 insists on
        rows = pytest.importorskip("pypcd4").PointCloud.from_fileobj(io.BytesIO(data)).pc_data
    elif suffix == ".npy":
        rows = np.load(path)
    else:
        lines = [line.replace(",", " ").split() for line in path.read_text().splitlines()]
        rows = np.array([cells for cells in lines if cells[1:] and not cells[0][0].isalpha()], float)
        return rows[:, :3], rows[:, -1]
    named = {name.lower(): rows[name] for name in rows.dtype.names}
    return np.column_stack([named[axis] for axis in "xyz"]), named.get("label", named.get("classification"))


@pytest.fixture(scope="module")
def model(job, tmp_path_factory):
    options = {"data.channels": [], "train_cfg.max_epochs": 1, "train_dataloader.dataset.samples": 80}
    return mmaad.train(job.scans, job.clicks, tmp_path_factory.mktemp("plain") / "m.pth", cfg_options=options)


@pytest.fixture(params=WRITABLE)
def scan(request, tmp_path):
    """The yard with colour and classes, in each format, with an awkward name."""
    source = write_las(tmp_path / "é yard.las", XYZ, point_format=7, **dict(zip(("red", "green", "blue"), RGB.T)))
    output = Output(open_scan(source), tmp_path / "in put", request.param)
    output.write(TRUTH.astype(np.uint8), None)
    return output.path.rename(output.path.with_suffix(output.path.suffix.upper()))


def test_every_format_gives_the_same_scan_and_takes_back_only_the_class(model, scan, tmp_path):
    before = open_scan(scan)
    np.testing.assert_allclose(before.read().xyz, XYZ, rtol=0, atol=1e-6)
    assert (before.read().colour() == RGB).all() and (before.read_classes() == TRUTH).all()
    (path,) = mmaad.predict(model, scan.parent, tmp_path / "out", confidence=True)
    after, expected = open_scan(path), model.predict(before.read().xyz)
    assert (
        path.name == scan.name
        and (after.read_classes() == expected).all()
        and after.read_field("confidence").min() > 0.3
    )
    others = set(before.header.names) - {before.roles["classification"]}
    np.testing.assert_equal(after.read_columns(others), before.read_columns(others))
    assert mmaad.evaluate(path.parent, scan).oa == pytest.approx(100 * np.mean(expected == TRUTH))


def test_a_new_field_and_kept_classes_leave_the_old_ones(model, scan, tmp_path, capsys):
    (path,) = mmaad.predict(model, scan, tmp_path / "out", field="guess")
    assert (open_scan(path).read_classes() == TRUTH).all() and set(open_scan(path).read_classes("guess")) == {2, 5, 6}
    assert mmaad.evaluate(path.parent, scan, field="guess").oa > 90
    (path,) = mmaad.predict(model, scan, tmp_path / "out", keep="5")
    assert (open_scan(path).read_classes()[TRUTH == 5] == 5).all()
    assert f"preserves any): 2: {(TRUTH == 2).sum():,}, 6:" in capsys.readouterr().out


def test_strays_duplicates_and_a_sorted_order_change_little(model, scan, tmp_path):
    source = open_scan(scan)
    columns = {role: source.read_field(role) for role in "xyz"}
    rows = np.r_[np.argsort(TRUTH, kind="stable"), np.arange(50), 0]
    columns = {axis: values[rows] for axis, values in columns.items()}
    columns["x"][-1] += 5000
    type(source).write_new(path := tmp_path / f"awkward{scan.suffix}", columns)
    codes = open_scan(mmaad.predict(model, path, tmp_path / "out")[0]).read_classes()
    assert np.mean(codes == model.predict(XYZ)[rows]) > 0.99


def test_truncated_files_are_refused(scan):
    data = scan.read_bytes()
    scan.write_bytes(data[: data.index(b"\n", len(data) // 2) + 9])
    with pytest.raises(InputError, match=r"truncated|cells"):
        open_scan(scan).read()


def test_a_full_disk_leaves_no_output(model, scan, tmp_path, monkeypatch):
    def full(descriptor):
        if mmaad.io.atomic.os.fstat(descriptor).st_size > 1000:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        mmaad.predict(model, scan, tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".mmaad"]


@pytest.mark.parametrize(
    "content",
    [
        "//X Y Z Intensity Classification\n2\n1.5 2 3 7 2.000000\n4 5 6.25 8 6.000000\n",
        '\ufeffSurvey\r\n\r\n"X";"Y";"Z (m)";intensity;CLASS\r\n1,5;2;3;7;2\r\n;;;;\r\n4;5;6,25;8;6\r\n',
        "id,z,y,x,note,label,scalar_Intensity\n1,3,2,1.5,a b,2,7\n2,6.25,5,4,,6,8",
        "x\ty\tz\ti\tclass\n1,5\t2\t3\t7\t2\n4\t5\t6,25\t8\t6\n",
    ],
)
def test_text_as_people_save_it(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content.encode())
    file = open_scan(tmp_path / "a.txt")
    file.write(tmp_path / "b.txt", {file.column_for("classification"): np.array([9, 11]), "extra": np.array([0.5, 1])})
    for scan, codes in ((file, [2, 6]), (open_scan(tmp_path / "b.txt"), [9, 11])):
        assert scan.read().xyz.tolist() == [[1.5, 2, 3], [4, 5, 6.25]] and scan.read().channels[
            "intensity"
        ].tolist() == [7, 8]
        assert scan.read_classes().tolist() == codes


def test_an_empty_cell_is_no_class_and_a_spoilt_one_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z,class\n1,2,3,\n4,5,6,2\n")
    assert open_scan(tmp_path / "a.csv").read_classes().tolist() == [0, 2]
    for cell in ("#DIV/0!", "n/a"):
        (tmp_path / "a.csv").write_text(f"x,y,z\n{cell},2,3\n4,5,6\n")
        with pytest.raises(InputError, match=f"line 2: '{cell}' is not a number"):
            open_scan(tmp_path / "a.csv").read()


def test_columns_without_a_header_are_assumed_aloud_or_asked_for(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(mmaad.console, "_said", set())
    np.savetxt(tmp_path / "colour.xyz", np.c_[XYZ, RGB])
    assert open_scan(tmp_path / "colour.xyz").read().has("rgb") and "read as x, y, z, red" in capsys.readouterr().err
    np.save(tmp_path / "classes.npy", np.c_[XYZ, TRUTH])
    with pytest.raises(InputError, match="--columns"):
        open_scan(tmp_path / "classes.npy")
    assert mmaad.inspect(tmp_path / "classes.npy", columns="x,y,z,class")[0].classes.keys() == {2, 5, 6}
    monkeypatch.setattr(text, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        open_scan(tmp_path / "colour.xyz")


def test_a_mesh_keeps_its_faces_its_byte_order_and_its_holes(model, tmp_path):
    start = (
        "ply\nformat binary_big_endian 1.0\ncomment mine\nelement face 1\nproperty list uchar int v\nelement vertex 3\n"
    )
    start += "".join(f"property float {axis}\n" for axis in "xyz")
    face, points = struct.pack(">B3i", 3, 0, 1, 2), np.array([[0, 0, 0], [np.nan, 0, 0], [1, 1, 1]], ">f4")
    (tmp_path / "m.ply").write_bytes(f"{start}end_header\n".encode() + face + points.tobytes())
    (path,) = mmaad.predict(model, tmp_path / "m.ply", tmp_path / "out")
    assert path.read_bytes().startswith(f"{start}property ushort scalar_Classification\nend_header\n".encode() + face)
    assert (open_scan(path).read_classes() == 0).tolist() == [False, True, False]


def test_a_header_that_claims_too_many_points_is_refused_at_once(tmp_path):
    data = bytearray(write_las(tmp_path / "a.laz", XYZ, point_format=1).read_bytes())
    data[107:111] = struct.pack("<I", 400_000_000)
    (tmp_path / "a.laz").write_bytes(data)
    with pytest.raises(InputError, match="too small for its 400,000,000 points"):
        open_scan(tmp_path / "a.laz")


def test_feet_are_converted_and_degrees_are_refused(model, tmp_path):
    def with_crs(name, xyz, code):
        las = laspy.read(write_las(tmp_path / name, xyz))
        las.header.add_crs(pyproj.CRS.from_epsg(code))
        las.write(tmp_path / name)
        return tmp_path / name

    (path,) = mmaad.predict(model, with_crs("feet.las", XYZ / 0.3048, 2992), tmp_path / "out")
    assert np.ptp(open_scan(path).read().local(), axis=0) == pytest.approx(np.ptp(XYZ, axis=0), abs=0.01)
    assert np.mean(laspy.read(path).classification == model.predict(XYZ)) > 0.99
    degrees = (XYZ - XYZ.min(0)) / [1e5, 1e5, 1] + [5, 45, 0]
    with pytest.raises(InputError, match="degrees; project it"):
        mmaad.inspect(with_crs("degrees.las", degrees, 4326))
    with pytest.raises(InputError, match="degrees; project it"):
        model.predict(degrees)


def test_arrays_and_open3d_clouds_stand_for_scans(model, tmp_path):
    class Cloud:  # the part of Open3D's PointCloud that mmaad uses
        points, colors = XYZ, RGB / 255

        def has_colors(self):
            return True

    assert (model.predict(Cloud()) == model.predict(XYZ)).all()
    assert [report.channels for report in mmaad.inspect([XYZ, Cloud()])] == [[], ["rgb"]]
    assert (np.load(mmaad.predict(model, XYZ, tmp_path)[0])[:, 3] == model.predict(XYZ)).all()


def test_e57_scans_are_joined_with_their_poses(model, tmp_path, capsys):
    pye57 = pytest.importorskip("pye57")
    with pye57.E57(str(tmp_path / "a.e57"), mode="w") as file:
        data = {"cartesianX": np.array([1.0, 2]), "cartesianY": np.zeros(2), "cartesianZ": np.zeros(2)}
        file.write_scan_raw(data, rotation=np.array([1.0, 0, 0, 0]), translation=np.zeros(3))
        file.write_scan_raw(data, rotation=np.array([1, 0, 0, 1]) / 2**0.5, translation=np.array([10.0, 0, 0]))
    (path,) = mmaad.predict(model, tmp_path / "a.e57", tmp_path / "out")
    np.testing.assert_allclose(laspy.read(path).xyz, [[1, 0, 0], [2, 0, 0], [10, 1, 0], [10, 2, 0]], atol=1e-4)
    assert "became plain LAZ" in capsys.readouterr().out


def test_every_public_format_file_makes_the_round_trip(model, real_data, tmp_path):
    pytest.importorskip("pye57")
    refused = {}
    for source in sorted(real_data.glob("formats/*/*")):
        try:
            mmaad.inspect(source)
        except InputError as error:
            refused[source.name] = str(error).split(source.name)[1]
            continue
        (path,) = mmaad.predict(model, source, tmp_path / source.parent.name / source.name)
        (xyz, codes), scan = independently(path), open_scan(source).read()
        finite = np.isfinite(scan.xyz).all(1)
        np.testing.assert_allclose(xyz[finite], scan.xyz[finite], rtol=1e-7, atol=1e-4, err_msg=source.name)
        assert set(codes[finite]) <= {2, 5, 6} and not codes[~finite].any(), source.name
        assert (codes == open_scan(path, columns=[*open_scan(source).header.names, "class"]).read_classes()).all()
    assert refused == {
        "sized_dims.ply": ": has no x, y and z among its columns (x, y, j, i)",
        "utm17_3.txt": ", line 2: has 4 cells, but the header has 3",
    }
