"""The contrastive pretext tasks of Less Is More's Table 3. A point should look the same in two views of a cloud."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from mmaad.models.heads.pretext import Describe, PretextHead
from mmaad.registry import MODELS


def _view(cloud: Tensor) -> tuple[Tensor, Tensor]:
    """The cloud shuffled, turned about z and scaled; and where each of its points went."""
    order = torch.randperm(len(cloud), device=cloud.device)
    view = cloud[order]
    turn = torch.polar(0.8 + 0.4 * torch.rand(()), 2 * torch.pi * torch.rand(()))
    view[:, :2] = torch.view_as_real(torch.complex(view[:, 0], view[:, 1]) * turn)
    view[:, 2] *= turn.abs()
    return view, order.argsort()


class _ContrastiveHead(PretextHead):
    def __init__(self, num_pairs: int = 1024, **kwargs: Sequence) -> None:
        super().__init__(**kwargs)
        self.num_pairs = num_pairs

    def contrast(self, similarity: Tensor, xyz: Tensor) -> Tensor:
        """The loss from cosines (P, P) between the views, whose diagonal is the matching points at `xyz` (P, 3)."""
        raise NotImplementedError

    def loss(self, clouds: Sequence[Tensor], describe: Describe) -> Tensor:
        views, places = zip(*(_view(cloud) for cloud in clouds for _ in range(2)))
        features, losses = describe(views), []
        for n, cloud in enumerate(clouds):
            rows = torch.randperm(len(cloud), device=cloud.device)[: self.num_pairs]
            a, b = (F.normalize(features[v].index_select(0, places[v][rows]).float()) for v in (2 * n, 2 * n + 1))
            losses.append(self.contrast(a @ b.T, cloud[rows, :3]))
        return torch.stack(losses).mean()


@MODELS.register_module()
class PointInfoNCEHead(_ContrastiveHead):
    """Each of `num_pairs` points must pick out its own twin among the others' (Xie et al., 2020)."""

    def __init__(self, temperature: float = 0.07, num_pairs: int = 1024, **kwargs: Sequence) -> None:
        super().__init__(num_pairs, **kwargs)
        self.temperature = temperature

    def contrast(self, similarity: Tensor, xyz: Tensor) -> Tensor:
        return F.cross_entropy(similarity / self.temperature, torch.arange(len(xyz), device=xyz.device))


@MODELS.register_module()
class HardestContrastiveHead(_ContrastiveHead):
    """Pull twins together, and push away each point's most similar other point (Choy et al., 2019).

    Args:
        margins: the feature distances below which twins, and above which others, cost nothing.
        exclusion: points within this many metres of each other are not pushed apart.
    """

    def __init__(
        self, margins: Sequence[float] = (0.1, 1.4), exclusion: float = 0.1, num_pairs: int = 1024, **kwargs: Sequence
    ) -> None:
        super().__init__(num_pairs, **kwargs)
        self.margins, self.exclusion = margins, exclusion

    def contrast(self, similarity: Tensor, xyz: Tensor) -> Tensor:
        distance = (2 - 2 * similarity).clamp_min(1e-6).sqrt()
        others = distance.masked_fill((xyz[:, None] - xyz).norm(dim=2) <= self.exclusion, 2)
        hardest = torch.cat([others.amin(0), others.amin(1)])
        return (distance.diagonal() - self.margins[0]).relu().square().mean() + (
            self.margins[1] - hardest
        ).relu().square().mean()
