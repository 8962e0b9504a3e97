"""A process that runs functions one at a time, and ends when its parent does, however that ends.

Unlike `multiprocessing`, it never imports the user's script a second time.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from mmaad.console import quiet
from mmaad.errors import InputError

R = TypeVar("R")


class Worker:
    """Its functions may leave files in `tempfile.gettempdir()`, which is private and goes when it ends."""

    def __init__(self, niceness: int) -> None:
        start = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve({niceness})"
        self._process = subprocess.Popen(
            [sys.executable, "-c", start, *sys.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._turn = threading.Lock()

    def __call__(self, function: Callable[..., R], *arguments: Any) -> R:
        """Any failure comes back as an `InputError`, whose text is fit for the page."""
        assert self._process.stdin and self._process.stdout
        with self._turn:
            try:
                pickle.dump((function, arguments), self._process.stdin)
                self._process.stdin.flush()
                problem, result = pickle.load(self._process.stdout)  # from our own child
            except (EOFError, OSError, ValueError) as error:
                raise InputError(
                    "a background process has ended, perhaps for lack of memory; restart mmaad label"
                ) from error
        if problem:
            raise InputError(problem)
        return result

    def close(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        self._process.wait()


def serve(niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    scratch, jobs = tempfile.TemporaryDirectory(prefix="mmaad-", ignore_cleanup_errors=True), SimpleQueue[Any]()
    tempfile.tempdir = scratch.name

    def listen() -> None:
        try:
            with suppress(EOFError):
                while True:
                    jobs.put(pickle.load(sys.stdin.buffer))
        finally:
            scratch.cleanup()
            os._exit(0)  # in the middle of a job too: every write is atomic

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments = jobs.get()
        reply: tuple[str | None, Any]
        try:
            with quiet():
                reply = None, function(*arguments)
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                traceback.print_exc()
            reply = str(error) or repr(error), None
        pickle.dump(reply, replies)
        replies.flush()
