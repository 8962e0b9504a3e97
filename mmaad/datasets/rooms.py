"""Generated furnished rooms, scanned by casting rays, so that they have occlusion and uneven density.

Each object draws its own size and colour, and the classes' palettes overlap: neither colour nor height
alone tells them apart.
"""

from dataclasses import dataclass

import numpy as np

from mmaad.io.scan import Scan

_NAMES = ("floor", "ceiling", "wall", "door", "window", "board", "table", "chair", "sofa", "shelf", "plant", "clutter")
ROOM_CLASSES = {name: 64 + n for n, name in enumerate(_NAMES)}  # LAS leaves codes from 64 up to the user
_PALE = [(225, 220, 210), (205, 210, 215), (215, 205, 180)]
_WOOD = [(150, 110, 70), (100, 75, 55), (190, 160, 120)]
_CLOTH = [(70, 80, 120), (130, 60, 55), (90, 90, 90), (75, 110, 80)]
_PALETTES = {
    "floor": [*_WOOD, (120, 120, 120)],
    "ceiling": _PALE,
    "wall": _PALE,
    "door": [*_WOOD, _PALE[0]],
    "window": [(150, 180, 210), (170, 185, 195)],
    "board": [(245, 245, 245), (60, 90, 75)],
    "table": [*_WOOD, _PALE[1]],
    "chair": [*_CLOTH, _WOOD[0]],
    "sofa": _CLOTH,
    "shelf": [*_WOOD, _PALE[0]],
    "plant": [(70, 120, 60), _CLOTH[3]],
    "clutter": [*_CLOTH, *_WOOD, *_PALE],
}
Box = tuple[float, float, float, float, float, float]  # centre x and y, bottom z, then the three sizes


@dataclass(frozen=True)
class _Thing:
    name: str
    position: np.ndarray  # (3,)
    heading: float
    boxes: list[Box]
    colour: np.ndarray

    @property
    def rotation(self) -> np.ndarray:
        c, s = np.cos(self.heading), np.sin(self.heading)
        return np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])


def _legs(width: float, depth: float, height: float) -> list[Box]:
    return [(x * (width / 2 - 0.04), y * (depth / 2 - 0.04), 0, 0.05, 0.05, height) for x in (-1, 1) for y in (-1, 1)]


def _shape(name: str, rng: np.random.Generator) -> list[Box]:
    """An object's boxes, the first of them its widest. One that stands at a wall has the wall at y = 0."""
    u = rng.uniform
    if name == "table":
        w, d, h = u(1.0, 1.9), u(0.6, 1.0), u(0.68, 0.8)
        return [(0, 0, h - 0.04, w, d, 0.04), *_legs(w, d, h)]
    if name == "chair":
        w, h = u(0.4, 0.52), u(0.42, 0.5)
        return [(0, 0, h - 0.05, w, w, 0.05), (0, 0.02 - w / 2, h, w, 0.04, u(0.35, 0.55)), *_legs(w, w, h)]
    if name == "sofa":
        w, d = u(1.3, 2.1), u(0.8, 0.95)
        arms: list[Box] = [(x * (w / 2 - 0.09), d / 2, 0, 0.18, d, 0.62) for x in (-1, 1)]
        return [(0, d / 2, 0.05, w, d, u(0.35, 0.42)), (0, 0.14, 0, w, 0.24, u(0.75, 0.95)), *arms]
    if name == "shelf":
        w, d, h = u(0.8, 1.6), u(0.3, 0.45), u(1.0, 2.1)
        sides: list[Box] = [(x * w / 2, d / 2, 0, 0.03, d, h) for x in (-1, 1)]
        return [(0, 0.03, 0, w, 0.02, h), *sides, *((0, d / 2, z, w, d, 0.03) for z in np.linspace(0.05, h, 5))]
    if name == "plant":
        h = u(0.7, 1.4)
        return [
            (0, 0, 0, 0.3, 0.3, 0.3),
            *((u(-0.22, 0.22), u(-0.22, 0.22), u(0.3, h), 0.12, 0.12, 0.07) for _ in range(25)),
        ]
    panels = {
        "door": (0, 0, 0, u(0.8, 1.0), u(0.04, 0.12), u(2.0, 2.15)),
        "window": (0, 0, u(0.8, 1.1), u(0.9, 1.7), u(0.02, 0.06), u(1.0, 1.3)),
        "board": (0, 0, u(0.9, 1.2), u(1.0, 1.8), u(0.04, 0.08), u(0.7, 1.0)),
    }
    return [panels[name] if name in panels else (0, 0, 0, u(0.15, 0.45), u(0.15, 0.4), u(0.08, 0.4))]


