"""Time a PointNeXt-L training step on the CPU: sampling, search, forward and backward, in float32."""

import argparse
import runpy
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from mmaad.datasets.rooms import generate_room
from mmaad.datasets.transforms import LaDS
from mmaad.engine.configs import read_config, shipped_configs
from mmaad.registry import MODELS


def room_crop(points: int) -> Tensor:
    """A shuffled crop (points, 3 + 4) of a generated room at 4 cm voxels."""
    scan = generate_room(seed=0, points=300_000)[0]
    cloud = np.column_stack([scan.local(), scan.channels["rgb"] / 255, scan.xyz[:, 2]]).astype(np.float32)
    return torch.from_numpy(LaDS(0.04, points)({"points": cloud, "rng": np.random.default_rng(0)})["points"])


def saved_mebibytes(model: nn.Module, forward: Callable[[], Tensor]) -> float:
    """The distinct memory that autograd keeps for the backward pass, less the parameters."""
    kept = {}

    def note(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        forward()
    parameters = {parameter.untyped_storage().data_ptr() for parameter in model.parameters()}
    return sum(size for address, size in kept.items() if address not in parameters) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a Python file whose PointNeXtL() maps (B, N, 7) points to logits")
    parser.add_argument("--points", type=int, default=24_000)
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args()
    crop, path = room_crop(args.points), shipped_configs() / "_base_/models/pointnext_l.py"
    runs: dict[str, tuple[nn.Module, object]] = {
        name: (MODELS.build(read_config(path, {"model.backbone.fused": fused}).model), {"points": [crop]})
        for name, fused in (("mmaad", True), ("mmaad, fused=False", False))
    }
    if args.peer:
        runs["peer"] = runpy.run_path(args.peer)["PointNeXtL"](), crop[None]
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(args.repeats + 1):  # in turns, so that all meet the same machine; the first is a warm-up
        for name, (model, inputs) in runs.items():
            start = time.perf_counter()
            model.zero_grad()
            model(inputs).square().mean().backward()
            times[name].append(time.perf_counter() - start)
    seconds = {name: float(np.median(values[1:])) for name, values in times.items()}
    memory = {name: saved_mebibytes(model, lambda: model(x)) for name, (model, x) in runs.items()}  # noqa: B023
    print(f"{len(crop):,} points, {torch.get_num_threads()} threads\n")
    print(
        "| model | seconds a step | times mmaad's | MiB for the backward pass | times mmaad's |\n" + "| --- " * 5 + "|"
    )
    for name in runs:
        slower, larger = seconds[name] / seconds["mmaad"], memory[name] / memory["mmaad"]
        print(f"| {name} | {seconds[name]:.3f} | {slower:.1f} | {memory[name]:.0f} | {larger:.1f} |")


if __name__ == "__main__":
    main()
