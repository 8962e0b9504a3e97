import numpy as np
import pytest
import torch
from helpers import ROOT

from mmaad.datasets.transforms import ExpandToSupervoxels
from mmaad.engine.configs import read_config, read_recipe
from mmaad.engine.resolve import resolve
from mmaad.engine.runner import Runner

SELF_TRAINING = {
    "model.backbone.width": 8,
    "model.decode_head.loss_pseudo": {"type": "PartialCrossEntropyLoss"},
    "custom_hooks": [{"type": "PseudoLabelHook", "start_epoch": 1, "interval": 5, "threshold": 0.3}],
}


@pytest.mark.parametrize(
    ("config", "options"), [("aadnet/pointnext-l_aadnet_scans", SELF_TRAINING), ("recipes/default", {})]
)
def test_pseudo_labels_count_in_the_loss_and_survive_a_resume(job, tmp_path, config, options):
    options = {**options, "data.scans": job.scans, "data.labels": job.clicks, "train_cfg.max_epochs": 3}
    options |= {"train_dataloader.batch_size": 2, "train_dataloader.dataset.samples": 4}
    resumed, weights = {"resume": True, "load_from": str(tmp_path / "0/epoch_2.pth")}, []
    for number, more in enumerate([{}, resumed]):
        settings = {**options, **more, "work_dir": str(tmp_path / str(number))}
        runner = Runner.from_cfg(resolve(read_config(ROOT / f"configs/{config}.py", settings)))
        weights.append(runner.train().state_dict())
        assert runner.message_hub.get_scalar("train/decode.loss_pseudo").current() > 0
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_label_fills_its_supervoxel_unless_another_disagrees():
    xyz = np.random.default_rng(0).random((4000, 3), np.float32) * np.float32([1, 1, 0])
    xyz[2000:, 2] = 0.5
    mask = np.full(4000, 255)
    mask[[0, 2000, 2001]] = 1, 2, 3
    spread = ExpandToSupervoxels(0.05, extent=40)({"points": xyz, "pts_semantic_mask": mask})["pts_semantic_mask"]
    assert (spread[:2000] == 1).all() and (spread[2000:] == mask[2000:]).all()


def test_the_default_scales_up_with_many_labels(job):
    few, many = (
        resolve(read_recipe("default", {"data.scans": job.scans, "data.labels": c})) for c in (job.clicks, None)
    )
    assert many.metainfo.size == "large"
    assert (few.model.backbone.width < many.model.backbone.width) != torch.cuda.is_available()
