"""The generative pretext tasks of Less Is More's Table 3. Each hides part of a cloud and learns to restore it."""

from collections.abc import Callable, Sequence

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F

from mmaad.models.encoding import Encoding
from mmaad.models.heads.decoder import Decoder
from mmaad.models.layers import Dropout, Unit
from mmaad.models.losses.chamfer import chamfer_distance
from mmaad.registry import MODELS

Describe = Callable[[Sequence[Tensor]], list[Tensor]]  # clouds (N, 3 + C) to their features (N, D)


class PretextHead(BaseModule):
    """The decoder, and one unit whose output (N, D) is the feature that is clustered.

    Args:
        in_channels: the encoder's widths, fine to coarse.
        decoder_channels: see `Decoder`. The default is PointNet++'s.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        decoder_channels: Sequence[Sequence[int]] = ((128, 128, 128), (256, 128), (256, 256), (256, 256)),
    ) -> None:
        super().__init__()
        self.decoder = Decoder(in_channels, decoder_channels)
        self.width = self.decoder.out_channels
        self.unit = Unit(self.width, self.width)

    def forward(self, encoding: Encoding) -> Tensor:
        return self.unit(self.decoder(encoding))

    def loss(self, clouds: Sequence[Tensor], describe: Describe) -> Tensor:
        """The task's loss on whole clouds. `describe` runs the network on whatever the task shows it."""
        raise NotImplementedError


@MODELS.register_module()
class UpsamplingHead(PretextHead):
    """Eq. 3: from a random 1/`ratio` of the points, each point's own channels are split among `ratio` children.

    The target is the cloud, centred and scaled into the unit ball. The authors scale the network's input too;
    here it stays in metres, so that a crop and a whole scene look alike to the network.

    Args:
        ratio: 2, 4 or 8. It must divide the feature's width.
        offset: predict each child relative to its parent, not in absolute coordinates as the paper does.
    """

    def __init__(self, ratio: int = 2, offset: bool = False, dropout_ratio: float = 0.5, **kwargs: Sequence) -> None:
        super().__init__(**kwargs)
        if ratio < 2 or self.width % ratio:
            raise ValueError(f"ratio must be at least 2 and divide the feature's {self.width} channels")
        self.ratio, self.offset = ratio, offset
        self.place = nn.Sequential(Dropout(dropout_ratio), nn.Linear(self.width // ratio, 3))

    def shown(self, xyz: Tensor, count: int) -> Tensor:
        """The rows that the network sees."""
        return torch.randperm(len(xyz), device=xyz.device)[:count]

    def loss(self, clouds: Sequence[Tensor], describe: Describe) -> Tensor:
        rows = [self.shown(cloud[:, :3], max(1, len(cloud) // self.ratio)) for cloud in clouds]
        losses = []
        for cloud, kept, features in zip(clouds, rows, describe([c[r] for c, r in zip(clouds, rows)])):
            centred = cloud[:, :3] - cloud[:, :3].mean(0)
            target = centred / centred.norm(dim=1).max().clamp_min(1e-6)
            children = self.place(features.unflatten(1, (-1, self.ratio)).transpose(1, 2))
            children = children + target[kept, None] if self.offset else children
            losses.append(chamfer_distance(children.flatten(0, 1), target))
        return torch.stack(losses).mean()


@MODELS.register_module()
class CompletionHead(UpsamplingHead):
    """As upsampling, but what is hidden is one hole about a random point. The paper gives no details."""

    def shown(self, xyz: Tensor, count: int) -> Tensor:
        centre = xyz[int(torch.randint(len(xyz), ()))]
        return (xyz - centre).square().sum(1).topk(count).indices.sort().values


@MODELS.register_module()
class ColourisationHead(PretextHead):
    """Zero the `columns` of the points, and regress them with a squared error. The paper gives no details.

    Args:
        columns: by default, colour. Scans without colour can use another sensor channel.
    """

    def __init__(self, columns: Sequence[int] = (3, 4, 5), **kwargs: Sequence) -> None:
        super().__init__(**kwargs)
        self.columns = list(columns)
        self.paint = nn.Linear(self.width, len(columns))

    def loss(self, clouds: Sequence[Tensor], describe: Describe) -> Tensor:
        hidden = torch.tensor(self.columns, device=clouds[0].device)
        features = torch.cat(describe([cloud.index_fill(1, hidden, 0) for cloud in clouds]))
        return F.mse_loss(self.paint(features).float(), torch.cat(list(clouds))[:, hidden])
