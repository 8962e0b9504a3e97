"""Outputs appear whole or not at all, and never in an input's place."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mmaad.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path`. What the block writes there takes the place of `path` when it ends."""
    path = path.resolve()  # write through a link, not over it
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield partial
        with partial.open("rb+") as stream:
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error  # name the output, not its stand-in
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, *parts: bytes) -> None:
    with replacing(path) as partial, partial.open("wb") as stream:
        stream.writelines(parts)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically, with the line ends as given."""
    write_bytes(path, text.encode())


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that is an input under any name, or that cannot be written."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    taken = {identity(path): path for path in inputs if path.exists()}
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output}: is a folder; name a file")
        if output.exists() and identity(output) in taken:
            raise InputError(f"{output}: would replace the input {taken[identity(output)]}; choose another output")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{output}: cannot be written, because {folder} is not a writable folder")


def check_named(output: Path, suffix: str, inputs: Iterable[Path] = ()) -> None:
    """`check_outputs` for a picture or a page. Its suffix must fit, so that a slip cannot replace a scan."""
    if output.suffix.lower() != suffix:
        raise InputError(f"{output}: must end in {suffix}")
    check_outputs([output], inputs)
