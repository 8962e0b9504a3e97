"""The pyramid: every level's points, neighbours and interpolation weights, found once for a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate
from typing import Any, Literal

import torch
from torch import Tensor

from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.search import search_in, uses_kernels
from mmaad.ops.threads import thread_map
from mmaad.ops.voxels import hashed_order, voxel_representatives

_GRID_CELL = 0.8  # radii; on a surface this thins about as much as a stride of 4


@dataclass(frozen=True)
class Geometry:
    """How a backbone samples and groups. Level s >= 1 pools within `radius * 2 ** (s - 1)` metres.

    Args:
        radius: of the first pooling, in metres.
        strides: for each level after the input, the factor by which farthest point sampling thins.
        neighbours: slots in each ball.
        local: for each of those levels, whether its points are also grouped among themselves, at twice
            the pooling radius.
        sampler: "farthest" is global, as in the papers. "grid" keeps one point a cell of 0.8 radii; it is
            local, and ignores the values of `strides`. "random" is RandLA-Net's scheme for shuffled clouds: it
            keeps the first points, has the nearest neighbours in place of balls (at the input's level too), and
            upsamples from the single nearest point.
    """

    radius: float
    strides: Sequence[int]
    neighbours: int
    local: Sequence[bool]
    sampler: Literal["farthest", "grid", "random"] = "farthest"

    def __post_init__(self) -> None:
        if self.sampler not in ("farthest", "grid", "random"):
            raise ValueError(f"sampler must be 'farthest', 'grid' or 'random', not {self.sampler!r}")
        if not 1 <= self.neighbours <= 256 or self.radius <= 0:
            raise ValueError("a ball needs a positive radius and 1 to 256 neighbours")
        object.__setattr__(self, "strides", tuple(self.strides))
        object.__setattr__(self, "local", tuple(self.local))


@dataclass(frozen=True)
class Level:
    """The M points of a level, and their links to the N points of the finer level before it."""

    xyz: Tensor  # (M, 3)
    centres: Tensor  # (M,) the finer level's rows that this level keeps
    pool: Tensor  # (M, K) rows of the finer level
    local: Tensor  # (M, K) rows of this level, or (M, 0) if no layer needs them
    up_index: Tensor  # (N, 3) each finer point's nearest rows of this level
    up_weight: Tensor  # (N, 3) their normalised inverse distances


@dataclass(frozen=True)
class Pyramid:
    """Packed clouds at every level. Level 0 is the input; `levels[s - 1]` is level s."""

    geometry: Geometry
    xyz: Tensor  # (N, 3)
    levels: list[Level]
    sizes: list[list[int]]  # [level][cloud]
    near: Tensor  # (N, K) the input's neighbours among itself, or (N, 0) if no layer needs them

    def points(self, level: int) -> Tensor:
        return self.levels[level - 1].xyz if level else self.xyz

    def pooling(self, level: int) -> Neighbourhood:
        """From the points of `level` to those of the level before."""
        radius = self.geometry.radius * 2 ** (level - 1)
        return Neighbourhood(self.points(level - 1), self.points(level), self.levels[level - 1].pool, radius)

    def local(self, level: int) -> Neighbourhood:
        """Among the points of `level`."""
        xyz = self.points(level)
        return Neighbourhood(
            xyz, xyz, self.levels[level - 1].local if level else self.near, self.geometry.radius * 2**level
        )

    def _map(self, function: Callable[[Tensor], Tensor]) -> "Pyramid":
        levels = [Level(*(function(getattr(level, field.name)) for field in fields(Level))) for level in self.levels]
        return Pyramid(self.geometry, function(self.xyz), levels, self.sizes, function(self.near))

    def to(self, device: torch.device) -> "Pyramid":
        return self._map(lambda tensor: tensor.to(device, non_blocking=device.type == "cuda"))

    def pin_memory(self) -> "Pyramid":
        """torch's loader calls this."""
        return self._map(lambda tensor: tensor.contiguous().pin_memory())


def _ranked(xyz: Tensor, geometry: Geometry) -> tuple[Any, Tensor | None]:
    """A search structure, and the rows that its rows stand for, if those differ.

    A ball holds its first points, so their order must be random. Grids rank them by a hash instead of moving them.
    """
    if geometry.sampler != "grid":
        return search_in(xyz), None
    order = torch.from_numpy(hashed_order(xyz.cpu().numpy())).to(xyz.device)
    return search_in(xyz.index_select(0, order)), order


def _unranked(found: Tensor, queries: Tensor | None, rows: Tensor | None = None) -> Tensor:
    if rows is not None:
        found = rows.int().index_select(0, found.flatten()).view_as(found)
    return found if queries is None else torch.empty_like(found).index_copy_(0, queries, found)


def _by_balls(fine: Tensor, geometry: Geometry) -> tuple[list[Level], Tensor]:
    (in_fine, fine_rows), levels, k = _ranked(fine, geometry), [], geometry.neighbours
    near = fine.new_empty(len(fine), 0, dtype=torch.int32)
    for step, (stride, grouped) in enumerate(zip(geometry.strides, geometry.local, strict=True)):
        radius = geometry.radius * 2**step
        if geometry.sampler == "grid":
            centres = torch.from_numpy(voxel_representatives(fine.cpu().numpy(), _GRID_CELL * radius, shuffle=False)[0])
            centres = centres.to(fine.device)
        else:
            centres = in_fine.farthest(max(1, len(fine) // stride))
        coarse = fine.index_select(0, centres)
        in_coarse, rows = _ranked(coarse, geometry)
        pool = _unranked(in_fine.ball(in_coarse, radius, k), rows, fine_rows)
        local = _unranked(in_coarse.ball(in_coarse, 2 * radius, k), rows, rows) if grouped else pool[:, :0]
        distance, nearest = in_coarse.nearest(in_fine, 3)
        weight = distance.add_(1e-8).reciprocal_()
        weight = _unranked(weight.div_((weight[:, 0] + weight[:, 1] + weight[:, 2])[:, None]), fine_rows)
        levels.append(Level(coarse, centres, pool, local, _unranked(nearest, fine_rows, rows), weight))
        fine, in_fine, fine_rows = coarse, in_coarse, rows
    return levels, near


def _at_random(fine: Tensor, geometry: Geometry) -> tuple[list[Level], Tensor]:
    in_fine, levels = search_in(fine), []
    near = among = in_fine.nearest(in_fine, geometry.neighbours)[1]
    for stride in geometry.strides:
        coarse = fine[: max(1, len(fine) // stride)]
        centres, in_coarse = torch.arange(len(coarse), device=fine.device), search_in(coarse)
        pool, among = among[: len(coarse)], in_coarse.nearest(in_coarse, geometry.neighbours)[1]
        weight = torch.nn.functional.pad(fine.new_ones(len(fine), 1), (0, 2))
        levels.append(Level(coarse, centres, pool, among, in_coarse.nearest(in_fine, 1)[1].repeat(1, 3), weight))
        fine, in_fine = coarse, in_coarse
    return levels, near


def _build_one(xyz: Tensor, geometry: Geometry) -> Pyramid:
    xyz = xyz.detach().contiguous()
    levels, near = (_at_random if geometry.sampler == "random" else _by_balls)(xyz, geometry)
    return Pyramid(geometry, xyz, levels, [[len(xyz)], *([len(level.xyz)] for level in levels)], near)


def join_pyramids(parts: Sequence[Pyramid]) -> Pyramid:
    """Pack pyramids of one geometry into one."""
    if len(parts) == 1:
        return parts[0]
    depth = len(parts[0].sizes)
    starts = [list(accumulate((sum(part.sizes[s]) for part in parts), initial=0)) for s in range(depth)]

    def join(step: int, name: str, rows_of: int | None = None) -> Tensor:
        tensors = [getattr(part.levels[step], name) for part in parts]
        return torch.cat(tensors if rows_of is None else [t + n for t, n in zip(tensors, starts[rows_of])])

    levels = [
        Level(
            join(s, "xyz"),
            join(s, "centres", s),
            join(s, "pool", s),
            join(s, "local", s + 1),
            join(s, "up_index", s + 1),
            join(s, "up_weight"),
        )
        for s in range(depth - 1)
    ]
    sizes = [[size for part in parts for size in part.sizes[s]] for s in range(depth)]
    near = torch.cat([part.near + start for part, start in zip(parts, starts[0])])
    return Pyramid(parts[0].geometry, torch.cat([part.xyz for part in parts]), levels, sizes, near)


def build_pyramid(xyz: Tensor, sizes: Sequence[int], geometry: Geometry, given: Pyramid | None = None) -> Pyramid:
    """The pyramid of packed clouds (N, 3) with `sizes` points each: `given`, if that has this geometry.

    Every level keeps at least one point a cloud.
    """
    if given is not None and given.geometry == geometry:
        return given
    clouds = xyz.split(list(sizes))
    if uses_kernels(xyz):
        return join_pyramids(thread_map(lambda cloud: _build_one(cloud, geometry), clouds))
    return join_pyramids([_build_one(cloud, geometry) for cloud in clouds])
