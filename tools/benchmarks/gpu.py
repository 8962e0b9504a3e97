"""A PointNeXt-L training step at batch 8 x 24,000 on a GPU. Pyramids are built ahead, as loader workers do."""

from pathlib import Path

import torch
from networks import build, stepper
from tasks import print_table
from timing import Input, race

from mmaad.ops.pyramid import build_pyramid


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("this benchmark needs a CUDA GPU")
    crop, rows = Input(False, 1, Path()).crop(), {}
    for name, fused in (("fused", True), ("expanded", False)):
        model = build("pointnext_l", fused).cuda()
        pyramid = build_pyramid(crop[:, :3], [len(crop)], model.get_submodule("backbone").geometry).pin_memory()  # type: ignore[arg-type]
        step = stepper(model, {"points": [crop.cuda()] * 8, "pyramid": [pyramid] * 8})
        torch.cuda.reset_peak_memory_stats()
        (seconds,) = race(lambda: (step(), torch.cuda.synchronize()))  # type: ignore[func-returns-value]  # noqa: B023
        rows[name] = [f"{1000 * seconds:.1f}", f"{torch.cuda.max_memory_allocated() / 2**20:,.0f}"]
        del model, step
    print(torch.cuda.get_device_name())
    print_table(["ms a step", "peak MiB"], rows)


if __name__ == "__main__":
    main()
