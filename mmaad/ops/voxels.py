"""Group points by voxel, in linear time, with a hash table."""

from dataclasses import dataclass

import numpy as np

from mmaad.ops.threads import in_ranges, inlined, kernel


@inlined
def _mix(x: int, y: int, z: int) -> np.uint64:
    h = np.uint64(x) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(y) * np.uint64(0xC2B2AE3D27D4EB4F)
    h += np.uint64(z) * np.uint64(0x165667B19E3779F9)
    h = (h ^ (h >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return h ^ (h >> np.uint64(32))


@inlined
def _slot(table: np.ndarray, cells: np.ndarray, x: int, y: int, z: int) -> int:
    """The slot that holds cell (x, y, z), or the empty one where it belongs."""
    mask = len(table) - 1
    slot = int(np.int64(_mix(x, y, z) >> np.uint64(1))) & mask
    while table[slot] >= 0:
        held = table[slot]
        if cells[held, 0] == x and cells[held, 1] == y and cells[held, 2] == z:
            break
        slot = (slot + 1) & mask
    return slot


@kernel
def _group(xyz: np.ndarray, size: float, table: np.ndarray, cells: np.ndarray, member_of: np.ndarray) -> int:
    count = 0
    for i in range(len(xyz)):
        x = int(np.floor(xyz[i, 0] / size))
        y = int(np.floor(xyz[i, 1] / size))
        z = int(np.floor(xyz[i, 2] / size))
        slot = _slot(table, cells, x, y, z)
        if table[slot] < 0:
            table[slot] = count
            cells[count, 0], cells[count, 1], cells[count, 2] = x, y, z
            count += 1
        member_of[i] = table[slot]
    return count


@kernel
def _adjacent(
    start: int, stop: int, table: np.ndarray, cells: np.ndarray, steps: np.ndarray, found: np.ndarray
) -> None:
    for v in range(start, stop):
        for s in range(len(steps)):
            x, y, z = cells[v, 0] + steps[s, 0], cells[v, 1] + steps[s, 1], cells[v, 2] + steps[s, 2]
            found[v, s] = table[_slot(table, cells, x, y, z)]


@kernel
def _adjacent_by_blocks(
    start: int,
    stop: int,
    cells: np.ndarray,
    block_of: np.ndarray,
    around: np.ndarray,
    contents: np.ndarray,
    moves: np.ndarray,
    found: np.ndarray,
) -> None:
    for v in range(np.uint64(start), np.uint64(stop)):
        place, block = (
            np.uint64((cells[v, 0] & 3) * 16 + (cells[v, 1] & 3) * 4 + (cells[v, 2] & 3)),
            np.uint32(block_of[v]),
        )
        for s in range(np.uint64(found.shape[1])):
            found[v, s] = contents[np.uint32(around[block, moves[place, s, 0]] + 1), moves[place, s, 1]]


@kernel
def _highest(member_of: np.ndarray, priority: np.ndarray, best: np.ndarray) -> None:
    for i in range(len(member_of)):
        v = member_of[i]
        if best[v] < 0 or priority[i] > priority[best[v]]:
            best[v] = i


@kernel
def _bucket(member_of: np.ndarray, cursor: np.ndarray, members: np.ndarray) -> None:
    for i in range(len(member_of)):
        members[cursor[member_of[i]]] = i
        cursor[member_of[i]] += 1


@kernel
def _hash_rows(xyz: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(xyz)):
        x, y, z = np.rint(xyz[i, 0] * 1e4), np.rint(xyz[i, 1] * 1e4), np.rint(xyz[i, 2] * 1e4)
        out[i] = _mix(int(x), int(y), int(z)) >> np.uint64(1)


def bucket(group: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`starts` (count + 1,) and `members` (N,): group g holds the rows `members[starts[g]:starts[g + 1]]`."""
    starts, members = np.r_[0, np.cumsum(np.bincount(group, minlength=count))], np.empty(len(group), np.int64)
    _bucket(group, starts.copy(), members)
    return starts, members


def coordinate_hash(xyz: np.ndarray) -> np.ndarray:
    """A pseudo-random number (N,) for each point, which depends on its position (to 0.1 mm) alone."""
    out = np.empty(len(xyz), np.int64)
    _hash_rows(np.ascontiguousarray(xyz[:, :3], np.float32), out)
    return out


@dataclass(frozen=True)
class Voxels:
    """The occupied voxels of a cloud, numbered in order of first appearance."""

    member_of: np.ndarray  # (N,) each point's voxel
    cells: np.ndarray  # (V, 3) floor(xyz / size)
    _table: np.ndarray

    def __len__(self) -> int:
        return len(self.cells)

    def highest(self, priority: np.ndarray) -> np.ndarray:
        """For each voxel, its member (V,) with the highest `priority` (N,). Ties go to the first."""
        best = np.full(len(self), -1, np.int64)
        _highest(self.member_of, priority, best)
        return best

    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """Each voxel's members; see `bucket`."""
        return bucket(self.member_of, len(self))

    def adjacent(self, steps: np.ndarray) -> np.ndarray:
        """The voxel (V, S) at each of `steps` (S, 3; from -1 to 1) from each voxel, or -1 where that cell is empty.

        The hash table is slow, so it is asked only for blocks of 4 x 4 x 4 voxels, whose contents are dense.
        """
        blocks, weights = _group_rows(self.cells, 4.0), np.array([16, 4, 1])
        contents = np.full((1 + len(blocks), 64), -1, np.int32)  # the first is for a block that is absent
        contents[1 + blocks.member_of, (self.cells & 3) @ weights] = np.arange(len(self))
        reached = np.indices((4, 4, 4)).reshape(3, 64, 1).transpose(1, 2, 0) + steps
        used, direction = np.unique(((reached >> 2) + 1) @ weights, return_inverse=True)
        around, found = np.empty((len(blocks), len(used)), np.int32), np.empty((len(self), len(steps)), np.int32)
        block_steps = (used[:, None] // weights & 3) - 1
        in_ranges(_adjacent, len(blocks), 2000, blocks._table, blocks.cells, block_steps, around)
        moves = np.stack([direction.reshape(64, -1), (reached & 3) @ weights], 2).astype(np.uint8)
        in_ranges(_adjacent_by_blocks, len(self), 20_000, self.cells, blocks.member_of, around, contents, moves, found)
        return found


def _group_rows(rows: np.ndarray, size: float) -> Voxels:
    table = np.full(1 << (3 * len(rows) // 2).bit_length(), -1, np.int32)
    cells, member_of = np.empty((len(rows), 3), np.int64), np.empty(len(rows), np.int32)
    return Voxels(member_of, cells[: _group(rows, size, table, cells, member_of)], table)


def group_voxels(xyz: np.ndarray, size: float) -> Voxels:
    """Group finite local coordinates (N, 3 or more) into cubes of edge `size`, aligned with the origin."""
    return _group_rows(np.ascontiguousarray(xyz[:, :3], np.float32), float(size))


def hashed_order(xyz: np.ndarray) -> np.ndarray:
    """A random-looking order (N,) that depends on the points alone.

    The hash's low bits set it: a voxel's representative has the highest hash, which is higher in fuller voxels.
    """
    priority = coordinate_hash(xyz)
    return np.argsort((priority & 0xFFFFFFFF) << 31 | priority >> 32)


def voxel_representatives(xyz: np.ndarray, size: float, shuffle: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """One point a voxel, chosen by `coordinate_hash`. They come in `hashed_order`, or else in the input's.

    Returns:
        `chosen` (V,), rows of `xyz`; and `inverse` (N,), each point's position in `chosen`.
    """
    xyz = np.ascontiguousarray(xyz[:, :3], np.float32)
    voxels = group_voxels(xyz, size)
    chosen = voxels.highest(coordinate_hash(xyz))
    if not shuffle:
        return chosen, voxels.member_of
    order = hashed_order(xyz[chosen])
    position = np.empty_like(order)
    position[order] = np.arange(len(order))
    return chosen[order], position[voxels.member_of]


def spatial_order(xyz: np.ndarray, size: float) -> np.ndarray:
    """An order (N,) that depends on the points alone, and keeps those of each column `size` wide together."""
    x, y = (np.floor(xyz[:, axis] / size).astype(np.int64) & 0x3FF for axis in range(2))
    return np.argsort(x << 53 | y << 43 | coordinate_hash(xyz) >> 20)
