"""Compile CPU kernels and spread them over threads.

Kernels release the GIL and run on torch's threads or a plain pool, because numba's `parallel=True` aborts or hangs
forked loader workers.
"""

import ctypes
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
_FIRST_PID, _CALLBACK = os.getpid(), ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # OpenMP does not survive a fork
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


@cache
def _torchs_team() -> Any:
    """The call that starts torch's own OpenMP threads, on Linux.

    They spin for a while after each of torch's operators, and would take a core from any other thread.
    """
    return (
        getattr(ctypes.CDLL(sys.modules["torch"]._C.__file__), "GOMP_parallel", None)
        if sys.platform == "linux"
        else None
    )


def _on_threads(function: Callable[[], None], count: int) -> None:
    if (
        "torch._C" in sys.modules
        and os.getpid() == _FIRST_PID
        and not getattr(_busy, "beside", False)
        and _torchs_team()
    ):
        _torchs_team()(_CALLBACK(lambda _: function()), None, count, 0)
    else:
        helpers = [_pool(os.getpid()).submit(function) for _ in range(count - 1)]
        function()
        wait([helper for helper in helpers if not helper.cancel()])


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` on several threads, the caller's among them. Nested calls run serially."""
    threads = thread_count()
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    results, failures, queue = dict[int, R](), list[BaseException](), iter(range(len(items)))

    def drain() -> None:
        try:
            _busy.inside = True
            for position in queue:
                if not failures:
                    results[position] = function(items[position])
        except BaseException as failure:  # it cannot cross OpenMP's frames
            failures.append(failure)
        finally:
            _busy.inside = False

    _on_threads(drain, threads)
    if failures:
        raise failures[0]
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

    def beside(job: Callable[[], Any]) -> Any:
        _busy.beside = True
        try:
            return job()
        finally:
            _busy.beside = False

    helper = _pool(os.getpid()).submit(beside, second)
    try:
        return beside(first), helper.result()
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
