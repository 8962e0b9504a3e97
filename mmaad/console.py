"""Messages on standard output and progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")
_QUIET = ContextVar("quiet", default=False)
_SECONDS_BETWEEN_LINES = 10


@contextmanager
def quiet() -> Iterator[None]:
    """Silence mmaad's messages and progress bars inside the block."""
    token = _QUIET.set(True)
    try:
        yield
    finally:
        _QUIET.reset(token)


def say(text: str) -> None:
    """Print a message, unless silenced."""
    if not _QUIET.get():
        print(text, flush=True)


_said: set[str] = set()


def say_once(text: str, key: str | None = None) -> None:
    """As `say`, on standard error, and only the first time for this text or key."""
    if not _QUIET.get() and (key or text) not in _said:
        _said.add(key or text)
        print(text, file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    """`counted(2, "scan")` is "2 scans"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Yield a function to call after each of `total` steps, or with a number of steps.

    A terminal gets a bar with the time left. A log gets a line every ten seconds.
    """
    if _QUIET.get():
        yield lambda steps=1: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda steps=1: bar.advance(task, steps)
    else:
        start = shown = time.monotonic()
        done = 0

        def advance(steps: int = 1) -> None:
            nonlocal done, shown
            done, now = done + steps, time.monotonic()
            if done and now - shown >= _SECONDS_BETWEEN_LINES:
                shown, left = now, timedelta(seconds=round((now - start) * (total - done) / done))
                print(f"{title}: {done / total:.0%}, {left} left", file=sys.stderr, flush=True)

        yield advance


def track(items: Sequence[T], title: str) -> Iterator[T]:
    """Iterate with progress."""
    with progress(title, len(items)) as advance:
        for item in items:
            yield item
            advance()
