import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import write_las, yard

import mmaad
from mmaad.ops import edge_max, search


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["MMAAD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.fixture(params=["kernels", "torch", "cuda", *(["triton"] if "TRITON_INTERPRET" in os.environ else [])])
def device(request, monkeypatch):
    """Each back end. The torch path runs on the CPU too, with chunks small enough to need several."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    if request.param == "triton":
        monkeypatch.setattr(edge_max, "_suits_triton", lambda tensor: tensor.dtype == torch.float32)
    if request.param in ("torch", "triton"):
        monkeypatch.setattr(search, "uses_kernels", lambda tensor: False)
        monkeypatch.setattr(search, "CHUNK", 5000)
    return "cuda" if request.param == "cuda" else "cpu"


@pytest.fixture
def real_data():
    if "MMAAD_DATA" not in os.environ:
        pytest.skip("MMAAD_DATA does not name the folder of real scans")
    return Path(os.environ["MMAAD_DATA"])


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """Two yards, 60 clicks and a model trained on them. Tests must not change these files."""
    folder = tmp_path_factory.mktemp("job")
    for seed, name in enumerate(["a.laz", "b.las"]):
        xyz, codes = yard(seed)
        write_las(folder / "scans" / name, xyz, codes, intensity=np.random.default_rng(seed).integers(1, 900, len(xyz)))
    job = SimpleNamespace(scans=folder / "scans", clicks=folder / "clicks.csv", model=folder / "model.pth")
    mmaad.simulate(job.scans, job.clicks, clicks=60)
    mmaad.train(
        job.scans,
        job.clicks,
        job.model,
        cfg_options={"train_cfg.max_epochs": 2, "train_dataloader.dataset.samples": 160},
    )
    return job
