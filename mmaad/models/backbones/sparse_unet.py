"""A residual U-Net of sparse convolutions, on spconv."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from mmaad.errors import InputError, missing_extra
from mmaad.models.backbones.base import Backbone
from mmaad.models.layers import normalise
from mmaad.ops.pyramid import Geometry, Pyramid
from mmaad.registry import MODELS


def _spconv() -> Any:
    try:
        import spconv.pytorch
    except ImportError as error:
        raise missing_extra("SparseUNet", "spconv-cu120") from error
    return spconv.pytorch


def _check_device(device: torch.device) -> None:
    if device.type != "cuda":
        raise InputError(
            "SparseUNet needs a CUDA GPU: on a CPU, spconv cannot train, and is silently wrong on several threads"
        )


class _SparseUnit(nn.Module):
    """A convolution without bias, BatchNorm, an optional shortcut, and ReLU."""

    def __init__(self, kind: str, in_channels: int, out_channels: int, size: int, key: str, **options: int) -> None:
        super().__init__()
        self.conv = getattr(_spconv(), kind)(in_channels, out_channels, size, bias=False, indice_key=key, **options)
        self.norm = nn.BatchNorm1d(out_channels)

    def forward(self, x: Any, shortcut: Tensor | int = 0) -> Any:
        x = self.conv(x)
        return x.replace_feature((normalise(self.norm, x.features) + shortcut).relu_())


class _Residual(nn.Module):
    def __init__(self, channels: int, level: int) -> None:
        super().__init__()
        self.first, self.second = (_SparseUnit("SubMConv3d", channels, channels, 3, f"level{level}") for _ in range(2))

    def forward(self, x: Any) -> Any:
        return self.second(self.first(x), x.features)


@MODELS.register_module()
class SparseUNet(Backbone):
    """Neither paper uses it. Voxels take the mean of their points' features, and points their voxel's output.

    The U-Net decodes by itself, so its one level goes to a `SegmentationHead` that has nothing to decode.

    Args:
        in_channels: feature columns after xyz.
        voxel_size: of the finest level, in metres. It doubles at each level.
        channels: each level's width.
        blocks: residual blocks at each level, on the way down and again on the way up.
    """

    def __init__(
        self,
        in_channels: int = 4,
        voxel_size: float = 0.04,
        channels: Sequence[int] = (32, 64, 128, 256, 256),
        blocks: int = 2,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.voxel_size, self.geometry, self.out_channels = voxel_size, Geometry(voxel_size, (), 1, ()), [channels[0]]

        def stage(entry: nn.Module, level: int) -> nn.Sequential:
            return nn.Sequential(entry, *(_Residual(channels[level], level) for _ in range(blocks)))

        self.stem = stage(_SparseUnit("SubMConv3d", in_channels, channels[0], 3, "level0"), 0)
        self.downs, self.ups, self.merges = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for level, (fine, coarse) in enumerate(pairwise(channels)):
            self.downs.append(stage(_SparseUnit("SparseConv3d", fine, coarse, 2, f"down{level}", stride=2), level + 1))
            self.ups.append(_SparseUnit("SparseInverseConv3d", coarse, fine, 2, f"down{level}"))
            self.merges.append(stage(_SparseUnit("SubMConv3d", 2 * fine, fine, 3, f"level{level}"), level))

    def voxelise(self, features: Tensor, xyz: Tensor, sizes: list[int]) -> tuple[Any, Tensor]:
        """spconv's tensor, and each point's voxel (N,). The grid starts at each cloud's lowest corner."""
        cells = [
            nn.functional.pad(((cloud - cloud.amin(0)) / self.voxel_size).int(), (1, 0), value=number)
            for number, cloud in enumerate(xyz.split(sizes))
        ]
        voxels, voxel_of, counts = torch.cat(cells).unique(dim=0, return_inverse=True, return_counts=True)
        means = features.new_zeros(len(voxels), features.shape[1]).index_add(0, voxel_of, features) / counts[:, None]
        coarsest = 2 ** len(self.downs)  # an odd extent would lose its last layer at each stride
        shape = (voxels[:, 1:].amax(0) // coarsest + 1) * coarsest
        return _spconv().SparseConvTensor(means, voxels.contiguous(), shape.tolist(), len(sizes)), voxel_of

    def encode(self, features: Tensor, pyramid: Pyramid) -> list[Tensor]:
        _check_device(features.device)
        x, voxel_of = self.voxelise(features, pyramid.xyz, pyramid.sizes[0])
        x, skips = self.stem(x), []
        for down in self.downs:
            skips.append(x.features)
            x = down(x)
        for up, merge, skip in reversed(list(zip(self.ups, self.merges, skips))):
            x = up(x)
            x = merge(x.replace_feature(torch.cat([skip, x.features], 1)))
        return [x.features.index_select(0, voxel_of)]
