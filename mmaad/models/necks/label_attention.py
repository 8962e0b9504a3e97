"""Less Is More's LabelAttention."""

from dataclasses import replace
from typing import Any, Literal, cast

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmaad.models.encoding import Encoding, as_stacked
from mmaad.models.layers import InvResMLP, Unit, normalise
from mmaad.ops.search import search_in
from mmaad.registry import MODELS

_SHARED = 8  # channels that share one attention weight
_CHUNK = 1 << 21  # elements of a tensor over pairs at prediction


class _Attention(nn.Module):
    """Eq. 5's sum, in the form of the authors' code, over pairs of a query and a key."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = channels // _SHARED
        self.norm = nn.BatchNorm1d(channels)
        self.query, self.key = nn.Linear(channels, narrow), nn.Linear(channels, narrow)
        self.score_norms = nn.ModuleList(nn.BatchNorm1d(narrow) for _ in range(2))
        self.score_maps = nn.ModuleList(nn.Linear(narrow, narrow) for _ in range(2))
        self.position = Unit(3, channels, relu=False)
        self.value = Unit(channels, channels)

    def forward(self, features: Tensor, xyz: Tensor, keys: Tensor) -> Tensor:
        """`keys` (M, A) are the rows that each point attends to, padded with -1."""
        g = normalise(self.norm, features).relu_()
        query, key = self.query(g), self.key(g)

        def attend(start: int, part: Tensor) -> Tensor:
            row, slot = (part >= 0).nonzero(as_tuple=True)
            i, j = start + row, part[row, slot]
            score = key.index_select(0, j) - query.index_select(0, i)
            for norm, linear in zip(cast(list[nn.BatchNorm1d], self.score_norms), self.score_maps):
                score = linear(normalise(norm, score).relu_())
            scores = score.new_full((*part.shape, score.shape[1]), -torch.inf).index_put((row, slot), score)
            value = self.value(g.index_select(0, j) + self.position(xyz[j] - xyz[i]))
            weighted = (value.unflatten(1, (_SHARED, -1)) * scores.softmax(1)[row, slot, None]).flatten(1)
            return weighted.new_zeros(len(part), g.shape[1]).index_add(0, row, weighted)

        step = len(keys) if self.training else max(1, _CHUNK // (keys.shape[1] * g.shape[1]))
        return torch.cat([attend(n * step, part) for n, part in enumerate(keys.split(step))])


@MODELS.register_module()
class LabelAttention(BaseModule):
    """Every point of the coarsest level attends to anchors: the positions of labelled or recommended points.

    The authors put the attention in place of the grouping in the last stage's two InvResMLP blocks. This neck
    is those two blocks, so give the backbone `blocks=[1, 3, 5, 3, 1]`. Anchors come from `AnchoredBackbone`,
    and each snaps to its nearest coarsest point. Random points make up any shortfall, and are fixed in eval
    mode. The authors draw anchors from the whole room; here they come from the crop.

    Args:
        in_channels: the coarsest level's width, a multiple of 8.
        variant: Table 5's rows. "random" ignores the anchors, "local" attends to the nearest points, and
            "global" to all, at a cost that is quadratic in them.
        num_anchors: how many points each attends to, unless the variant is "global".
    """

    def __init__(
        self,
        in_channels: int = 512,
        variant: Literal["label", "random", "local", "global"] = "label",
        num_anchors: int = 16,
        num_blocks: int = 2,
        expansion: int = 4,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if variant not in ("label", "random", "local", "global") or in_channels % _SHARED:
            raise ValueError("variant must be 'label', 'random', 'local' or 'global', and in_channels a multiple of 8")
        self.variant, self.num_anchors = variant, num_anchors
        self.blocks = nn.ModuleList(
            InvResMLP(_Attention(in_channels), in_channels, expansion) for _ in range(num_blocks)
        )

    def _keys(self, xyz: Tensor, anchors: Tensor | None) -> Tensor:
        """The rows (M, A) that each point of one cloud (M, 3) attends to."""
        if self.variant == "global":
            return torch.arange(len(xyz), device=xyz.device).expand(len(xyz), -1)
        if self.variant == "local":
            return search_in(xyz).nearest(xyz, min(self.num_anchors, len(xyz)))[1].long()
        generator = None if self.training else torch.Generator().manual_seed(0)
        rows = torch.randperm(len(xyz), generator=generator)[: self.num_anchors].to(xyz.device)
        if self.variant == "label" and anchors is not None and len(anchors):
            drawn = anchors[torch.randperm(len(anchors), generator=generator)[: self.num_anchors]]
            rows = torch.cat([search_in(xyz).nearest(drawn, 1)[1][:, 0].long(), rows])[: self.num_anchors]
        return rows.expand(len(xyz), -1)

    def attend(self, features: Tensor, xyz: Tensor, sizes: list[int], anchors: list[Tensor] | None) -> Tensor:
        """Packed features (M, C) at `xyz` (M, 3), with each cloud's anchor positions (A, 3)."""
        parts = [self._keys(cloud, anchors[n] if anchors else None) for n, cloud in enumerate(xyz.split(sizes))]
        keys, start = parts[0].new_full((len(xyz), max(part.shape[1] for part in parts)), -1), 0
        for part in parts:
            keys[start : start + len(part), : part.shape[1]] = part + start
            start += len(part)
        for block in self.blocks:
            features = block(features, xyz, keys)
        return features

    def forward(self, encoding: Encoding | dict[str, Any]) -> Encoding | dict[str, Any]:
        """The same, with new features at the coarsest level. A dict is as MMDetection3D's PointNet++ returns it."""
        if isinstance(encoding, dict):
            *finer, stacked = encoding["sa_features"]
            clouds, _, size = stacked.shape
            packed = stacked.transpose(1, 2).flatten(0, 1), encoding["sa_xyz"][-1].flatten(0, 1)
            attended = self.attend(*packed, [size] * clouds, encoding.get("anchors"))
            return {**encoding, "sa_features": [*finer, as_stacked(attended, clouds)]}
        *finer, coarsest = encoding.features
        pyramid = encoding.pyramid
        attended = self.attend(coarsest, pyramid.points(len(finer)), pyramid.sizes[-1], encoding.anchors)
        return replace(encoding, features=[*finer, attended])
