"""Cut a cloud into tiles of similar point counts."""

import numpy as np


def split_evenly(xyz: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows of tiles with at most `most` points, from halving along x or y. Neighbours stay near in the list."""

    def split(rows: np.ndarray) -> list[np.ndarray]:
        if len(rows) <= most:
            return [rows]
        xy = xyz[rows, :2]
        order = rows[np.argpartition(xy[:, xy.std(0).argmax()], len(rows) // 2)]
        return split(np.sort(order[: len(rows) // 2])) + split(np.sort(order[len(rows) // 2 :]))

    return split(np.arange(len(xyz)))
