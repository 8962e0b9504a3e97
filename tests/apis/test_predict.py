import os
import shutil

import laspy
import numpy as np
import pytest
import torch
from helpers import write_las, yard

import mmaad

INTENSITY = np.random.default_rng(5).integers(1, 900, 3000)


def test_a_new_scan_is_classified_in_its_own_order_wherever_it_lies(job, capfd):
    (xyz, truth), model = yard(seed=9), mmaad.load(job.model)
    codes, order = model.predict(xyz, intensity=INTENSITY), np.argsort(truth)
    assert np.mean(codes == truth) > 0.9
    assert (model.predict(xyz[order] - [770_000, 0, 0], intensity=30 * INTENSITY[order]) == codes[order]).mean() > 0.999
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("points", [1, 2, 31])
def test_tiny_scans_get_predictions(job, tmp_path, points):
    (path,) = mmaad.predict(job.model, write_las(tmp_path / "tiny.laz", yard()[0][:points]), tmp_path / "out")
    codes = laspy.read(path).classification
    assert len(codes) == points and set(codes) <= {2, 5, 6}


def test_a_sweep_gets_a_label_file_and_points_without_coordinates_stay_unclassified(job, tmp_path):
    xyz, truth = yard()
    rows = np.column_stack([xyz - xyz.min(0), INTENSITY / 900]).astype("<f4")
    rows[5, 0], rows[6, 2] = np.nan, np.inf
    for folder, name, content in (
        ("velodyne", "7.bin", rows),
        ("labels", "7.label", (truth + (3 << 16)).astype("<u4")),
    ):
        (tmp_path / folder).mkdir()
        content.tofile(tmp_path / folder / name)
    mmaad.predict(job.model, tmp_path / "velodyne", tmp_path / "out")
    assert np.flatnonzero(np.fromfile(tmp_path / "out/7.label", "<u4") == 0).tolist() == [5, 6]
    assert mmaad.evaluate(tmp_path / "out", tmp_path / "velodyne").oa > 90
    with pytest.raises(mmaad.InputError, match="would replace the input"):
        mmaad.predict(job.model, tmp_path / "velodyne", tmp_path / "labels")


def test_only_its_own_outputs_are_replaced_and_searches_skip_them(job, tmp_path):
    scans = shutil.copytree(job.scans, tmp_path / "scans")
    assert mmaad.predict(job.model, scans, scans / "out") == mmaad.predict(job.model, scans, scans / "out")
    assert len(mmaad.inspect(scans)) == len(mmaad.inspect(scans / "out")) == 2
    with pytest.raises(mmaad.InputError, match="would replace the input"):
        mmaad.predict(job.model, scans, scans / "out/..")
    write_las(scans / "out/a.laz", *yard(seed=5))  # corrected by hand
    for folder in (scans, scans / "out"):
        with pytest.raises(mmaad.InputError, match="mmaad did not write it"):
            mmaad.predict(job.model, job.scans, folder)


def test_a_missing_channel_is_refused(job, tmp_path):
    with pytest.raises(mmaad.InputError, match=r"z\.las: has the same intensity"):
        mmaad.predict(job.model, write_las(tmp_path / "z.las", yard()[0]), tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(mmaad.InputError, match="has no intensity"):
        mmaad.load(job.model).predict(yard()[0])


def test_a_code_that_the_format_cannot_hold_is_refused_unless_it_goes_to_a_new_field(job, tmp_path):
    model, old = mmaad.load(job.model), write_las(tmp_path / "old.las", yard()[0], point_format=1, intensity=INTENSITY)
    model.classes = {2: "2", 5: "5", 70: "70"}
    with pytest.raises(mmaad.InputError, match="up to 31, and cannot hold 70"):
        mmaad.predict(model, old, tmp_path / "out")
    assert laspy.read(mmaad.predict(model, old, tmp_path / "out", field="guess")[0]).guess.max() == 70


def test_scans_with_one_name_keep_their_folders(job, tmp_path):
    for folder in ("north", "south"):
        shutil.copytree(job.scans, tmp_path / "scans" / folder)
    paths = mmaad.predict(job.model, tmp_path / "scans", tmp_path / "out")
    assert [path.relative_to(tmp_path / "out").as_posix() for path in paths][::2] == ["north/a.laz", "south/a.laz"]
    assert mmaad.simulate(tmp_path / "scans", tmp_path / "c.csv", clicks=8) == 8
    assert (
        "south/b.las," in (tmp_path / "c.csv").read_text()
        and mmaad.evaluate(tmp_path / "out", tmp_path / "scans").oa > 90
    )


def test_evaluation_refuses_other_points(job, tmp_path):
    write_las(tmp_path / "a.laz", *yard(seed=4))
    with pytest.raises(mmaad.InputError, match="same order"):
        mmaad.evaluate(tmp_path, job.scans / "a.laz")
    with pytest.raises(mmaad.InputError, match="has no prediction"):
        mmaad.evaluate(tmp_path, job.scans)


def test_model_files_run_no_code(job, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    call = {"type": "os.mkdir", "path": str(tmp_path / "ran")}
    changes = [
        (lambda entry: entry.update(extra=Trap()), "more than tensors"),
        (lambda entry: entry["config"]["model"].update(neck=call), "not registered"),
        (lambda entry: entry["config"].update(prepare=[call]), "not registered"),
        (lambda entry: entry["config"]["model"].update(_scope_="os"), "may not"),
        (lambda entry: entry.update(format_version=99), "newer mmaad"),
        (lambda entry: entry.pop("config"), "not an mmaad model"),
    ]
    for change, message in changes:
        content = torch.load(job.model, weights_only=True)
        change(content["meta"]["mmaad"])
        torch.save(content, tmp_path / "m.pth")
        with pytest.raises(mmaad.InputError, match=message):
            mmaad.load(tmp_path / "m.pth")
    assert not (tmp_path / "ran").exists()
    for damaged in (b"", b"text", job.model.read_bytes()[:5000]):
        (tmp_path / "m.pth").write_bytes(damaged)
        with pytest.raises(mmaad.InputError, match="is damaged"):
            mmaad.load(tmp_path / "m.pth")


@pytest.mark.parametrize("name", ["a.laz", "b.las"])
def test_confidence_is_an_extra_field_on_request(job, tmp_path, name):
    source = laspy.read(job.scans / name)
    plain, rich = (
        laspy.read(mmaad.predict(job.model, job.scans / name, tmp_path, confidence=c)[0]) for c in (False, True)
    )
    codes, confidence = mmaad.load(job.model).predict(source.xyz, intensity=source.intensity, confidence=True)
    assert not list(plain.point_format.extra_dimension_names)
    assert (rich.classification == codes).all() and (plain.classification == codes).all() and (rich.X == source.X).all()
    assert (rich.confidence == confidence).all() and 1 / 3 <= confidence.min() < confidence.max() <= 1


def test_a_model_file_with_a_damaged_forest_is_refused(job, tmp_path):
    content = torch.load(job.model, weights_only=True)
    content["state_dict"]["forest.child"][0] = 10**8
    torch.save(content, tmp_path / "m.pth")
    with pytest.raises(mmaad.InputError, match="is damaged"):
        mmaad.load(tmp_path / "m.pth")
