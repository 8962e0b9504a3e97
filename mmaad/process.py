"""Settings for a process that is mmaad's own, such as the command's. Importing mmaad changes none."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # glibc's numbers for them


def reuse_freed_memory() -> None:
    """glibc hands every large block back to the kernel, which must clear it again for the next step or tile."""
    if platform.libc_ver()[0] == "glibc":
        for setting, value in ((_TRIM_THRESHOLD, 1 << 30), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(setting, value)
