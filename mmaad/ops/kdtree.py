"""Sampling and neighbour search on the CPU, all on one k-d tree.

The tree is implicit: node n has children 2n + 1 and 2n + 2, and the last half are leaves. A leaf has 16 points, which
are one vector. Queries go down in packets of 16 that lie close together, one in each lane.
"""

from typing import Any

import numpy as np

from mmaad.ops.lanes import WIDTH, any_less, highest, lanes, load, lowest, store, where_equal, where_less
from mmaad.ops.threads import in_ranges, inlined, kernel, thread_map
from mmaad.ops.voxels import bucket

_STACK = 64
_FAR = np.float32(np.inf)
_EXACT = 1 << 24  # rows up to this are exact in float32, which is how they are compared


@inlined
def _to_box(boxes: np.ndarray, node: int, x: Any, y: Any, z: Any) -> Any:
    zero: Any = np.float32(0)
    dx = max(max(boxes[node, 0] - x, x - boxes[node, 3]), zero)
    dy = max(max(boxes[node, 1] - y, y - boxes[node, 4]), zero)
    dz = max(max(boxes[node, 2] - z, z - boxes[node, 5]), zero)
    return dx * dx + dy * dy + dz * dz


@inlined
def _squared(dx: Any, dy: Any, dz: Any) -> Any:
    return dx * dx + dy * dy + dz * dz


