"""Runs the compiled filter by hand, which also covers the machine that this is not."""

import errno
import struct

import pytest

from toolkiln_sandbox.guest.walls import seccomp
from toolkiln_sandbox.guest.walls.syscalls import ALWAYS_ALLOWED, CHECKED

ALLOW, DENY, KILL = 0x7FFF0000, 0x00050000 | errno.EPERM, 0x80000000


def verdict(program, number, arch):
    data, value, at = {0: number, 4: arch}, 0, 0
    while True:
        code, if_true, if_false, operand = struct.unpack("=HBBI", program[at])
        if code == 0x06:
            return operand
        value = {0x20: data.get(operand, 0), 0x54: value & operand}.get(code, value)
        at += 1 + (if_true if {0x15: value == operand, 0x35: value >= operand}.get(code) else if_false)


@pytest.mark.parametrize("machine", seccomp.MACHINES)
def test_only_listed_calls_pass(machine):
    (column, arch), program = seccomp.MACHINES[machine], seccomp._compile(machine)
    allowed, checked = ({numbers[column] for numbers in table.values()} for table in (ALWAYS_ALLOWED, CHECKED))
    x32 = [0x40000000 + number for number in range(600)]
    for number in {*range(1000), *x32, 2**32 - 1} - checked:
        assert verdict(program, number, arch) == (ALLOW if number in allowed else DENY), number
    assert verdict(program, CHECKED["clone"][column], arch) == DENY
    assert verdict(program, CHECKED["openat"][column], arch) == ALLOW
    assert verdict(program, ALWAYS_ALLOWED["read"][column], 0x40000003) == KILL
