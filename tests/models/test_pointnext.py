import importlib
import os
import runpy

import numpy as np
import pytest
import torch
from helpers import ROOT, run

from mmaad.engine.configs import read_config
from mmaad.ops.search import TorchSearch
from mmaad.registry import MODELS

SCANNET = {"model.backbone.in_channels": 7, "model.decode_head.num_classes": 20, "model.decode_head.global_max": True}


def build(variant, options=None):
    return MODELS.build(read_config(ROOT / f"configs/_base_/models/pointnext_{variant}.py", options).model)


@pytest.mark.parametrize(
    ("variant", "s3dis", "scannet"),
    [("s", 792_237, 709_300), ("b", 3_827_853, 3_831_956), ("l", 7_125_069, 7_129_172), ("xl", 41_576_461, 41_590_804)],
)
def test_parameter_counts_are_the_official_ones(variant, s3dis, scannet):
    small = {"model.backbone.sa_layers": 3, "model.backbone.sa_residual": False} if variant == "s" else {}
    models = build(variant), build(variant, {**SCANNET, **small})
    assert [sum(p.numel() for p in model.parameters()) for model in models] == [s3dis, scannet]


@pytest.mark.parametrize("variant", ["s", "b"])
def test_a_packed_batch_gives_each_cloud_its_own_logits(variant, device):
    model = build(variant, {"model.decode_head.global_max": True}).to(device).eval()
    clouds = [torch.rand(n, 7, device=device) for n in (400, 1, 31, 2)]
    alone = torch.cat([model({"points": [cloud]}, None, mode="tensor") for cloud in clouds])
    torch.testing.assert_close(model({"points": clouds}, None, mode="tensor"), alone, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("points", [1, 2, 31])
def test_tiny_clouds_train(points):
    model = build("b")
    model({"points": [torch.rand(points, 7)]}).sum().backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.skipif("MMAAD_PEER" not in os.environ, reason="MMAAD_PEER does not name the openpoints wrapper")
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("training", [False, True])
def test_converted_weights_give_the_logits_of_openpoints(tmp_path, training):
    peer = runpy.run_path(os.environ["MMAAD_PEER"])
    theirs = peer["PointNeXtL"]()
    importlib.import_module("openpoints.models.layers.group").ball_query = lambda radius, k, support, query: (
        TorchSearch(support[0]).ball(query[0], radius, k)[None].long()
    )
    for stage in theirs.encoder.encoder[1:]:
        stage[0].sample_fn = lambda xyz, count: TorchSearch(xyz[0]).farthest(count)[None]
    points = torch.cat([torch.from_numpy(peer["room"](6000)), torch.randn(6000, 4)], 1)
    theirs.head[3].p = 0
    with torch.no_grad():
        # Undamped, a random network amplifies rounding until openpoints differs from its own float64 logits by 0.006.
        for name, module in theirs.named_modules():
            if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
                module.weight.mul_(torch.randn_like(module.weight).sign() * (0.1 if "pwconv.1" in name else 0.7))
                module.bias.normal_(0.4, 0.2)
                module.momentum = 1.0
        theirs(points[None])  # sets running statistics that suit the weights
    head = {"head.0.": "head.head.0.0.", "head.1.": "head.head.0.1.", "head.4.": "head.head.2.0."}
    state = {head.get(key[:7], key[:7]) + key[7:]: value for key, value in theirs.state_dict().items()}
    torch.save({"model": state, "best_val": np.float32(69.3), "epoch": 7}, tmp_path / "official.pth")
    assert run(ROOT / "tools/convert_openpoints.py", tmp_path / "official.pth", tmp_path / "ours.pth").returncode == 0
    ours = build("l", {"model.decode_head.dropout_ratio": 0})
    ours.load_state_dict(torch.load(tmp_path / "ours.pth", weights_only=True)["state_dict"])
    with torch.no_grad():
        expected = theirs.train(training)(points[None])[0].T
        assert expected.std(0).min() > 0.05
        torch.testing.assert_close(ours.train(training)({"points": [points]}), expected, rtol=0, atol=1e-4)
