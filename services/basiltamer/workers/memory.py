"""glibc keeps what a process once needed, such as an estimate's temporaries. Elsewhere, no-ops."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def map_large_arrays() -> None:
    """So they go back to the system when freed. Smaller ones come too often to be worth that."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)


def return_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
