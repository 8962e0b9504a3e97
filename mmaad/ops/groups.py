"""Reductions over groups of points, and their way back."""

import numpy as np

from mmaad.ops.threads import in_ranges, kernel


@kernel
def _add_up(group: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(group)):
        for column in range(values.shape[1]):
            sums[group[i], column] += values[i, column]
        sums[group[i], -1] += 1


@kernel
def _raise_to(group: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(group)):
        out[group[i]] = max(out[group[i]], values[i])


@kernel
def _average(start: int, stop: int, values: np.ndarray, near: np.ndarray, out: np.ndarray) -> None:
    for i in range(start, stop):
        count = 0
        for j in near[i]:
            if j >= 0:
                count += 1
                for column in range(values.shape[1]):
                    out[i, column] += values[j, column]
        for column in range(values.shape[1]):
            out[i, column] /= count


@kernel
def _gather(start: int, stop: int, table: np.ndarray, group: np.ndarray, out: np.ndarray) -> None:
    for i in range(start, stop):
        for column in range(table.shape[1]):
            out[i, column] = table[group[i], column]


def group_means(group: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The means (count, C), in float32, of `values` (N, C) in each `group` (N,). No group may be empty."""
    sums = np.zeros((count, values.shape[1] + 1))
    _add_up(group, np.ascontiguousarray(values, np.float32), sums)
    return (sums[:, :-1] / sums[:, -1:]).astype(np.float32)


def group_maxima(group: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The maxima (count,) of `values` (N,)."""
    out = np.full(count, -np.inf, np.float32)
    _raise_to(group, np.ascontiguousarray(values, np.float32), out)
    return out


def neighbour_means(values: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The means (M, C) of `values` (N, C) over the rows `near` (M, K). Entries of -1 are left out."""
    out = np.zeros((len(near), values.shape[1]), np.float32)
    in_ranges(_average, len(near), 10_000, np.ascontiguousarray(values, np.float32), near, out)
    return out


def gather_into(out: np.ndarray, table: np.ndarray, group: np.ndarray) -> None:
    """`out[:] = table[group]`, with no temporary, where `out` is some columns of a wider array."""
    in_ranges(_gather, len(group), 20_000, np.ascontiguousarray(table, np.float32), group, out)
