"""A cache of arrays on disk, in the folder `MMAAD_CACHE` or else the user's cache folder."""

import hashlib
import os
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

import mmaad
from mmaad.io.atomic import replacing

MOST_BYTES = 1 << 30


def cache_path(*parts: str | np.ndarray) -> Path:
    """The entry for `parts`, which must be all that its content depends on besides mmaad's version."""
    digest = hashlib.sha256(mmaad.__version__.encode())
    for part in parts:
        digest.update(repr(part if isinstance(part, str) else (part.shape, part.dtype)).encode())
        digest.update(b"" if isinstance(part, str) else np.ascontiguousarray(part).data)
    return Path(os.environ.get("MMAAD_CACHE") or user_cache_path("mmaad"), "features", f"{digest.hexdigest()[:40]}.npz")


def read_cached(path: Path) -> dict[str, np.ndarray] | None:
    """None if the entry is missing or damaged."""
    try:
        with np.load(path) as entry:
            arrays = dict(entry)
        path.touch()
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
    return arrays


def write_cached(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """Store an entry where only this user can read it, and drop the least recently used beyond the cap.

    A cache that cannot be written is done without.
    """
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as stream:
            np.savez(stream, **arrays)  # type: ignore[arg-type]
        total = 0
        for entry in sorted(path.parent.glob("*.npz"), key=lambda entry: -entry.stat().st_mtime):
            total += entry.stat().st_size
            if total > MOST_BYTES:
                entry.unlink()
