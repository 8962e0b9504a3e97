"""Label in the browser."""

import os
import shlex
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

from mmaad.apis.options import check_seed
from mmaad.console import counted, say
from mmaad.errors import InputError
from mmaad.io.arrays import is_cloud
from mmaad.io.atomic import check_outputs
from mmaad.io.classes import ClassList, class_entries, table_path
from mmaad.io.files import PathLike, Paths, Words, find_scans, words
from mmaad.labeller.server import Server
from mmaad.labeller.session import Session

_PORT = 8765


def _listen(port: int | None) -> Server:
    try:
        return Server(_PORT if port is None else port)
    except (OSError, OverflowError) as error:
        if port is None:
            return Server(0)
        raise InputError(f"--port {port}: cannot be used ({error})") from error


def _next_commands(scans: Paths, labels: Path, columns: Words, keep: Words) -> list[str]:
    def named(place: Paths) -> str:
        return "SCAN" if is_cloud(place) else f"./{place}" if str(place).startswith("-") else str(place)

    places = list(map(named, [scans] if isinstance(scans, str | os.PathLike) or is_cloud(scans) else scans))
    options = [f"--{name}={','.join(words(value))}" for name, value in (("columns", columns), ("keep", keep)) if value]
    return [
        shlex.join(["mmaad", "train", *places, "--labels", named(labels), "-o", "model.pth", *options]),
        shlex.join(["mmaad", "predict", "model.pth", *places, "-o", "classified", *options]),
    ]


def label(
    scans: Paths,
    labels: PathLike,
    *,
    classes: ClassList | None = None,
    port: int | None = None,
    browser: bool = True,
    columns: Words = None,
    keep: Words = None,
    seed: int = 0,
) -> int:
    """Serve the labelling page until its Finish button or Ctrl-C, and return how many labels the click file has.

    Args:
        labels: the click file, which need not exist yet. Rounds are added to it as its open rows run low.
        classes: the classes to offer, as in "ground,wire=14". More can be added on the page.
        port: on loopback. The default is 8765, or a free one if that is taken.
        browser: open the page.
        columns, keep: as for every verb; see `mmaad.inspect`.
    """
    files, path = find_scans(scans, columns, keep), Path(labels)
    check_outputs([path, table_path(path)], [part for file in files for part in file.inputs])
    check_seed(seed)
    with _listen(port) as server, closing(Session(files, path, class_entries(classes), seed)) as server.session:
        server.commands, address = _next_commands(scans, path, columns, keep), f"http://127.0.0.1:{server.server_port}/"
        if elsewhere := list(server.session.answers.located.values()).count(None):
            say(f"Left out {counted(elsewhere, 'click')} on scans that were not passed.")
        say(f"Label at {address}\nEach answer is saved to {path} at once. Press Finish there, or Ctrl-C here, to stop.")
        with suppress(KeyboardInterrupt):
            if browser:
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # some browsers block
            server.serve_forever()
    count = sum(click.is_label for click in server.session.answers.clicks())
    say(f"\n{path} has {counted(count, 'label')}. Next:\n\n" + "\n".join(f"  {line}" for line in server.commands))
    return count
