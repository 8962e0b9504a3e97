"""The record that a folder keeps of mmaad's predictions in it: one hidden note a file.

It lets a folder search skip them, `predict` replace its own earlier files and no others, and a rerun skip what is done.
Beside each note is the entropy of a sample of the points, for the report.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mmaad.io.atomic import write_bytes, write_text

_NOTES = ".mmaad"
_PICTURED = 200_000


def _note(path: Path) -> Path:
    return path.parent / _NOTES / f"{path.name}.note"


def _stamp(path: Path, origin: str) -> bytes:
    return f"{origin} {path.stat().st_size} {path.stat().st_mtime_ns}".encode()


def own_outputs(paths: Iterable[Path]) -> set[Path]:
    """Those of `paths` that mmaad wrote."""
    return {path for path in paths if _note(path).exists()}


def is_replaceable(path: Path) -> bool:
    """Whether `path` is free, or is mmaad's own output and has not been changed since."""
    if not path.exists() or not _note(path).exists():
        return not path.exists()
    note = _note(path).read_bytes()
    return not note or note.endswith(_stamp(path, ""))


def claim_output(path: Path) -> None:
    """Call before writing `path`, so that an interruption cannot leave it unlisted."""
    write_text(_note(path), "")


def pictured_rows(count: int) -> range:
    """The rows of a scan that a report shows."""
    return range(0, count, -(-count // _PICTURED))


def read_entropy(path: Path) -> np.ndarray | None:
    """In 0-1 for the `pictured_rows` of a prediction; None if mmaad did not write that as it is."""
    saved = _note(path).with_suffix(".entropy")
    whole = saved.exists() and _note(path).exists() and _note(path).read_bytes().endswith(_stamp(path, ""))
    return np.fromfile(saved, np.uint8) / 255 if whole else None


def finish_output(path: Path, origin: str, entropy: np.ndarray) -> None:
    """Note that `path` is whole, and was made from `origin`: a digest of the model, the inputs and the options."""
    write_bytes(_note(path).with_suffix(".entropy"), entropy.tobytes())
    write_text(_note(path), _stamp(path, origin).decode())


def is_finished(path: Path, origin: str) -> bool:
    return path.exists() and _note(path).exists() and _note(path).read_bytes() == _stamp(path, origin)
