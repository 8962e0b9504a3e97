"""A PointNeXt-L training step at batch 8 x 24,000 on a GPU. Pyramids are built ahead, as loader workers do."""

from pathlib import Path

import torch
from networks import build, stepper
from tasks import print_table
from timing import Input, race

from mmaad.ops.pyramid import build_pyramid


def measure(fused: bool) -> list[str]:
    crop, model = Input(False, 1, Path()).crop(), build("pointnext_l", fused).cuda()
    pyramid = build_pyramid(crop[:, :3], [len(crop)], model.backbone.geometry).pin_memory()
    step = stepper(model, {"points": [crop.cuda()] * 8, "pyramid": [pyramid] * 8})

    def finished_step() -> None:
        step()
        torch.cuda.synchronize()

    torch.cuda.reset_peak_memory_stats()
    return [f"{1000 * race(finished_step)[0]:.1f}", f"{torch.cuda.max_memory_allocated() / 2**20:,.0f}"]


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("this benchmark needs a CUDA GPU")
    print(torch.cuda.get_device_name())
    print_table(["ms a step", "peak MiB"], {"fused": measure(True), "expanded": measure(False)})


if __name__ == "__main__":
    main()
