"""Feature propagation from the coarsest level back to the input points."""

from collections.abc import Iterator, Sequence
from typing import cast

from torch import Tensor, nn
from torch.nn import functional as F

from mmaad.models.encoding import Encoding
from mmaad.models.layers import Unit, units
from mmaad.ops.interpolate import interpolate


class Decoder(nn.Module):
    """At each level, `units([skip ; interpolated])`, interpolating from the three nearest coarse points.

    Interpolation is linear, and its weights add up to 1, so the first unit's map runs on the coarse points, before it.

    Args:
        in_channels: the encoder's widths, fine to coarse.
        widths: each level's units, fine to coarse. The default is PointNeXt's: two of the skip's width.
    """

    def __init__(self, in_channels: Sequence[int], widths: Sequence[Sequence[int]] | None = None) -> None:
        super().__init__()
        widths = widths or [(skip, skip) for skip in in_channels[:-1]]
        outputs = [*(level[-1] for level in widths), in_channels[-1]]
        self.levels = nn.ModuleList(
            units([skip + below, *level])
            for skip, below, level in zip(in_channels[:-1], outputs[1:], widths, strict=True)
        )
        self.out_channels = outputs[0]

    def steps(self, encoding: Encoding) -> Iterator[Tensor]:
        """The features of each decoded level, coarse to fine."""
        x, *skips = encoding.features[::-1]
        blocks = cast(list[list[Unit]], list(self.levels))
        for (first, *rest), skip, level in zip(blocks[::-1], skips, encoding.pyramid.levels[::-1]):
            (weight, bias), width = first.affine(), skip.shape[1]
            spread = interpolate(F.linear(x, weight[:, width:], bias), level.up_index, level.up_weight)
            x = first.finish(spread.addmm_(skip.to(spread.dtype), weight[:, :width].T.to(spread.dtype)))
            for unit in rest:
                x = unit(x)
            yield x

    def forward(self, encoding: Encoding) -> Tensor:
        """Features (N, out_channels) of the input points."""
        return [encoding.features[-1], *self.steps(encoding)][-1]
