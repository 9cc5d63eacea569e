"""Hands freed memory back to the system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """glibc keeps freed arrays of up to 32 MB for later use. Beside a large window they add up."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
