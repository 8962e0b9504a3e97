"""Draw points into an image, with no display."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_USUAL = {
    0: "#c8c8c8",
    1: "#9a7fd1",
    2: "#c9a46b",
    3: "#d3e34f",
    4: "#6fcf6b",
    5: "#1f8a45",
    6: "#e0533d",
    9: "#3f8fe0",
}
_OTHERS = (
    "#4e79d7 #f28e2b #59b14f #e15759 #b07ad1 #edc948 #40c4c4 #9c6b4f #ff9dc7 #8a8f99 "
    "#a0cbe8 #b5e07a #27408b #a01f4f #ffbe7d #1b6b5a #d4a6c8 #7d7a00 #5b2c8f"
)
_TURN, _TILT = np.radians(35), np.radians(42)


def class_colours(codes: Iterable[int]) -> dict[int, str]:
    """Each code's "#rrggbb": the customary one for ASPRS's main classes. The others differ while the palette lasts."""
    palette, colours = _OTHERS.split(), dict[int, str]()
    for code in sorted(set(codes)):
        turned = palette[code % len(palette) :] + palette[: code % len(palette)]
        colours[code] = _USUAL.get(code) or next((c for c in turned if c not in colours.values()), turned[0])
    return colours


def paint(codes: np.ndarray, colours: dict[int, str]) -> np.ndarray:
    """(N, 3) in 0-1. A code without a colour is grey."""
    table = np.full((max(int(codes.max(initial=0)), *colours, 0) + 1, 3), 0.78)
    for code, colour in colours.items():
        table[code] = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) / 255
    return table[codes]


def _cutaway(xyz: np.ndarray) -> np.ndarray:
    """Which points to show. A room loses its ceiling and its near walls, which would hide all else."""
    low, high = np.percentile(xyz, [0.5, 99.5], axis=0)
    place = ((xyz - low) / np.maximum(high - low, 1e-9)).clip(0, 0.999)
    cell = (16 * place[:, :2]).astype(int) @ [16, 1]
    roofed, floored = np.unique(cell[place[:, 2] > 0.9]), np.unique(cell[place[:, 2] < 0.1])
    if len(np.intersect1d(roofed, floored)) < 0.5 * len(np.unique(cell)) or high[2] - low[2] < 1.5:
        return np.ones(len(xyz), bool)
    return (place[:, 2] < 0.94) & (place[:, :2] > 0.025).all(1)


@dataclass(frozen=True)
class View:
    """Finite points (N, 3), as seen from above the corner with the lowest x and y."""

    pixels: np.ndarray  # (N, 2) each point's column and row
    shown: np.ndarray  # (N,) whether it is in the picture, hidden or not
    owner: np.ndarray  # (H, W) the point that each pixel shows, or -1
    light: np.ndarray  # (H, W) darker behind an edge

    @classmethod
    def of(cls, xyz: np.ndarray, width: int = 900) -> "View":
        right, ahead = np.array([np.cos(_TURN), -np.sin(_TURN), 0]), np.array([np.sin(_TURN), np.cos(_TURN), 0])
        lift, level, up = np.sin(_TILT), np.cos(_TILT), np.array([0, 0, 1])
        seen = (xyz - xyz[0]) @ np.column_stack([right, -lift * ahead - level * up, level * ahead - lift * up])
        low, high = np.percentile(seen[:, :2], [0.2, 99.8], axis=0)  # a stray point must not shrink the rest
        low, high = low - 0.04 * (high - low) - 1e-6, high + 0.04 * (high - low) + 1e-6
        scale = width / (high - low).max()
        pixels, shape = (seen[:, :2] - low) * scale, np.ceil((high - low) * scale).astype(int)[::-1] + 8
        shown = _cutaway(xyz) & ((seen[:, :2] > low) & (seen[:, :2] < high)).all(1)
        rows = np.flatnonzero(shown)[np.argsort(-seen[shown, 2])]
        size = int(np.clip(1.3 * np.sqrt(shape.prod() / max(len(rows), 1)), 2, 8))
        rank, (x, y) = np.full(shape, -1), pixels[rows].astype(int).T
        for down, across in np.ndindex(size, size):
            np.maximum.at(rank, (y + down, x + across), np.arange(len(rows)))
        depth = np.append(seen[rows, 2], np.inf)[rank] * scale
        behind = sum(
            np.nan_to_num((np.where(rank < 0, 0, depth) - np.roll(depth, step, axis)).clip(0, 60))
            for step in (-2, 2)
            for axis in (0, 1)
        )
        return cls(pixels + size / 2, shown, np.append(rows, -1)[rank], 0.55 + 0.45 * np.exp(-np.asarray(behind) / 50))

    def image(self, colours: np.ndarray) -> np.ndarray:
        """(H, W, 3) in 0-1 on white, from each point's colour (N, 3) in 0-1."""
        return np.where(self.owner[..., None] < 0, 1, colours[self.owner] * self.light[..., None])
