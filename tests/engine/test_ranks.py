import os
import re
import subprocess
import sys

import miniatures
import pytest
import torch
from helpers import ROOT, as_flags, free_port, run_tool

from mmaad.datasets.benchmarks import BENCHMARKS
from mmaad.datasets.benchmarks.cache import prepare

CONFIG = ROOT / "configs/aadnet/pointnext-l_aadnet_s3dis.py"
POOLED = """
import copy, torch, torch.distributed as dist
from mmengine.structures import BaseDataElement as Data
from mmaad.ops.statistics import pool_batch_norms
from mmaad.registry import MODELS

def step(model, clouds, labels):
    samples = [Data(gt_pts_seg=Data(pts_semantic_mask=mask)) for mask in labels]
    model({"points": clouds}, samples, mode="loss")["decode.loss_sem_seg"].backward()

torch.manual_seed(0)
backbone = dict(type="PointNeXt", width=8, blocks=[1, 2, 2], strides=[1, 4, 4], radius=0.2)
head = dict(type="SegmentationHead", num_classes=3, dropout_ratio=0, loss_decode=dict(type="MDEATLoss"))
clouds = [torch.rand(500, 7), torch.rand(300, 7) + 1]
labels = [torch.randint(3, (500,)).masked_fill(torch.rand(500) < 0.9, 255), torch.full((300,), 255)]
joined = [MODELS.build(dict(type="PointSegmentor", backbone=dict(backbone, position_encoding=delta), decode_head=head))
          for delta in (False, True)]
shared = [pool_batch_norms(copy.deepcopy(model)) for model in joined]
for model in joined:
    step(model, clouds, labels)
dist.init_process_group("gloo")
rank = dist.get_rank()
for ours, whole in zip(shared, joined):
    step(torch.nn.parallel.DistributedDataParallel(ours, broadcast_buffers=False), [clouds[rank]], [labels[rank]])
    torch.testing.assert_close(ours.state_dict(), whole.state_dict(), rtol=1e-4, atol=1e-5)
    pooled, expected = (torch.cat([p.grad.flatten() for p in m.parameters()]) for m in (ours, whole))
    assert (pooled - expected).norm() < 0.005 * expected.norm()  # rounding can tip a ReLU
print("equal")
"""


def on_two_ranks(rank_name, size_name, *arguments):
    shared = {
        **os.environ,
        size_name: "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
        "OMP_NUM_THREADS": "1",
    }
    processes = [
        subprocess.Popen(
            [sys.executable, *map(str, arguments)], env={**shared, rank_name: rank}, stdout=subprocess.PIPE, text=True
        )
        for rank in "01"
    ]
    try:
        outputs = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    return outputs[0]


def script(name, *arguments):
    environment = {**os.environ, "PYTHON": sys.executable, "PORT": str(free_port())}
    result = subprocess.run(
        [ROOT / "tools" / name, *map(str, arguments)], env=environment, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_two_ranks_equal_the_joined_batch_when_one_has_no_labels():
    assert "equal" in on_two_ranks("RANK", "WORLD_SIZE", "-c", POOLED)


def test_two_ranks_train_validate_and_resume_under_each_launcher(tmp_path, capsys):
    prepare(BENCHMARKS["s3dis"], miniatures.write_s3dis(tmp_path / "in", "aadnet"), tmp_path / "cache")
    options = {"data.root": tmp_path / "cache", "data.crop": 500, "data.val_splits": "Area_1,Area_2,Area_5"}
    options.update({"model.backbone.width": 8, "train_cfg.max_epochs": 2, "train_dataloader.dataset.repeats": 2})
    options.update({"train_dataloader.total_batch_size": 4, "train_dataloader.num_workers": 1})
    flags = ["--work-dir", tmp_path / "run", *as_flags(options)]
    script("dist_train.sh", CONFIG, 2, "--amp", *flags)
    (last := tmp_path / "run/epoch_2.pth").rename(tmp_path / "unbroken.pth")
    resumed = on_two_ranks(
        "SLURM_PROCID",
        "SLURM_NTASKS",
        ROOT / "tools/train.py",
        CONFIG,
        "--launcher",
        "slurm",
        "--amp",
        "--resume",
        *flags,
    )
    assert "Resuming from" in resumed
    torch.testing.assert_close(
        *(torch.load(p, weights_only=True)["state_dict"] for p in (last, tmp_path / "unbroken.pth")), rtol=0, atol=0
    )
    run_tool("test", CONFIG, last, *flags)
    tables = [
        capsys.readouterr().out,
        script("dist_test.sh", CONFIG, last, 2, *flags),
        on_two_ranks(
            "OMPI_COMM_WORLD_RANK",
            "OMPI_COMM_WORLD_SIZE",
            ROOT / "tools/test.py",
            CONFIG,
            last,
            "--launcher",
            "mpi",
            *flags,
        ),
    ]
    counts = [re.findall(r"(?m)^[a-z]+ +\S+ +\S+ +([\d,]+)$", table) for table in tables]
    assert counts[0] == counts[1] == counts[2] and sum(int(n.replace(",", "")) for n in counts[0]) == 3 * 1500


def test_a_launcher_that_did_not_start_the_process_is_named(job, tmp_path, capsys):
    with pytest.raises(SystemExit):
        run_tool("train", f"{job.model}.run/config.py", "--work-dir", tmp_path, "--launcher", "slurm")
    assert "start the command with srun" in capsys.readouterr().err


def test_the_slurm_script_hands_srun_a_whole_command(tmp_path):
    (tmp_path / "srun").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "GPUS": "2"}
    command = [ROOT / "tools/slurm_train.sh", "main", "job", "my config.py", "out", "--amp"]
    words = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert "--ntasks=2" in words and words[-6:] == ["my config.py", "--work-dir", "out", "--launcher", "slurm", "--amp"]
