"""A scan in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mmaad.errors import InputError

MAX_POINTS = 20_000_000  # in a file that has to be held whole
CHUNK = 500_000  # points that are read at a time
CHANNELS = ("rgb", "intensity", "returns")
_ENOUGH_TO_VARY = 100  # in fewer points, a real channel may be constant by chance


@dataclass(frozen=True)
class Scan:
    """What the sensor measured. It holds no classes, so none can reach a method by accident.

    Attributes:
        xyz: (N, 3) float64, in the file's order and units. Rows may be NaN or infinite.
        channels: some of `rgb` (N, 3) and `intensity` (N,), as the file has them; and `returns` (N, 2), the
            return's number and its pulse's number of returns.
        units: metres in one unit of x, y and z.
        whole: if this is a tile, a sample of its file. That then decides all that is decided once a file.
    """

    xyz: np.ndarray
    channels: dict[str, np.ndarray] = field(default_factory=dict)
    units: tuple[float, float, float] = (1.0, 1.0, 1.0)
    whole: "Scan | None" = None

    def __len__(self) -> int:
        return len(self.xyz)

    @property
    def _file(self) -> "Scan":
        return self if self.whole is None else self.whole

    def varies(self, channel: str) -> bool:
        values = self._file.channels.get(channel)
        return values is not None and bool((values != values[:1]).any())

    def has(self, channel: str) -> bool:
        """Colour or intensity that is the same on every point is only a placeholder, and does not count."""
        may_be_constant = channel == "returns" or len(self._file) < _ENOUGH_TO_VARY
        return channel in self.channels and (may_be_constant or self.varies(channel))

    def take(self, rows: np.ndarray | slice) -> "Scan":
        return replace(self, xyz=self.xyz[rows], channels={name: v[rows] for name, v in self.channels.items()})

    def chunks(self) -> Iterator["Scan"]:
        return (self.take(slice(start, start + CHUNK)) for start in range(0, len(self), CHUNK))

    def finite(self) -> tuple["Scan", np.ndarray]:
        """The points that have coordinates, and their rows."""
        if np.isfinite(self.xyz).all():
            return self, np.arange(len(self))
        rows = np.flatnonzero(np.isfinite(self.xyz).all(1))
        return self.take(rows), rows

    def local(self) -> np.ndarray:
        """Finite coordinates in float32 metres about the file's median, which no stray point can drag away."""
        middle = len(self._file) // 2
        origin = [np.partition(column, middle)[middle] for column in self._file.xyz.T]
        return np.ascontiguousarray((self.xyz - origin) * self.units, np.float32)

    def colour(self) -> np.ndarray:
        """(N, 3) in 0-255. Sixteen-bit fields often hold 8-bit values, so the file's largest value decides."""
        rgb, top = np.nan_to_num(self.channels["rgb"]), np.nan_to_num(self._file.channels["rgb"]).max(initial=0)
        if rgb.dtype.kind == "f" and top <= 1:
            return np.rint(255 * rgb).clip(0, 255).astype(np.uint8)
        return (rgb // 256 if top > 255 else rgb).clip(0, 255).astype(np.uint8)

    def intensity_quantiles(self) -> np.ndarray:
        """(N,) in 0-1 within the file, so that the sensor's scale does not matter. Equal values share one."""
        values, ordered = self.channels["intensity"], np.sort(self._file.channels["intensity"])
        small = values.dtype.kind == "u" and values.itemsize <= 2
        levels, level_of = (np.arange(1 << 16), values) if small else np.unique(values, return_inverse=True)
        below, up_to = np.searchsorted(ordered, levels), np.searchsorted(ordered, levels, "right")
        return ((below + up_to) / 2 / len(ordered)).astype(np.float32)[level_of]


def missing_channel(source: object, lack: str) -> InputError:
    return InputError(f"{source}: {lack}, and the model needs it; train a model without that channel")


def join_scans(parts: Sequence[Scan]) -> Scan:
    """Parts with the first one's channels, end to end."""
    channels = {name: np.concatenate([part.channels[name] for part in parts]) for name in parts[0].channels}
    return replace(parts[0], xyz=np.concatenate([part.xyz for part in parts]), channels=channels)
