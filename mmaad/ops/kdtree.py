"""Sampling and neighbour search on the CPU, all on one k-d tree.

The tree is complete and implicit: node n has children 2n + 1 and 2n + 2, and the last half are leaves.
"""

from typing import Any

import numpy as np

from mmaad.ops.threads import in_ranges, inlined, kernel

_LEAF = 24  # the most points in a leaf
_STACK = 64


@inlined
def _to_box(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    zero: Any = np.float32(0)
    dx = max(boxes[node, 0] - x, x - boxes[node, 3], zero)
    dy = max(boxes[node, 1] - y, y - boxes[node, 4], zero)
    dz = max(boxes[node, 2] - z, z - boxes[node, 5], zero)
    return dx * dx + dy * dy + dz * dz


@inlined
def _to_point(xyz: np.ndarray, p: int, x: float, y: float, z: float) -> float:
    dx, dy, dz = xyz[p, 0] - x, xyz[p, 1] - y, xyz[p, 2] - z
    return dx * dx + dy * dy + dz * dz


@inlined
def _select(xyz: np.ndarray, rows: np.ndarray, low: int, high: int, middle: int, axis: int) -> None:
    """Quickselect: reorder the points low..high so that `middle` splits them along `axis`."""
    while low < high:
        pivot, i, j = xyz[middle, axis], low, high
        while i <= j:
            while xyz[i, axis] < pivot:
                i += 1
            while xyz[j, axis] > pivot:
                j -= 1
            if i <= j:
                for a in range(3):
                    xyz[i, a], xyz[j, a] = xyz[j, a], xyz[i, a]
                rows[i], rows[j] = rows[j], rows[i]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j


@kernel
def _build(xyz: np.ndarray, rows: np.ndarray, boxes: np.ndarray, spans: np.ndarray) -> None:
    spans[0, 0], spans[0, 1] = 0, len(xyz)
    for node in range(len(boxes)):
        start, stop = spans[node, 0], spans[node, 1]
        axis, widest = 0, -1.0
        for a in range(3):
            low = high = xyz[start, a]
            for p in range(start, stop):
                low, high = min(low, xyz[p, a]), max(high, xyz[p, a])
            boxes[node, a], boxes[node, 3 + a] = low, high
            if high - low > widest:
                axis, widest = a, high - low
        first = rows[start]
        for p in range(start, stop):
            first = min(first, rows[p])
        spans[node, 2] = first
        if node < len(boxes) // 2:
            middle = (start + stop) // 2
            _select(xyz, rows, start, stop - 1, middle, axis)
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = start, middle
            spans[2 * node + 2, 0], spans[2 * node + 2, 1] = middle, stop


@kernel
def _farthest(xyz: np.ndarray, rows: np.ndarray, boxes: np.ndarray, spans: np.ndarray, picks: np.ndarray) -> None:
    """Each node knows its farthest point, so a new pick visits only the nodes that it can bring closer."""
    leaves = len(boxes) // 2
    gap = np.full(len(xyz), np.inf, np.float32)
    widest, holder = np.full(len(boxes), np.inf, np.float32), np.zeros(len(boxes), np.int64)
    visited = np.zeros(len(boxes), np.int64)
    pick = 0
    while rows[pick] != 0:
        pick += 1
    for n in range(len(picks)):
        picks[n], gap[pick] = rows[pick], -1
        x, y, z = xyz[pick, 0], xyz[pick, 1], xyz[pick, 2]
        head, tail = 0, 1
        while head < tail:
            node = visited[head]
            head += 1
            if node < leaves:
                for child in range(2 * node + 1, 2 * node + 3):
                    if spans[child, 0] <= pick < spans[child, 1] or _to_box(boxes, child, x, y, z) < widest[child]:
                        visited[tail] = child
                        tail += 1
        for v in range(tail - 1, -1, -1):
            node = visited[v]
            if node < leaves:
                best, other = holder[2 * node + 1], holder[2 * node + 2]
                if gap[other] > gap[best] or (gap[other] == gap[best] and rows[other] < rows[best]):
                    best = other
            else:
                best = spans[node, 0]
                for p in range(spans[node, 0], spans[node, 1]):
                    gap[p] = min(gap[p], _to_point(xyz, p, x, y, z))
                    if gap[p] > gap[best] or (gap[p] == gap[best] and rows[p] < rows[best]):
                        best = p
            holder[node], widest[node] = best, gap[best]
        pick = holder[0]


@kernel
def _ball(
    start: int,
    stop: int,
    xyz: np.ndarray,
    rows: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    query: np.ndarray,
    limit: float,
    out: np.ndarray,
) -> None:
    k, leaves, stack = out.shape[1], len(boxes) // 2, np.zeros(_STACK, np.int64)
    for q in range(start, stop):
        x, y, z = query[q, 0], query[q, 1], query[q, 2]
        found, last, depth = 0, len(xyz), 1  # rows from `last` on can no longer be among the first k
        stack[0] = out[q, 0] = 0
        while depth:
            depth -= 1
            node = stack[depth]
            if spans[node, 2] >= last or _to_box(boxes, node, x, y, z) >= limit:
                continue
            if node < leaves:
                stack[depth], stack[depth + 1] = 2 * node + 2, 2 * node + 1
                depth += 2
                continue
            for p in range(spans[node, 0], spans[node, 1]):
                if _to_point(xyz, p, x, y, z) < limit and rows[p] < last:
                    slot = min(found, k - 1)
                    while slot and out[q, slot - 1] > rows[p]:
                        out[q, slot] = out[q, slot - 1]
                        slot -= 1
                    out[q, slot] = rows[p]
                    found = min(found + 1, k)
                    if found == k:
                        last = out[q, k - 1]
        for slot in range(found, k):
            out[q, slot] = out[q, 0]


@kernel
def _nearest(
    start: int,
    stop: int,
    xyz: np.ndarray,
    rows: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    query: np.ndarray,
    squared: np.ndarray,
    out: np.ndarray,
) -> None:
    k, leaves = out.shape[1], len(boxes) // 2
    stack, bounds = np.zeros(_STACK, np.uint32), np.zeros(_STACK, np.float32)
    gaps, best, one = np.empty(k, np.float32), np.zeros(k, np.uint32), np.uint64(1)
    for q in range(start, stop):
        x, y, z = query[q, 0], query[q, 1], query[q, 2]
        # The last query's neighbours bound this one's, which spares much work where queries come in order.
        reach = np.float32(np.inf)
        if q > start and k <= len(xyz):
            reach = np.float32(0)
            for held in best:
                reach = max(reach, _to_point(xyz, held, x, y, z))
            reach = np.nextafter(reach, np.float32(np.inf))
        gaps[:] = reach
        worst, found, depth = reach, 0, 1
        stack[0], bounds[0] = 0, 0
        while depth:
            depth -= 1
            node = stack[depth]
            if bounds[depth] >= worst:
                continue
            if node < leaves:
                left = _to_box(boxes, np.uint32(2 * node + 1), x, y, z)
                right = _to_box(boxes, np.uint32(2 * node + 2), x, y, z)
                swap = int(right < left)
                stack[depth], bounds[depth] = 2 * node + 2 - swap, max(left, right)
                stack[depth + 1], bounds[depth + 1] = 2 * node + 1 + swap, min(left, right)
                depth += 2
                continue
            for p in range(np.uint32(spans[node, 0]), np.uint32(spans[node, 1])):
                distance = _to_point(xyz, p, x, y, z)
                if distance < worst:
                    slot = np.uint64(min(found, k - 1))
                    while slot and gaps[slot - one] > distance:
                        gaps[slot], best[slot] = gaps[slot - one], best[slot - one]
                        slot -= one
                    gaps[slot], best[slot] = distance, p
                    worst, found = gaps[k - 1], found + 1
        for n in range(k):
            squared[q, n], out[q, n] = gaps[n], rows[best[n]] if n < found else 0


class KdTree:
    """A search structure over N >= 1 finite points (N, 3), held in float32."""

    def __init__(self, xyz: np.ndarray) -> None:
        if not len(xyz) or not np.isfinite(xyz).all():
            raise ValueError("a k-d tree needs at least one point, and finite coordinates")
        nodes = (2 << ((len(xyz) - 1) // _LEAF).bit_length()) - 1
        self._arrays = (
            np.array(xyz, np.float32, order="C"),  # the points in tree order
            np.arange(len(xyz), dtype=np.int32),  # their rows in the input
            np.empty((nodes, 6), np.float32),  # each node's lower and upper corner
            np.empty((nodes, 3), np.int64),  # each node's start, stop and lowest row
        )
        self._count = len(xyz)
        _build(*self._arrays)

    def farthest(self, count: int) -> np.ndarray:
        """Farthest point sampling from row 0: distinct rows (count,) in selection order. Ties go to the first."""
        picks = np.empty(min(count, self._count), np.int64)
        _farthest(*self._arrays, picks)
        return picks

    def ball(self, query: np.ndarray, radius: float, k: int) -> np.ndarray:
        """The first k rows (M, k) strictly within `radius` of each query (M, 3), as in PointNet++.

        These are not the nearest k. Spare slots repeat the first hit; with no hit they hold row 0.
        """
        out, limit = np.empty((len(query), k), np.int32), np.float32(radius) ** 2
        in_ranges(_ball, len(query), 500, *self._arrays, np.ascontiguousarray(query, np.float32), limit, out)
        return out

    def nearest(self, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows (M, k) of the nearest points, nearest first. Spare slots hold infinity and row 0."""
        squared, out = np.empty((len(query), k), np.float32), np.empty((len(query), k), np.int32)
        query = np.ascontiguousarray(query, np.float32)
        in_ranges(_nearest, len(query), 2000, *self._arrays, query, squared, out)
        return np.sqrt(squared, out=squared), out

    def among_themselves(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """`nearest` for the tree's own points. Asking in the tree's order keeps the search in the cache."""
        xyz, rows = self._arrays[:2]
        position = np.empty_like(rows)
        position[rows] = np.arange(len(rows), dtype=np.int32)
        distance, near = self.nearest(xyz, k)
        return distance.take(position, axis=0), near.take(position, axis=0)
