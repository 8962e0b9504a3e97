import re
import subprocess
import sys
import time

import pytest
import torch
from helpers import ROOT, as_flags, run
from mmengine import Config

import mmaad
from mmaad.engine.configs import read_config, write_config
from mmaad.engine.resolve import resolve
from mmaad.engine.runner import Runner
from mmaad.engine.work_dir import check_work_dir

TRAIN, TEST = ROOT / "tools/train.py", ROOT / "tools/test.py"
AADNET = ROOT / "configs/aadnet/pointnext-l_aadnet_scans.py"


def small(job, **more):
    return {
        "data.scans": str(job.scans),
        "data.labels": str(job.clicks),
        "model.backbone.width": 8,
        "train_cfg.max_epochs": 1,
        "train_dataloader.batch_size": 2,
        "train_dataloader.dataset.samples": 4,
        **more,
    }


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


def test_a_killed_and_resumed_run_equals_an_unbroken_one_across_a_phase_switch(job, tmp_path):
    options = {"train_cfg.max_epochs": 8, "custom_hooks.0.start_epoch": 1, "custom_hooks.0.interval": 3}
    options = small(job, **options, **{"train_dataloader.dataset.samples": 12, "data.val_scans": job.scans})
    command = [TRAIN, AADNET, *as_flags(options), "--work-dir"]
    assert run(*command, tmp_path / "whole").returncode == 0
    process = subprocess.Popen([sys.executable, *map(str, command), tmp_path / "broken"], stdout=subprocess.DEVNULL)
    while not any((tmp_path / "broken").glob("epoch_[2-8].pth")) and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert not (tmp_path / "broken/epoch_8.pth").exists()
    resumed = run(*command, tmp_path / "broken", "--resume", *as_flags({**options, "train_dataloader.num_workers": 1}))
    assert "Resuming from" in resumed.stdout
    torch.testing.assert_close(
        *(weights(tmp_path / name / "epoch_8.pth") for name in ("whole", "broken")), rtol=0, atol=0
    )

    tested = run(TEST, AADNET, tmp_path / "whole/epoch_8.pth", "--work-dir", tmp_path / "whole", *as_flags(options))
    mmaad.predict(tmp_path / "whole/epoch_8.pth", job.scans, tmp_path / "out")
    expected = mmaad.evaluate(tmp_path / "out", job.scans).miou
    assert float(re.search(r"miou: ([\d.]+)", tested.stdout)[1]) == pytest.approx(expected, abs=1e-3)


def test_a_work_dir_with_a_run_is_refused_and_left_alone(job, tmp_path):
    def config(**more):
        return resolve(read_config(AADNET, small(job, work_dir=str(tmp_path), **more)))

    Runner.from_cfg(config()).train()
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    with pytest.raises(mmaad.InputError, match=r"another config's run.*optimizer\.lr"):
        Runner.from_cfg(config(resume=True, **{"optim_wrapper.optimizer.lr": 0.5})).train()
    with pytest.raises(mmaad.InputError, match="add --resume"):
        check_work_dir(config())
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize(
    "path",
    sorted(path for path in ROOT.glob("configs/[!_]*/*.py") if "val_scans" in read_config(path).get("data", {})),
    ids=lambda path: path.stem,
)
def test_every_shipped_segmentation_config_trains_and_validates(path, job, tmp_path):
    options = small(job, work_dir=str(tmp_path), **{"data.val_scans": str(job.scans)})
    del options["model.backbone.width"]
    runner = Runner.from_cfg(resolve(read_config(path, options)))
    runner.train()
    assert all(value.isfinite().all() for value in weights(tmp_path / "epoch_1.pth").values())
    assert 0 <= runner.message_hub.get_scalar("val/miou").current() <= 100


def test_spawned_workers_draw_the_same_samples(job, tmp_path):
    workers = {"train_dataloader.num_workers": 1, "env_cfg.mp_cfg.mp_start_method": "spawn"}
    for name, more in (("alone", {}), ("spawned", workers)):
        assert run(TRAIN, AADNET, "--work-dir", tmp_path / name, *as_flags(small(job, **more))).returncode == 0
    torch.testing.assert_close(
        *(weights(tmp_path / name / "epoch_1.pth") for name in ("alone", "spawned")), rtol=0, atol=0
    )


def test_the_baseline_is_blind_to_labels():
    config = read_config(ROOT / "configs/aadnet/pointnext-l_baseline_scans.py")
    assert config.train_dataloader.dataset.pipeline[0].point_level == "random"


def test_a_saved_config_reruns_to_the_same_weights(job, tmp_path):
    assert run(TRAIN, f"{job.model}.run/config.py", "--work-dir", tmp_path).returncode == 0
    torch.testing.assert_close(weights(tmp_path / "epoch_2.pth"), weights(job.model), rtol=0, atol=0)


@pytest.mark.parametrize("text", ["{{$HOME:x}}", "{{ fileDirname }}", "'''\"\\{{{_base_.x}}\n"])
def test_users_text_in_a_config_stays_text(tmp_path, text):
    write_config(Config({"names": [text], "name": text}), tmp_path / "saved.py")
    assert read_config(tmp_path / "saved.py").to_dict() == {"names": [text], "name": text}