def _furnish(size: np.ndarray, rng: np.random.Generator) -> list[_Thing]:
    (width, depth, height), things = size, []
    footprints: list[tuple[np.ndarray, float]] = []

    def add(name: str, x: float, y: float, z: float, heading: float, boxes: list[Box]) -> _Thing:
        colour = rng.choice(_PALETTES[name]) + rng.normal(0, 10, 3)
        things.append(_Thing(name, np.array([x, y, z]), heading, boxes, colour))
        return things[-1]

    def claim(place: np.ndarray, radius: float) -> bool:
        free = all(np.linalg.norm(place - other) > radius + reach for other, reach in footprints)
        footprints.extend([(place, radius)] if free else [])
        return free

    add("floor", width / 2, depth / 2, -0.1, 0, [(0, 0, 0, width + 1, depth + 1, 0.1)])
    add("ceiling", width / 2, depth / 2, height, 0, [(0, 0, 0, width + 1, depth + 1, 0.1)])
    walls = [
        (add("wall", x, y, 0, n * np.pi / 2, [(length / 2, -0.05, 0, length + 1, 0.1, height)]), length)
        for n, (x, y, length) in enumerate([(0, 0, width), (width, 0, depth), (width, depth, width), (0, depth, depth)])
    ]
    for name in ("door", "window", "board", "sofa", "shelf", "window", "shelf")[: rng.integers(5, 8)]:
        boxes = _shape(name, rng)
        for _ in range(20):
            (wall, length), half = walls[rng.integers(4)], boxes[0][3] / 2
            place = wall.position + wall.rotation[:, 0] * rng.uniform(half + 0.1, length - half - 0.1)
            if claim(place[:2], half + 0.1):
                add(name, place[0], place[1], 0, wall.heading, boxes)
                break
    for name in ("table", "table", "plant", "chair", "clutter", "clutter", "clutter"):
        boxes = _shape(name, rng)
        for _ in range(20):
            place, half = rng.uniform(0.9, size[:2] - 0.9), boxes[0][3] / 2
            if claim(place, half + 0.15):
                thing = add(name, place[0], place[1], 0, rng.uniform(0, 2 * np.pi), boxes)
                for side in (-1, 1) if name == "table" else ():
                    x, y, _ = thing.position + thing.rotation @ [
                        rng.uniform(-0.3, 0.3),
                        side * (boxes[0][4] / 2 + 0.15),
                        0,
                    ]
                    add("chair", x, y, 0, thing.heading + (side > 0) * np.pi + rng.normal(0, 0.3), _shape("chair", rng))
                    x, y, _ = thing.position + thing.rotation[:, 0] * side * half / 2
                    add("clutter", x, y, boxes[0][2] + 0.04, rng.uniform(0, np.pi), _shape("clutter", rng))
                break
    return things


def _cast(things: list[_Thing], origin: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit ray's (N, 3) distance to the first box that it enters, and that box's thing."""
    distance, hit = np.full(len(rays), np.inf), np.zeros(len(rays), np.int64)

    def enter(low: np.ndarray, high: np.ndarray, inverse: np.ndarray) -> np.ndarray:
        a, b = low[:, None] * inverse, high[:, None] * inverse
        near, far = np.minimum(a, b).max(0), np.maximum(a, b).min(0)
        return np.where((near < far) & (far > 0), near, np.inf)

    for number, thing in enumerate(things):
        inverse, boxes = 1 / (thing.rotation.T @ rays.T), np.array(thing.boxes)
        low = boxes[:, :3] - boxes[:, 3:] * [0.5, 0.5, 0] - (origin - thing.position) @ thing.rotation
        high = low + boxes[:, 3:]
        aimed = np.flatnonzero(enter(low.min(0), high.max(0), inverse) < distance)
        near = np.min([enter(a, b, inverse[:, aimed]) for a, b in zip(low, high)], 0)
        closer = (near > 0) & (near < distance[aimed])
        distance[aimed[closer]], hit[aimed[closer]] = near[closer], number
    return distance, hit


def generate_room(seed: int, points: int = 60_000) -> tuple[Scan, np.ndarray, np.ndarray]:
    """A room seen from three stations: the scan, each point's code in `ROOM_CLASSES`, and its object's number."""
    rng = np.random.default_rng(seed)
    size = rng.uniform([5, 4.5, 2.5], [7.5, 6, 3.2])
    things = _furnish(size, rng)
    # Spare rays let the crowded surroundings of each station be thinned, as scanners' software does.
    parts = []
    for _ in range(3):
        station = np.r_[rng.uniform(1.2, size[:2] - 1.2), rng.uniform(1.5, 1.8)]
        rays = rng.normal(size=(points, 3))
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        distance, hit = _cast(things, station, rays)
        parts.append((station + rays * (distance + rng.normal(0, 0.004, points))[:, None], hit, distance))
    xyz, hit, distance = map(np.concatenate, zip(*parts))
    kept = rng.choice(len(xyz), points, replace=False, p=distance**1.5 / (distance**1.5).sum())
    xyz, hit = xyz[kept], hit[kept]
    light = 0.88 + 0.06 * np.sin(xyz @ rng.normal(0, 1.2, (3, 3)) + rng.uniform(0, 6, 3)).sum(1, keepdims=True)
    rgb = np.array([thing.colour for thing in things])[hit] * light + rng.normal(0, 7, (points, 3))
    codes = np.array([ROOM_CLASSES[thing.name] for thing in things])[hit]
    return Scan(xyz, {"rgb": rgb.clip(0, 255).astype(np.uint8)}), codes, hit
