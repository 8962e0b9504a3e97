"""The list that a folder keeps of mmaad's predictions in it.

It lets a folder search skip them, and lets `predict` replace its own earlier files and no others.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from mmaad.errors import InputError
from mmaad.io.atomic import write_text

_LIST = ".mmaad-outputs.json"


def _names(folder: Path) -> set[str]:
    path = folder / _LIST
    try:
        return set(json.loads(path.read_bytes())) if path.exists() else set()
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: is damaged ({error}); delete it") from error


def own_outputs(paths: Iterable[Path]) -> set[Path]:
    """Those of `paths` that mmaad wrote."""
    paths = list(paths)
    names = {folder: _names(folder) for folder in {path.parent for path in paths}}
    return {path for path in paths if path.name in names[path.parent]}


def record_output(path: Path) -> None:
    """Call before writing `path`, so that an interruption cannot leave it unlisted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / f"{_LIST}.lock"):
        write_text(path.parent / _LIST, json.dumps(sorted(_names(path.parent) | {path.name})))
