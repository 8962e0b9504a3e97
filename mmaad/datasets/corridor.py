"""A generated aerial scan of a power-line corridor, whose wires and pylons are very rare."""

import numpy as np

from mmaad.io.scan import Scan

CORRIDOR_CLASSES = {"ground": 2, "shrub": 4, "tree": 5, "building": 6, "wire": 14, "pylon": 15}
_LENGTH, _WIDTH, _PYLON = 300.0, 80.0, 24.0  # metres
_RARE = 0.0005  # the share of wires and pylons together


def generate_corridor(seed: int, points: int = 400_000) -> tuple[Scan, np.ndarray, np.ndarray]:
    """The scan, each point's code in `CORRIDOR_CLASSES`, and its object's number. The tallest trees top the wires."""
    rng = np.random.default_rng(seed)
    xyz = np.column_stack([rng.random((points, 2)) * [_LENGTH, _WIDTH], np.zeros(points)])
    codes, objects = np.full(points, CORRIDOR_CLASSES["ground"]), np.zeros(points, int)
    split = np.zeros(points, bool)  # whether the pulse had several returns
    for number, name in enumerate(["shrub"] * 200 + ["tree"] * 150 + ["building"] * 8, 1):
        aside = rng.choice([-1, 1]) * rng.uniform(0 if name == "shrub" else 12, _WIDTH / 2)
        offset = xyz[:, :2] - [rng.uniform(0, _LENGTH), _WIDTH / 2 + aside]
        if name == "building":
            half = rng.uniform(3, 7, 2)
            rows = np.flatnonzero((abs(offset) < half).all(1))
            xyz[rows, 2] = rng.uniform(3, 7) + rng.uniform(0, 0.7) * (half[1] - abs(offset[rows, 1]))
        else:
            radius, top = rng.uniform([0.7, 0.6], [2, 2]) if name == "shrub" else rng.uniform([2, 7], [5, 24])
            reach = np.hypot(*offset.T) / radius
            rows = np.flatnonzero((reach < 1) & (rng.random(points) < 0.75))
            xyz[rows, 2] = top * (0.4 + 0.6 * np.sqrt(1 - reach[rows] ** 2) * rng.beta(4, 1, len(rows)))
        codes[rows], objects[rows], split[rows] = CORRIDOR_CLASSES[name], number, name != "building"
    split &= rng.random(points) < 0.7
    pylon, wire = np.split(rng.choice(points, round(_RARE * points), replace=False), [round(0.4 * _RARE * points)])
    height = _PYLON * rng.random(len(pylon))
    legs = rng.choice([-1, 1], (len(pylon), 2)) * (2.2 - 1.8 * height / _PYLON)[:, None]
    xyz[pylon] = np.column_stack([legs[:, 0] + rng.choice([75, 225], len(pylon)), legs[:, 1] + _WIDTH / 2, height])
    along = rng.uniform(0, _LENGTH, len(wire))
    sag = 5 * (1 - (2 * ((along - 75) / 150 % 1) - 1) ** 2)
    xyz[wire] = np.column_stack([along, _WIDTH / 2 + rng.choice([-2, 2], len(wire)), _PYLON - 2 - sag])
    for rows, name in ((pylon, "pylon"), (wire, "wire")):
        codes[rows], objects[rows], split[rows] = CORRIDOR_CLASSES[name], 0, rng.random(len(rows)) < 0.8
    xyz[:, 2] += 3 * np.sin(xyz[:, 0] / 45) + 1.5 * np.cos(xyz[:, 1] / 20)
    brightness = np.where(split, 250, 400) * rng.lognormal(0, 0.25, objects.max() + 1)[objects]
    channels = {
        "intensity": (brightness * rng.lognormal(0, 0.35, points)).astype(np.uint16),
        "returns": np.column_stack([np.ones(points), 1 + split]).astype(np.uint8),
    }
    return Scan(xyz + rng.normal(0, 0.03, xyz.shape), channels), codes, objects
