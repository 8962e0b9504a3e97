"""Compile CPU kernels and spread them over threads.

Kernels release the GIL and run on a plain thread pool, because numba's `parallel=True` aborts or hangs
forked loader workers.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")
_busy = threading.local()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use and keep the machine code on disk."""
    return numba.njit(nogil=True, cache=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is compiled into kernels. Numba notices an edit only in the kernel's own file."""
    return numba.njit(inline="always", error_model="numpy")(function)


def thread_count() -> int:
    """torch's thread count once torch is loaded, else the number of cores that the process may use."""
    if getattr(_busy, "inside", False):
        return 1
    torch = sys.modules.get("torch")
    return int(torch.get_num_threads() if torch else numba.config.NUMBA_DEFAULT_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(pid: int, workers: int) -> ThreadPoolExecutor:
    """One pool a process: threads do not survive a fork."""
    return ThreadPoolExecutor(workers, thread_name_prefix="mmaad")


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` on several threads, the caller's among them. Nested calls run serially."""
    threads = thread_count()
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    results: dict[int, R] = {}
    queue = iter(range(len(items)))

    def drain() -> None:
        _busy.inside = True
        try:
            for position in queue:
                results[position] = function(items[position])
        finally:
            _busy.inside = False

    helpers = [_pool(os.getpid(), threads - 1).submit(drain) for _ in range(min(threads, len(items)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[position] for position in range(len(items))]


def in_ranges(function: Callable[..., None], total: int, grain: int, *args: Any) -> None:
    """Call `function(start, stop, *args)` on ranges of at least `grain` that cover `range(total)`."""
    threads = thread_count()
    parts = 1 if threads == 1 else max(1, min(4 * threads, total // max(grain, 1)))
    thread_map(lambda part: function(total * part // parts, total * (part + 1) // parts, *args), range(parts))
