"""A default-deny seccomp filter. It closes what Landlock leaves open: sockets, signals, chmod, fork, exec."""

import ctypes
import errno
import os
import struct
from itertools import groupby
from typing import NamedTuple

from toolkiln_sandbox.guest.walls import libc
from toolkiln_sandbox.guest.walls.syscalls import ALWAYS_ALLOWED, CHECKED, TO_EXEC, Numbers

# Each machine's column in the syscall tables, and its AUDIT_ARCH value.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _ERRNO, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_NUMBER_OFFSET, _ARCH_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2

_CLONE_THREAD, _CLONE_FILES, _CLONE_NAMESPACES = 0x10000, 0x400, 0x7E020000
_MSG_FASTOPEN = 0x20000000
_AF_UNIX, _SOCK_STREAM, _SOL_SOCKET, _IPPROTO_TCP = 1, 1, 1, 6


class _Is(NamedTuple):
    """Holds when one 32-bit half of an argument, masked, is among `values`."""

    argument: int
    values: tuple[int, ...]
    mask: int = 0xFFFFFFFF
    high_half: bool = False


def _no_sly_truncation(flags: int) -> list[list[_Is]]:
    # Before ABI 3, Landlock checks O_TRUNC only when the file is opened for writing.
    return [[_Is(flags, (0,), os.O_TRUNC)], [_Is(flags, (os.O_WRONLY, os.O_RDWR), os.O_ACCMODE)]]


_THREAD = _CLONE_THREAD | _CLONE_FILES

# A call is allowed when every condition of any one of its lists holds.
_ALLOWED_IF = {
    "open": _no_sly_truncation(1),
    "openat": _no_sly_truncation(2),
    "clone": [[_Is(0, (_THREAD,), _THREAD | _CLONE_NAMESPACES)]],
    "socketpair": [[_Is(0, (_AF_UNIX,)), _Is(1, (_SOCK_STREAM,), 0xF)]],
    # With an address or fast open, a socket from the host could be aimed at another server.
    "sendto": [[_Is(3, (0,), _MSG_FASTOPEN), _Is(4, (0,)), _Is(4, (0,), high_half=True)]],
    "sendmsg": [[_Is(2, (0,), _MSG_FASTOPEN)]],
    "setsockopt": [
        # REUSEADDR, KEEPALIVE, LINGER, RCVTIMEO, SNDTIMEO
        [_Is(1, (_SOL_SOCKET,)), _Is(2, (2, 9, 13, 20, 21))],
        # NODELAY, KEEPIDLE, KEEPINTVL, KEEPCNT
        [_Is(1, (_IPPROTO_TCP,)), _Is(2, (1, 4, 5, 6))],
    ],
    # TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
    "ioctl": [[_Is(1, (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451))]],
    # DUPFD, GETFD, SETFD, GETFL, SETFL, the record locks that SQLite takes, DUPFD_CLOEXEC
    "fcntl": [[_Is(1, (0, 1, 2, 3, 4, 5, 6, 7, 1030))]],
    "prlimit64": [[_Is(0, (0,))]],
    # SET_NAME, GET_NAME
    "prctl": [[_Is(0, (15, 16))]],
}
# A filter cannot read these calls' structs. ENOSYS makes libc fall back to ones that it can check.
_ABSENT = ("clone3", "openat2")


class Filter:
    """Compiled once in the fork server, installed in each child."""

    def __init__(self, machine: str, *, may_exec: bool = False) -> None:
        program = _compile(machine, ALWAYS_ALLOWED | TO_EXEC if may_exec else ALWAYS_ALLOWED)
        self._instructions = ctypes.create_string_buffer(b"".join(program))
        self._header = struct.pack("HP", len(program), ctypes.addressof(self._instructions))

    def install(self) -> None:
        libc.call("prctl", _PR_SET_SECCOMP, _MODE_FILTER, self._header, 0, 0)


def _compile(machine: str, allowed: Numbers = ALWAYS_ALLOWED) -> list[bytes]:
    column, audit_arch = MACHINES[machine]
    deny = [_op(_RETURN, _ERRNO | errno.EPERM)]
    verdicts = {numbers[column]: [_op(_RETURN, _ALLOW)] for numbers in allowed.values()}
    for name, numbers in CHECKED.items():
        if name in _ABSENT:
            verdicts[numbers[column]] = [_op(_RETURN, _ERRNO | errno.ENOSYS)]
        else:
            verdicts[numbers[column]] = [op for conditions in _ALLOWED_IF[name] for op in _allow_if(conditions)] + deny
    # One past the highest, so that the last range denies all that lies above.
    every = range(max(filter(None, verdicts)) + 2)
    ranges = [(next(numbers), verdict) for verdict, numbers in groupby(every, lambda one: verdicts.get(one, deny))]
    return [
        _op(_LOAD, _ARCH_OFFSET),
        _op(_JUMP_IF_EQUAL, audit_arch, if_true=1),
        _op(_RETURN, _KILL),
        _op(_LOAD, _NUMBER_OFFSET),
        *_search(ranges),
    ]


def _search(ranges: list[tuple[int, list[bytes]]]) -> list[bytes]:
    """A binary search, since installing a filter makes the kernel run it for every call that exists."""
    if len(ranges) == 1:
        return ranges[0][1]
    middle = len(ranges) // 2
    below = _search(ranges[:middle])
    return [_op(_JUMP_IF_AT_LEAST, ranges[middle][0], if_true=len(below)), *below, *_search(ranges[middle:])]


def _allow_if(conditions: list[_Is]) -> list[bytes]:
    """Allow the call if all conditions hold, else fall through to whatever follows."""
    rest = [_op(_RETURN, _ALLOW)]
    for condition in reversed(conditions):
        offset = _ARGUMENTS_OFFSET + 8 * condition.argument + 4 * condition.high_half
        *others, last = condition.values
        rest = [
            _op(_LOAD, offset),
            _op(_AND, condition.mask),
            *_skip_next_if_among(others),
            _op(_JUMP_IF_EQUAL, last, if_false=len(rest)),
            *rest,
        ]
    return rest


def _skip_next_if_among(values: list[int]) -> list[bytes]:
    return [_op(_JUMP_IF_EQUAL, value, if_true=len(values) - index) for index, value in enumerate(values)]


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, if_true, if_false, value)
