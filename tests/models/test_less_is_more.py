import numpy as np
import pytest
import torch
from helpers import ROOT

from mmaad.datasets.pipeline import Pipeline
from mmaad.engine.configs import read_config
from mmaad.models import SymmetricCrossEntropyLoss
from mmaad.models.losses.chamfer import chamfer_distance
from mmaad.registry import MODELS


def build(name="pointnext_l_label_attention", **options):
    return MODELS.build(read_config(ROOT / f"configs/_base_/models/{name}.py", options).model)


def small(**options):
    return build(**{"model.backbone.backbone.width": 8, **options})


def test_parameter_counts_are_the_papers():
    models = build("pointnext_l", **{"model.backbone.position_encoding": True}), build()
    assert [sum(p.numel() for p in part.parameters()) for part in (*models, models[1].neck)] == [
        7_535_677,
        7_424_573,
        4_886_528,
    ]


@pytest.mark.parametrize(
    ("neck", "marked", "reached"), [(True, True, True), (False, True, False), (True, False, False)]
)
def test_a_loss_reaches_a_far_anchor_only_through_the_neck(neck, marked, reached):
    model = small(**({"model.neck.num_anchors": 1} if neck else {"model.neck": None})).eval()
    points = torch.rand(6000, 8)
    points[:, 6] = 0
    points[3000:, 0] += 100
    points[-1 if marked else 0, 6] = 1
    points.requires_grad_()
    model({"points": [points]})[:3000].square().sum().backward()
    assert points.grad[:3000].any()
    assert bool(points.grad[3000:].any()) == reached


@pytest.mark.parametrize("variant", ["label", "random", "local", "global"])
def test_variants_train_without_anchors_and_keep_clouds_apart(variant, device):
    model = small(**{"model.neck.variant": variant}).to(device)
    clouds = [
        torch.rand(n, 8, device=device) * torch.tensor([1, 1, 1, 1, 1, 1, 0, 1], device=device) for n in (900, 1, 600)
    ]
    model({"points": clouds}).square().sum().backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())
    alone = torch.cat([model.eval()({"points": [cloud]}) for cloud in clouds])
    torch.testing.assert_close(model({"points": clouds}), alone, rtol=1e-4, atol=1e-4)


def test_anchors_survive_blind_sampling_and_move_with_the_cloud():
    points = np.random.default_rng(0).random((30_000, 7), np.float32)
    points[:, 3:6] = points[:, :3]  # each point remembers where it was
    steps = [{"type": "MarkAnchors", "voxel_size": 0.1}, {"type": "LaDS", "voxel_size": 0.1, "point_level": "random"}]
    steps += [{"type": name} for name in ("RandomScale", "CentrePoints", "RandomRotate", "PackPoints")]
    points[7, :6] = 0.5
    moved = Pipeline(steps)({"points": points, "anchors": [7]})["inputs"]["points"]
    (anchor,) = small(**{"model.backbone.marker_index": -1}).encode({"points": [moved]}).anchors[0]
    assert (moved[(moved[:, :3] - anchor).norm(dim=1).argmin(), 3:6] - 0.5).norm() < 0.12


def test_chamfer_equals_the_dense_form(device):
    a, b = torch.rand(300, 3, device=device, requires_grad=True), torch.rand(200, 3, device=device)
    dense = (a[:, None] - b).square().sum(2)
    values = chamfer_distance(a, b), dense.amin(0).mean() + dense.amin(1).mean()
    torch.testing.assert_close(*values)
    torch.testing.assert_close(*(torch.autograd.grad(value, a) for value in values))


def test_the_symmetric_loss():
    loss = SymmetricCrossEntropyLoss(2, 0.5, label_smoothing=0)
    found = loss(torch.tensor([[0.75, 0.25], [0.5, 0.5]]).log(), torch.tensor([0, 255]))
    assert found.item() == pytest.approx(-2 * np.log(0.75) + 0.5 * 4 * 0.25)


@pytest.mark.parametrize(
    "head",
    [
        *({"type": "UpsamplingHead", "ratio": ratio} for ratio in (2, 4, 8)),
        {"type": "UpsamplingHead", "offset": True},
        *({"type": f"{task}Head"} for task in ("Completion", "Colourisation", "PointInfoNCE", "HardestContrastive")),
    ],
    ids=str,
)
def test_each_pretext_task_learns(head):
    backbone = {
        "type": "PointNet2",
        "sa_channels": [[8, 16], [16, 32]],
        "strides": [4, 4],
        "radius": 0.2,
        "neighbours": 8,
    }
    head = {**head, "decoder_channels": [[32], [32]]}
    model = MODELS.build({"type": "InductiveBiasLearner", "backbone": backbone, "head": head})
    xyz = torch.rand(300, 3)
    inputs = {"points": [torch.cat([xyz, xyz[:, 2:].expand(-1, 4)], 1), torch.rand(1, 7)]}
    optimiser, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for _ in range(60):
        losses.append(model(inputs, mode="loss")["loss_pretext"])
        optimiser.zero_grad()
        losses[-1].backward()
        optimiser.step()
    assert sum(losses[-8:]) < 0.95 * sum(losses[:8])
    assert model.eval()(inputs).shape == (301, 32)
