"""These need MMDetection3D: `make test-mmdet3d`."""

import json
import re
import sys

import miniatures
import numpy as np
import pytest
import torch
from helpers import ROOT, as_flags, run
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import DATASETS, MODELS, DefaultScope

import mmaad
from mmaad.engine.configs import read_config
from mmaad.ops.search import search_in

pytest.importorskip("mmdet3d")
WEAK = ROOT / "projects/WeakSeg/configs"


@pytest.fixture
def s3dis(tmp_path, monkeypatch):
    miniatures.write_s3dis(tmp_path / "data/s3dis", "mmdet3d", points=4000)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def their_scope():
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        yield


@pytest.fixture
def cpu_operators(monkeypatch):
    """mmaad's search in place of the CUDA operators of mmcv that PointNet++ and VoteNet call."""

    def group(features, index):
        flat = index.long().flatten(1)[:, None].expand(-1, features.shape[1], -1)
        return features.gather(2, flat).view(*features.shape[:2], *index.shape[1:])

    def farthest(xyz, count):
        return torch.stack([search_in(cloud).farthest(count) for cloud in xyz]).int()

    def ball(_, radius, k, support, query):
        return torch.stack([search_in(s).ball(q, radius, k) for s, q in zip(support, query)])

    def three_nearest(query, support):
        return map(torch.stack, zip(*(search_in(s).nearest(q, 3) for s, q in zip(support, query))))

    import mmdet3d.models  # noqa: F401

    for module, name, twin in (
        ("mmcv.ops.points_sampler", "furthest_point_sample", farthest),
        ("mmcv.ops.group_points", "ball_query", ball),
        ("mmcv.ops.group_points", "grouping_operation", group),
        ("mmdet3d.models.dense_heads.vote_head", "furthest_point_sample", farthest),
        ("mmdet3d.models.layers.pointnet_modules.point_sa_module", "gather_points", group),
        ("mmdet3d.models.layers.pointnet_modules.point_fp_module", "three_nn", three_nearest),
        (
            "mmdet3d.models.layers.pointnet_modules.point_fp_module",
            "three_interpolate",
            lambda f, i, w: (group(f, i) * w[:, None]).sum(3),
        ),
    ):
        monkeypatch.setattr(sys.modules[module], name, twin)


def test_the_cpu_project_trains_until_the_loss_falls_and_validates(s3dis, tmp_path):
    options = {
        "train_cfg.max_epochs": 4,
        "train_cfg.val_interval": 4,
        "train_dataloader.batch_size": 2,
        "train_dataloader.num_workers": 1,
        "train_dataloader.dataset.pipeline.3.rate": 0.02,
        "train_dataloader.dataset.pipeline.5.num_points": 2048,
        "optim_wrapper.optimizer.lr": 0.005,
        "default_hooks.logger.interval": 10,
        "default_hooks.checkpoint.interval": 4,
        "model.test_cfg.block_size": 4.0,
        "model.test_cfg.sample_rate": 1.0,
        "model.test_cfg.num_points": 2048,
    }
    config, flags = WEAK / "pointnext_weak_s3dis-seg.py", ["--work-dir", "run", *as_flags(options)]
    result = run(ROOT / "tools/train.py", config, *flags)
    assert result.returncode == 0, result.stderr
    *steps, scores = map(json.loads, next(tmp_path.rglob("scalars.json")).read_text().splitlines())
    assert steps[-1]["loss"] < 0.8 * steps[0]["loss"] and scores["acc"] > 0.4
    tested = run(ROOT / "tools/test.py", config, "run/epoch_4.pth", "--tta", *flags)
    assert tested.returncode == 0, tested.stderr
    assert float(re.search(r" acc: ([\d.]+)", tested.stdout)[1]) > 0.4


def test_their_pointnet2_takes_a_weakly_supervised_step(s3dis, their_scope, cpu_operators):
    config = read_config(WEAK / "pointnet2_weak_s3dis-seg.py")
    dataset, model = DATASETS.build(config.train_dataloader.dataset), MODELS.build(config.model)
    batch = model.data_preprocessor(pseudo_collate([dataset[0], dataset[5]]), True)
    assert all(0 < (sample.gt_pts_seg.pts_semantic_mask != 13).sum() < 10 for sample in batch["data_samples"])
    model(**batch, mode="loss")["decode.loss_sem_seg"].backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert model.neck.blocks[0].aggregate.value.linear.weight.grad.any()


def test_votenet_runs_on_pointnext(their_scope, cpu_operators):
    model = MODELS.build(read_config(ROOT / "projects/PointNeXtVoteNet/configs/votenet_pointnext_scannet-3d.py").model)
    out = model.bbox_head(model.extract_feat({"points": [3 * torch.rand(40_000, 4) for _ in range(2)]}))
    assert out["seed_points"].shape == (2, 1000, 3) and out["obj_scores"].shape == (2, 256, 2)
    out["obj_scores"].square().sum().backward()
    assert model.backbone.backbone.stem.weight.grad.any()


def test_transforms_work_inside_mmcvs_wrappers(their_scope):
    from mmdet3d.structures import DepthPoints

    lads = {"type": "mmaad.LaDS", "voxel_size": 0.1, "num_points": 100, "ignore_index": 13}
    pipeline = Compose(
        [
            {"type": "RandomChoice", "transforms": [[lads], [lads, {"type": "mmaad.RandomJitter"}]]},
            {"type": "RandomApply", "prob": 1, "transforms": [{"type": "mmaad.DropColour", "prob": 1}]},
            {
                "type": "KeyMapper",
                "mapping": {"points": "points"},
                "auto_remap": True,
                "transforms": [{"type": "mmaad.AppendHeight"}],
            },
            {
                "type": "TransformBroadcaster",
                "mapping": {"points": ["points", "other"]},
                "auto_remap": True,
                "transforms": [{"type": "mmaad.CentrePoints"}],
            },
        ]
    )
    rows = miniatures.room(0)
    points = DepthPoints(rows[:, :6], 6, {"color": [3, 4, 5]})
    out = pipeline({"points": points, "other": points.clone(), "pts_semantic_mask": rows[:, 6].astype(int)})
    assert isinstance(out["points"], DepthPoints) and out["points"].shape == (100, 7) and not out["points"].color.any()
    assert len(out["pts_semantic_mask"]) == 100 and np.allclose(out["other"].coord[:, :2].mean(0), 0, atol=1e-4)


def test_mmaads_own_job_runs_on_the_oldest_torch(job):
    mmaad.predict(job.model, job.scans, job.model.with_name("old"))
    assert mmaad.evaluate(job.model.with_name("old"), job.scans).miou > 90
