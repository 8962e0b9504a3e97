from dataclasses import asdict

import numpy as np
import pytest
import torch
from helpers import ROOT
from mmengine.dataset import pseudo_collate
from torch.nn import functional as F

import mmaad
from mmaad.datasets.transforms import PackPoints
from mmaad.engine.configs import read_config
from mmaad.models import DecodedBackbone, MDEATLoss, SparseUNet
from mmaad.models.backbones import sparse_unet
from mmaad.models.layers import Dropout
from mmaad.registry import MODELS


def test_the_official_randlanet_has_its_parameters_and_keeps_clouds_apart():
    model = MODELS.build(read_config(ROOT / "configs/_base_/models/randlanet.py").model).eval()
    assert sum(parameter.numel() for parameter in model.parameters()) == 4_984_221
    clouds = [torch.rand(700, 6), torch.rand(5, 6)]
    torch.testing.assert_close(
        model({"points": clouds}), torch.cat([model({"points": [c]}) for c in clouds]), rtol=1e-3, atol=1e-3
    )


def test_the_decoded_backbone_indexes_its_input():
    points = torch.rand(2, 512, 4)
    out = DecodedBackbone({"type": "PointNeXt", "in_channels": 1, "width": 8})(points)
    assert [tuple(x.shape) for x in out["fp_features"]] == [(2, 128, 2), (2, 256, 8), (2, 256, 32)]
    for xyz, rows in zip(out["sa_xyz"] + out["fp_xyz"], out["sa_indices"] + out["fp_indices"]):
        assert torch.equal(xyz, points[..., :3].gather(1, rows[..., None].expand(-1, -1, 3)))


@pytest.mark.parametrize("variant", ["ADE", "MDE-ST"])
def test_table_4s_variants(variant):
    logits, labels = torch.randn(9, 4, requires_grad=True), torch.randint(4, (9,))
    loss, entropy = (
        F.cross_entropy(logits, labels, reduction="none"),
        torch.distributions.Categorical(logits=logits).entropy(),
    )
    both = (
        MDEATLoss(0.1, 0, variant)(logits, labels),
        (loss + entropy if variant == "ADE" else entropy * (loss + 0.1)).mean(),
    )
    torch.testing.assert_close(*((value, *torch.autograd.grad(value, logits)) for value in both))


def dense_twin(net, x, occupied):
    """The same U-Net by dense convolutions on (1, C, X, Y, Z), masked to the occupied voxels."""

    def unit(layer, x, mask, shortcut=0):
        weight = layer.conv.weight.permute(0, 4, 1, 2, 3)
        if layer.conv.inverse:
            x = F.conv_transpose3d(x, weight.transpose(0, 1), stride=2)
        else:
            x = F.conv3d(x, weight, padding=1) if layer.conv.subm else F.conv3d(x, weight, stride=2)
        norm = layer.norm
        return (F.batch_norm(x, norm.running_mean, norm.running_var, norm.weight, norm.bias) + shortcut).relu() * mask

    def stage(layers, x, mask):
        x = unit(layers[0], x, mask)
        for block in layers[1:]:
            x = unit(block.second, unit(block.first, x, mask), mask, x)
        return x

    x, skips = stage(net.stem, x, occupied), []
    for down in net.downs:
        skips.append((x, occupied))
        x = stage(down, x, occupied := F.max_pool3d(occupied, 2))
    for up, merge, (skip, mask) in reversed(list(zip(net.ups, net.merges, skips))):
        x = stage(merge, torch.cat([skip, unit(up, x, mask)], 1), mask)
    return x


