"""The record that a folder keeps of mmaad's predictions in it: one hidden note a file.

It lets a folder search skip them, `predict` replace its own earlier files and no others, and a rerun skip what is done.
"""

from collections.abc import Iterable
from pathlib import Path

from mmaad.io.atomic import write_text

_NOTES = ".mmaad"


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


def finish_output(path: Path, origin: str) -> None:
    """Note that `path` is whole, and was made from `origin`: a digest of the model, the inputs and the options."""
    write_text(_note(path), _stamp(path, origin).decode())


def is_finished(path: Path, origin: str) -> bool:
    return path.exists() and _note(path).exists() and _note(path).read_bytes() == _stamp(path, origin)
