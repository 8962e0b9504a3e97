import shutil

import laspy
import numpy as np
import pytest
import torch
from helpers import QUICK

import mmaad
from mmaad.engine.runner import Runner


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


def test_the_scans_own_classes_never_reach_training(job, tmp_path):
    shutil.copytree(job.scans, tmp_path / "wiped")
    for path in (tmp_path / "wiped").iterdir():
        las = laspy.read(path)
        las.classification = np.zeros(len(las), np.uint8)
        las.write(path)
    for name, scans in (("a.pth", job.scans), ("b.pth", tmp_path / "wiped")):
        mmaad.train(scans, job.clicks, tmp_path / name, cfg_options=QUICK)
    torch.testing.assert_close(weights(tmp_path / "a.pth"), weights(tmp_path / "b.pth"), rtol=0, atol=0)


def test_an_interrupted_call_goes_on_and_reports_its_settings(job, tmp_path, monkeypatch, capsys):
    options, save = {**QUICK, "train_cfg.max_epochs": 2}, Runner.save_checkpoint

    def save_and_stop(*args, **kwargs):
        save(*args, **kwargs)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Runner, "save_checkpoint", save_and_stop)
        mmaad.train(job.scans, None, tmp_path / "m.pth", cfg_options=options)
    assert not (tmp_path / "m.pth").exists()
    model = mmaad.train(job.scans, None, tmp_path / "m.pth", cfg_options=options)
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Resuming", "6,000 labels (100%)", "Voxel", "radii", "channels: intensity"))
    assert list(model.classes) == [2, 5, 6]
    assert sorted(path.name for path in (tmp_path / "m.pth.run").iterdir()) == ["config.py", "train.log"]


def test_an_output_that_is_an_input_is_refused(job):
    for output in (job.clicks, job.scans / "a.laz"):
        with pytest.raises(mmaad.InputError, match="would replace the input"):
            mmaad.train(job.scans, job.clicks, output)


@pytest.mark.parametrize("setting", ["train_cfg.max_epoch", "model.backbone.widht", "data.voxel"])
def test_a_misspelt_setting_is_named(job, tmp_path, setting):
    with pytest.raises(mmaad.InputError, match=setting.split(".")[-1]):
        mmaad.train(job.scans, job.clicks, tmp_path / "m.pth", cfg_options={setting: 3})


def test_a_model_file_names_no_path_of_the_trainers(job):
    assert str(job.scans.parent) not in str(torch.load(job.model, weights_only=True)["meta"])


def test_town_reaches_45_miou_from_300_random_clicks(real_data, tmp_path):
    scans, classes = sorted(real_data.glob("lidarhd/town_*")), "1,2,3,4,5,6"
    mmaad.simulate(scans, tmp_path / "c.csv", clicks=300, classes=classes)
    mmaad.predict(mmaad.train(scans, tmp_path / "c.csv", tmp_path / "m.pth"), scans, tmp_path / "out")
    assert mmaad.evaluate(tmp_path / "out", scans, classes=classes).miou >= 45
