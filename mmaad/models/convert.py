"""Rename the weights of official PointNeXt checkpoints to mmaad's."""

import re
from collections.abc import Mapping

from torch import Tensor

from mmaad.errors import InputError

# Each official prefix, and ours. In an official unit, child 0 is the convolution and 1 the BatchNorm.
_UNITS = {
    r"encoder\.encoder\.(?P<stage>\d+)\.0\.convs\.(\d+)": "backbone.stages.{stage}.0.aggregate.units.{1}",
    r"encoder\.encoder\.(?P<stage>\d+)\.(\d+)\.convs\.convs\.0": "backbone.stages.{stage}.{1}.aggregate.units.0",
    r"encoder\.encoder\.(?P<stage>\d+)\.(\d+)\.pwconv\.(\d+)": "backbone.stages.{stage}.{1}.pointwise.{2}",
    r"decoder\.decoder\.(\d+)\.0\.convs\.(\d+)": "decode_head.decoder.levels.{0}.{1}",
    r"head\.head\.0": "decode_head.unit",
}
_PREFIXES = {
    r"encoder\.encoder\.0\.0\.convs\.0\.0": "backbone.stem",
    r"encoder\.encoder\.(?P<stage>\d+)\.0\.skipconv\.0": "backbone.stages.{stage}.0.shortcut",
    r"head\.head\.2\.0": "decode_head.classifier",
    **{rf"{theirs}\.0": f"{ours}.linear" for theirs, ours in _UNITS.items()},
    **{rf"{theirs}\.1": f"{ours}.norm" for theirs, ours in _UNITS.items()},
}


def _rename(key: str) -> str:
    prefix, _, name = key.removeprefix("module.").rpartition(".")
    for theirs, ours in _PREFIXES.items():
        if match := re.fullmatch(theirs, prefix):
            stage = int(match.groupdict().get("stage", 1)) - 1  # their stage 0 is the stem
            return f"{ours.format(*match.groups(), stage=stage)}.{name}"
    raise InputError(f"{key!r} is not a weight of PointNeXt for segmentation")


def from_openpoints(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The state dict of a `PointSegmentor`, from that of openpoints' PointNeXt S, B, L or XL."""
    return {_rename(key): value.flatten(1) if value.dim() > 2 else value for key, value in state.items()}
