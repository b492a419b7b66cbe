"""The few kernel calls that Python's `os` module lacks."""

import ctypes
import os
import sys

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long
_NAMES = ("syscall", "prctl", "capset", "unshare", "mount")
# Looked up here, in the fork server, and not in each child.
_FUNCTIONS = {name: getattr(_libc, name) for name in _NAMES if sys.platform == "linux"}


def call(function: str, *arguments: int | bytes | None) -> int:
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = _FUNCTIONS[function](*widened)
    if result < 0:
        error = ctypes.get_errno()
        raise OSError(error, os.strerror(error))
    return result
