"""Mixed precision on a CPU, which MMEngine's `AmpOptimWrapper` refuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.optim import OptimWrapper
from torch import nn

from mmaad.registry import OPTIM_WRAPPERS


def has_fast_bfloat16() -> bool:
    """Whether the CPU has instructions for it. Old versions of torch cannot tell."""
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """Runs the forward pass under bfloat16 autocast, which needs no loss scaling. On a GPU it does nothing.

    Args:
        bfloat16: the default is to use it if the CPU has it.
    """

    def __init__(self, bfloat16: bool | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bfloat16 = get_device() == "cpu" and (has_fast_bfloat16() if bfloat16 is None else bfloat16)

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast("cpu", torch.bfloat16, self.bfloat16):
            yield