def test_the_sparse_unet_refuses_a_cpu_and_equals_dense_convolutions_on_one_thread(monkeypatch, request):
    spconv = pytest.importorskip("spconv.pytorch")
    net = SparseUNet(2, voxel_size=1, channels=(4, 6, 8), blocks=1).eval()
    cells = torch.cat([torch.zeros(1, 3), torch.randint(11, (300, 3))]).long().unique(dim=0)
    points = torch.cat([cells, torch.randn(len(cells), 2)], 1)
    with pytest.raises(mmaad.InputError, match="needs a CUDA GPU"):
        net(points, [len(points)])
    monkeypatch.setattr(sparse_unet, "_check_device", lambda device: None)
    monkeypatch.setattr(spconv.ops, "get_current_stream", lambda: 0)
    request.addfinalizer(lambda threads=torch.get_num_threads(): torch.set_num_threads(threads))  # noqa: B008
    torch.set_num_threads(1)
    grid, (x, y, z) = torch.zeros(3, 12, 12, 12), cells.T
    grid[:, x, y, z] = F.pad(points[:, 3:], (0, 1), value=1).T
    both = net(points, [len(points)]).features[0], dense_twin(net, grid[None, :2], grid[None, 2:])[0][:, x, y, z].T
    torch.testing.assert_close(
        *((out, torch.autograd.grad(out.square().sum(), list(net.parameters()))) for out in both), rtol=1e-3, atol=1e-4
    )


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    "backbone",
    [
        {
            "type": "PointNeXt",
            "width": 8,
            "blocks": [1, 1, 1],
            "strides": [1, 4, 4],
            "sa_layers": 2,
            "sa_residual": True,
        },
        {"type": "PointNeXt", "width": 8, "blocks": [1, 2, 2], "strides": [1, 4, 4], "position_encoding": True},
        {"type": "PointNet2", "sa_channels": [[8, 8, 16], [16, 5, 32]], "strides": [4, 4]},
        {"type": "RandLANet", "in_channels": 4, "channels": [16, 8, 32], "strides": [4, 4, 2]},
    ],
    ids=["S", "delta", "PointNet2", "RandLANet"],
)
def test_each_fused_backbone_equals_its_expanded_form(backbone, training, device):
    fused, expanded = (MODELS.build({**backbone, "fused": flag}).train(training).to(device) for flag in (True, False))
    for norm in (module for module in fused.modules() if isinstance(module, torch.nn.BatchNorm1d)):
        torch.nn.init.normal_(norm.weight)
        torch.nn.init.normal_(norm.bias)
    expanded.load_state_dict(fused.state_dict())
    points, results = torch.rand(700, 7, device=device) * 0.5, []
    for net in (fused, expanded):
        out = net(points, [500, 200]).features[-1]
        (out * torch.linspace(-1, 1, out.numel(), device=device).view_as(out).sin()).sum().backward()
        results.append((out, torch.cat([parameter.grad.flatten() for parameter in net.parameters()])))
    torch.testing.assert_close(results[0][0], results[1][0], rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(fused.state_dict(), expanded.state_dict(), rtol=1e-4, atol=1e-4)
    assert (results[0][1] - results[1][1]).norm() < 0.005 * results[1][1].norm()  # rounding can tip a maximum


@pytest.mark.parametrize("name", ["pointnext_l", "pointnext_s", "randlanet_4"])
def test_a_step_never_needs_a_value_on_the_host(name):
    """Meta tensors have no values, so whatever would wait for a GPU fails on them."""
    config = read_config(
        ROOT / f"configs/_base_/models/{name}.py", {"model.decode_head.loss_decode": {"type": "MDEATLoss"}}
    )
    model = MODELS.build(config.model)
    pack = PackPoints(asdict(model.backbone.geometry))
    samples = [pack({"points": torch.rand(900, 7), "pts_semantic_mask": np.full(900, 255)}) for _ in range(2)]
    batch = model.to("meta").data_preprocessor(pseudo_collate(samples))
    model(**batch, mode="loss")["decode.loss_sem_seg"].backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters())


def test_dropout_drops_its_share_and_keeps_the_mean():
    out = Dropout(0.3)(torch.ones(333, 101))
    assert (out == 0).float().mean() == pytest.approx(0.3, abs=0.01) and out.mean() == pytest.approx(1, abs=0.02)
