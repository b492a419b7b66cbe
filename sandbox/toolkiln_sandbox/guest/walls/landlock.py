"""Landlock: which files a process may open. Constants are from linux/landlock.h."""

import os
import stat
import struct
import sys
from collections.abc import Iterable
from typing import NamedTuple

from toolkiln_sandbox.guest.walls import libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_RULE_PATH_BENEATH = 1
_QUERY_VERSION = 1
_O_PATH = 0o10000000

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(6))
_MAKE_DIR, _MAKE_REG, _MAKE_SYM, _REFER, _TRUNCATE = (1 << bit for bit in (7, 8, 12, 13, 14))
_FILE_RIGHTS = _READ_FILE | _WRITE_FILE | _TRUNCATE
_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15}
_ALL_RIGHTS = 16

READ = _READ_FILE | _READ_DIR
EXECUTE = _READ_FILE | _EXECUTE
WRITE = READ | _FILE_RIGHTS | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG | _MAKE_SYM | _REFER


class Rule(NamedTuple):
    descriptor: int
    rights: int


def abi() -> int:
    """The kernel's Landlock version, or 0 where there is none."""
    if sys.platform != "linux":
        return 0
    try:
        return libc.call("syscall", _CREATE_RULESET, None, 0, _QUERY_VERSION)
    except OSError:
        return 0


def rule(path: str, rights: int) -> Rule:
    descriptor = os.open(path, _O_PATH | os.O_CLOEXEC)
    is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
    return Rule(descriptor, rights if is_folder else rights & (_FILE_RIGHTS | _EXECUTE))


def restrict(version: int, rules: Iterable[Rule]) -> None:
    """Deny the calling thread everything that this ABI version knows of, except `rules`."""
    files = (1 << _RIGHTS_BY_ABI.get(version, _ALL_RIGHTS)) - 1
    tcp_bind_and_connect = 0b11 if version >= 4 else 0
    signals_and_abstract_sockets = 0b11 if version >= 6 else 0
    handled = struct.pack("=QQQ", files, tcp_bind_and_connect, signals_and_abstract_sockets)
    ruleset = libc.call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for descriptor, rights in rules:
        beneath = struct.pack("=Qi", rights & files, descriptor)
        libc.call("syscall", _ADD_RULE, ruleset, _RULE_PATH_BENEATH, beneath, 0)
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
