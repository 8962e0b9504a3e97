"""Principal axes and scaled lengths, inlined into the descriptors' kernels."""

import numpy as np

from mmaad.ops.threads import inlined

Symmetric = tuple[float, float, float, float, float, float]  # xx, xy, xz, yy, yz, zz


@inlined
def squash(length: float, unit: float) -> float:
    """Like a logarithm of `length / unit`, but smooth through zero and cheap: t / sqrt(1 + |t|), twice."""
    t = length / unit
    t = t / np.sqrt(1 + abs(t))
    return t / np.sqrt(1 + abs(t))


@inlined
def _cosine_of_a_third(cosine: float) -> float:
    """`cos(arccos(cosine) / 3)`, several times as fast. It is 1/2 + u, where u sqrt(6 + 4u) = sqrt(1 + cosine)."""
    s = np.sqrt(1 + cosine)
    u = s * (0.408248 + s * (-0.0537 + s * 0.01063))
    for _ in range(2):
        u -= (u * u * (6 + 4 * u) - s * s) / (12 * u * (1 + u) + 1e-30)
    return min(0.5 + u, 1.0)


@inlined
def deviations(c: Symmetric) -> tuple[float, float, float]:
    """The square roots of a covariance's eigenvalues, largest first, in closed form."""
    xx, xy, xz, yy, yz, zz = c
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-30
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    cosine = _cosine_of_a_third(min(1.0, max(-1.0, determinant / (2 * spread * spread * spread))))
    high, low = mean + 2 * spread * cosine, mean - spread * (cosine + np.sqrt(3 * (1 - cosine * cosine)))
    return np.sqrt(max(high, 0.0)), np.sqrt(max(3 * mean - high - low, 0.0)), np.sqrt(max(low, 0.0))


@inlined
def principal_axis(c: Symmetric, deviation: float) -> tuple[float, float, float]:
    """The unit eigenvector for `deviation ** 2`, pointing up: the longest cross product of rows of C - λI."""
    xx, xy, xz, yy, yz, zz = c
    xx, yy, zz = xx - deviation**2, yy - deviation**2, zz - deviation**2
    x, y, z, longest = 0.0, 0.0, 1.0, 1e-60
    for a, b, d in (
        (xy * yz - xz * yy, xz * xy - xx * yz, xx * yy - xy * xy),
        (xy * zz - xz * yz, xz * xz - xx * zz, xx * yz - xy * xz),
        (yy * zz - yz * yz, yz * xz - xy * zz, xy * yz - yy * xz),
    ):
        if a * a + b * b + d * d > longest:
            x, y, z, longest = a, b, d, a * a + b * b + d * d
    scale = (1.0 if z >= 0 else -1.0) / np.sqrt(x * x + y * y + z * z)
    return x * scale, y * scale, z * scale


@inlined
def normal(c: Symmetric, s2: float, s3: float, floor: float) -> tuple[float, float, float]:
    """The axis of least deviation. Points on a line span no plane, and get the vertical."""
    return principal_axis(c, s3) if s2 > floor else (0.0, 0.0, 1.0)
