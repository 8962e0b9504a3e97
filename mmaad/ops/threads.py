"""Compile CPU kernels and spread them over threads.

Kernels release the GIL and run on a plain thread pool, because numba's `parallel=True` aborts or hangs
forked loader workers.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")
_busy = threading.local()
_blas_turn = threading.Lock()  # its number of threads is one setting for the process


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use and keep the machine code on disk."""
    return numba.njit(nogil=True, cache=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is compiled into kernels. Numba notices an edit only in the kernel's own file."""
    return numba.njit(inline="always", error_model="numpy")(function)


def usable_cores() -> int:
    return int(numba.config.NUMBA_DEFAULT_NUM_THREADS)  # type: ignore[attr-defined]


def thread_count() -> int:
    """torch's thread count once torch is loaded, and never more than the cores that the process may use."""
    if getattr(_busy, "inside", False):
        return 1
    torch = sys.modules.get("torch")
    return min(torch.get_num_threads(), usable_cores()) if torch else usable_cores()


@cache
def _pool(pid: int) -> ThreadPoolExecutor:
    """One pool a process, since threads do not survive a fork. It starts them as they are needed."""
    return ThreadPoolExecutor(256, thread_name_prefix="mmaad")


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

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(threads, len(items)) - 1)]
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


def two_at_a_time(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` for long jobs that use torch: two run side by side, each on half the threads.

    So the serial parts of one overlap with the other. More at a time would take more memory.
    """
    import torch

    before, threads, rest = torch.get_num_threads(), thread_count(), iter(items)
    first = list(islice(rest, 2 if threads > 1 else 0))
    numbered, turn, results = enumerate(chain(first, rest)), threading.Lock(), dict[int, R]()
    stop = threading.Event()

    def drain(share: int) -> None:
        torch.set_num_threads(share)
        try:
            while not stop.is_set():
                with turn:
                    entry = next(numbered, None)
                if entry is None:
                    break
                results[entry[0]] = function(entry[1])
        finally:
            stop.set()

    if len(first) < 2:
        return [function(item) for _, item in numbered]
    helper = _pool(os.getpid()).submit(copy_context().run, drain, threads // 2)
    try:
        drain(threads - threads // 2)
    finally:
        wait([helper])
        torch.set_num_threads(before)
    helper.result()
    return [results[position] for position in range(len(results))]


def side_by_side(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    """Two independent jobs at once, if there are threads for it. Each may still spread its kernels over them all."""
    if thread_count() == 1:
        return first(), second()
    helper = _pool(os.getpid()).submit(second)
    try:
        return first(), helper.result()
    finally:
        wait([helper])


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (numba's products are SciPy's)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def in_parts(function: Callable[..., None], total: int, parts: int, *args: Any) -> None:
    """Call `function(part, start, stop, *args)` for a kernel that multiplies matrices, and keeps sums for each part."""
    with _blas_turn, _blas().limit(limits=1):
        thread_map(lambda part: function(part, total * part // parts, total * (part + 1) // parts, *args), range(parts))