@inlined
def _split(points: np.ndarray, low: Any, high: Any, middle: int, axis: int) -> None:
    """Quickselect without branches: in low..high - 1, no point before `middle` is left above one after."""
    x, y, z, rows, key = points[0], points[1], points[2], points[3], points[axis]
    sample = np.empty(5, np.float32)
    while low < middle < high:
        size = high - low
        for n in range(5):
            value, slot = key[low + size * (2 * n + 1) // 10], n
            while slot and sample[slot - 1] > value:
                sample[slot], slot = sample[slot - 1], slot - 1
            sample[slot] = value
        pivot, below = sample[5 * (middle - low) // size], np.uint64(low)
        for attempt in range(2):  # if the pivot is the least, those equal to it go first
            for p in range(np.uint64(low), np.uint64(high)):
                goes = key[p] <= pivot if attempt else key[p] < pivot
                x[p], x[below] = x[below], x[p]
                y[p], y[below] = y[below], y[p]
                z[p], z[below] = z[below], z[p]
                rows[p], rows[below] = rows[below], rows[p]
                below += np.uint64(goes)
            if below > low:
                break
        if middle >= below:
            low = np.int64(below)
        else:
            high = low if attempt else np.int64(below)


@kernel
def _lay_out(spans: np.ndarray) -> None:
    for node in range(len(spans) - 1, -1, -1):
        spans[node, 1] = WIDTH if node >= len(spans) // 2 else spans[2 * node + 1, 1] + spans[2 * node + 2, 1]
    for node in range(len(spans) // 2):  # so far, column 1 is each node's size
        spans[2 * node + 1, 0], spans[2 * node + 2, 0] = spans[node, 0], spans[node, 0] + spans[2 * node + 1, 1]
    for node in range(len(spans)):
        spans[node, 1] += spans[node, 0]


@kernel
def _build(root: int, last: int, points: np.ndarray, boxes: np.ndarray, spans: np.ndarray, count: int) -> None:
    """The nodes up to `last` of the subtree at `root`. Spare places at the end repeat the last point."""
    stack, depth, stride = np.full(_STACK, root), 1, points.shape[1]
    while depth:
        depth -= 1
        node = stack[depth]
        start, stop = spans[node, 0], spans[node, 1]
        for a in range(4):
            points[a, count:stop] = points[a, count - 1]
            low = high = load(points, a * stride + start)
            for p in range(start + WIDTH, stop, WIDTH):
                low, high = min(low, load(points, a * stride + p)), max(high, load(points, a * stride + p))
            boxes[node, a if a < 3 else 6] = lowest(low)
            boxes[node, 3 + a if a < 3 else 7] = highest(high)
        if node < len(boxes) // 2:
            axis = 0
            for a in range(1, 3):
                axis = a if boxes[node, 3 + a] - boxes[node, a] > boxes[node, 3 + axis] - boxes[node, axis] else axis
            _split(points, start, min(stop, count), spans[2 * node + 2, 0], axis)
            if 2 * node + 2 <= last:
                stack[depth], stack[depth + 1] = 2 * node + 2, 2 * node + 1
                depth += 2


@kernel
def _farthest(points: np.ndarray, boxes: np.ndarray, spans: np.ndarray, picks: np.ndarray) -> None:
    """Each node knows its widest gap, so a new pick visits only the nodes that it can bring closer."""
    leaves, stride = len(boxes) // 2, points.shape[1]
    gap, widest = np.full(stride, _FAR), np.full(len(boxes), _FAR)
    holder, visited = boxes[:, 6].copy(), np.zeros(len(boxes), np.uint32)  # the row with that gap
    place = np.empty(stride, np.uint32)
    for p in range(stride):
        place[int(points[3, p])] = p
    for n in range(len(picks)):
        row = holder[0]
        picks[n], pick = int(row), place[int(row)]
        x, y, z = points[0, pick], points[1, pick], points[2, pick]
        head, tail = np.uint64(0), np.uint64(1)
        while head < tail:
            node = visited[head]
            head += np.uint64(1)
            if node < leaves:
                for child in (np.uint32(2 * node + 1), np.uint32(2 * node + 2)):
                    visited[tail] = child
                    own = (spans[child, 0] <= pick) & (pick < spans[child, 1])
                    tail += np.uint64(own | (_to_box(boxes, child, x, y, z) < widest[child]))
        for v in range(np.int64(tail) - 1, -1, -1):
            node = visited[np.uint64(v)]
            if node < leaves:
                left, right = np.uint32(2 * node + 1), np.uint32(2 * node + 2)
                wins = (widest[right] > widest[left]) | (
                    (widest[right] == widest[left]) & (holder[right] < holder[left])
                )
                widest[node], holder[node] = widest[np.uint32(left + wins)], holder[np.uint32(left + wins)]
            else:
                p = spans[node, 0]
                rows = load(points, 3 * stride + p)
                new = _squared(load(points, p) - x, load(points, stride + p) - y, load(points, 2 * stride + p) - z)
                gaps = where_equal(rows, row, -1, min(load(gap, p), new))
                store(gap, p, gaps)
                widest[node] = highest(gaps)
                holder[node] = lowest(where_equal(gaps, widest[node], rows, _FAR))


@kernel
def _find_leaves(
    start: int, stop: int, boxes: np.ndarray, spans: np.ndarray, query: np.ndarray, out: np.ndarray
) -> None:
    """Where in the tree's order each query belongs. Several descend together, to hide the wait for memory."""
    nodes = np.empty(8, np.uint32)
    for first in range(start, stop, 8):
        nodes[:], moving = 0, True
        while moving:
            moving = False
            for n in range(min(8, stop - first)):
                node, q = nodes[n], np.uint64(first + n)
                if node < len(boxes) // 2:
                    x, y, z, left = query[q, 0], query[q, 1], query[q, 2], np.uint32(2 * node + 1)
                    nodes[n] = left + (_to_box(boxes, np.uint32(left + 1), x, y, z) < _to_box(boxes, left, x, y, z))
                    moving = True
        for n in range(min(8, stop - first)):
            out[first + n] = spans[nodes[n], 0] // WIDTH


@kernel
def _search(
    start: int,
    stop: int,
    points: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    count: int,
    query: np.ndarray,
    limit: float,
    distances: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each lane keeps its k lowest keys in order. A key is the squared distance; or, within a finite `limit`, the row.

    `query` is laid out as `points` is, and its rows say where in `out` the answers go.
    """
    k, leaves, stride, by_row = out.shape[1], len(boxes) // 2, query.shape[1], limit < _FAR
    stack, keys, rows = np.zeros(_STACK, np.uint32), np.empty((k, WIDTH), np.float32), np.empty((k, WIDTH), np.float32)
    for first in range(start * WIDTH, stop * WIDTH, WIDTH):
        x, y, z = load(query, first), load(query, stride + first), load(query, 2 * stride + first)
        x0, y0, z0 = query[0, first + WIDTH // 2], query[1, first + WIDTH // 2], query[2, first + WIDTH // 2]
        keys[:], rows[:], worst, depth, stack[0] = _FAR, 0, lanes(_FAR), 1, 0
        while depth:
            depth -= 1
            node = stack[depth]
            bound = _to_box(boxes, node, x, y, z)
            if not any_less(where_less(bound, limit, boxes[node, 6], _FAR) if by_row else bound, worst):
                continue
            if node < leaves:
                left = np.uint32(2 * node + 1)
                swap = _to_box(boxes, np.uint32(left + 1), x0, y0, z0) < _to_box(boxes, left, x0, y0, z0)
                stack[depth], stack[depth + 1] = left + 1 - swap, left + swap
                depth += 2
                continue
            for p in range(np.uint64(spans[node, 0]), np.uint64(min(spans[node, 1], count))):
                key, row = _squared(points[0, p] - x, points[1, p] - y, points[2, p] - z), lanes(points[3, p])
                key = where_less(key, limit, row, _FAR) if by_row else key
                if not any_less(key, worst):
                    continue
                # From the back, each slot takes the one before it, the new key, or stays: no slot waits for another.
                held = worst
                for at in range((k - 1) * WIDTH, 0, -WIDTH):
                    before = load(keys, at - WIDTH)
                    store(keys, at, max(before, min(key, held)))
                    if not by_row:
                        store(
                            rows,
                            at,
                            where_less(key, before, load(rows, at - WIDTH), where_less(key, held, row, load(rows, at))),
                        )
                    held = before
                store(rows, 0, where_less(key, held, row, load(rows, 0)))
                store(keys, 0, min(key, held))
                worst = load(keys, (k - 1) * WIDTH)
        for lane in range(WIDTH):
            q, spare = np.uint64(query[3, first + lane]), keys[0, lane] if keys[0, lane] < _FAR else 0
            for n in range(k):
                out[q, n] = (keys[n, lane] if keys[n, lane] < _FAR else spare) if by_row else rows[n, lane]
            for n in range(distances.shape[1]):
                distances[q, n] = np.sqrt(keys[n, lane])


@kernel
def _arrange(xyz: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    for p in range(out.shape[1]):
        row = order[min(p, len(order) - 1)]
        out[0, p], out[1, p], out[2, p], out[3, p] = xyz[row, 0], xyz[row, 1], xyz[row, 2], row


def _in_lanes(xyz: np.ndarray, order: np.ndarray) -> np.ndarray:
    """(4, N rounded up to 16): x, y, z and the row. Spare places repeat the last point."""
    out = np.empty((4, -(-len(order) // WIDTH) * WIDTH), np.float32)
    _arrange(xyz, order, out)
    return out


class KdTree:
    """A search structure over 1 to 16 million finite points (N, 3), held in float32."""

    def __init__(self, xyz: np.ndarray) -> None:
        if not 0 < len(xyz) <= _EXACT or not np.isfinite(xyz).all():
            raise ValueError(f"a k-d tree needs 1 to {_EXACT:,} points, and finite coordinates")
        points, self._count = _in_lanes(np.ascontiguousarray(xyz, np.float32), np.arange(len(xyz))), len(xyz)
        nodes = 2 * points.shape[1] // WIDTH - 1
        # Each node's lower corner, upper corner, and lowest and highest row; and its start and stop among the points.
        self._arrays = points, np.empty((nodes, 8), np.float32), np.zeros((nodes, 2), np.int32)
        _lay_out(self._arrays[2])
        _build(0, 0 if nodes > 1000 else nodes, *self._arrays, len(xyz))
        thread_map(lambda root: _build(root, nodes, *self._arrays, len(xyz)), [1, 2] if nodes > 1000 else [])

    def farthest(self, count: int) -> np.ndarray:
        """Farthest point sampling from row 0: distinct rows (count,) in selection order. Ties go to the first."""
        picks = np.empty(min(count, self._count), np.int64)
        _farthest(*self._arrays, picks)
        return picks

    def _packets(self, query: "Query") -> tuple[np.ndarray, int]:
        if isinstance(query, KdTree):
            return query._arrays[0], query._count
        query, leaf = np.ascontiguousarray(query, np.float32), np.empty(len(query), np.int32)
        in_ranges(_find_leaves, len(query), 10_000, *self._arrays[1:], query, leaf)
        return _in_lanes(query, bucket(leaf, self._arrays[0].shape[1] // WIDTH)[1]), len(query)

    def _search(self, query: "Query", k: int, limit: np.float32, measure: bool) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(query, KdTree) and len(query) > _EXACT:
            parts = [
                self._search(query[start : start + _EXACT], k, limit, measure) for start in range(0, len(query), _EXACT)
            ]
            return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        packets, count = self._packets(query)
        distances, out = np.empty((count, k * measure), np.float32), np.empty((count, k), np.int32)
        in_ranges(_search, packets.shape[1] // WIDTH, 100, *self._arrays, self._count, packets, limit, distances, out)
        return distances, out

    def ball(self, query: "Query", radius: float, k: int) -> np.ndarray:
        """The first k rows (M, k) strictly within `radius` of each query, as in PointNet++.

        These are not the nearest k. Spare slots repeat the first hit; with no hit they hold row 0.
        """
        return self._search(query, k, min(np.float32(radius) ** 2, np.finfo(np.float32).max), False)[1]

    def nearest(self, query: "Query", k: int) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows (M, k) of the nearest points, nearest first. Spare slots hold infinity and row 0."""
        return self._search(query, k, _FAR, True)

    def among_themselves(self, k: int) -> np.ndarray:
        """The rows of `nearest` for the tree's own points."""
        return self._search(self, k, _FAR, False)[1]


Query = np.ndarray | KdTree  # points (M, 3); or a tree of them, which has them in packets already
