"""The speed benchmark's rows for networks. Sampling and search are included on both sides."""

import runpy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from timing import Input, race, versus
from torch import Tensor, nn

import mmaad
from mmaad.engine.configs import read_config
from mmaad.registry import MODELS

POINTNET2 = {
    "model.backbone": {"_delete_": True, "type": "PointNet2"},
    "model.decode_head.decoder_channels": [[128, 128, 128], [256, 128], [256, 256], [256, 256]],
}
MARKER = "pointnext_l_label_attention"


def build(name: str, fused: bool = True) -> Any:
    config = read_config(mmaad.config_path(f"_base_/models/{'pointnext_l' if name == 'pointnet2' else name}.py"))
    config.merge_from_dict(
        POINTNET2 if name == "pointnet2" else {"model.backbone.in_channels": 4} if name == "randlanet" else {}
    )
    config.model.backbone.get("backbone", config.model.backbone)["fused"] = fused
    return MODELS.build(config.model)


@cache
def _peer(folder: Path) -> nn.Module:
    return runpy.run_path(str(folder / "openpoints_cpu.py"))["PointNeXtL"]()


def saved_mebibytes(model: nn.Module, inputs: Any) -> float:
    """The distinct memory that autograd keeps for the backward pass, less the parameters."""
    kept = {}

    def note(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model(inputs)
    parameters = {parameter.untyped_storage().data_ptr() for parameter in model.parameters()}
    return sum(size for address, size in kept.items() if address not in parameters) / 2**20


def stepper(model: nn.Module, inputs: Any, bfloat16: bool = False) -> Callable[[], None]:
    def step() -> None:
        model.train().zero_grad()
        with torch.autocast("cpu", torch.bfloat16, bfloat16):
            logits = model(inputs)
        logits.float().square().mean().backward()

    return step


def _compare(ours: nn.Module, inputs: Any, theirs: nn.Module, their_inputs: Any, bfloat16: bool = False) -> str:
    seconds = race(stepper(ours, inputs, bfloat16), stepper(theirs, their_inputs))
    memory = (
        "" if bfloat16 else f", memory 1/{saved_mebibytes(theirs, their_inputs) / saved_mebibytes(ours, inputs):.1f}"
    )
    return versus(*seconds) + memory


def against_peer(given: Input, peers: Path, bfloat16: bool = False) -> str:
    crop = given.crop()
    return _compare(build("pointnext_l"), {"points": [crop]}, _peer(peers), crop[None], bfloat16)


@torch.no_grad()
def inference(given: Input, peers: Path) -> str:
    crop, ours, theirs = given.crop(), build("pointnext_l").eval(), _peer(peers).eval()
    return versus(*race(lambda: ours({"points": [crop]}), lambda: theirs(crop[None])))


def against_expanded(given: Input, name: str) -> str:
    crop = given.crop()
    if name == MARKER:
        if given.scale > 4:
            return "not run"  # the expanded form would not fit in memory
        marker = torch.zeros(len(crop), 1)
        marker[:16, 0] = torch.arange(1, 17)
        crop = torch.cat([crop[:, :6], marker, crop[:, 6:]], 1)
    return _compare(build(name), {"points": [crop]}, build(name, fused=False), {"points": [crop]})
