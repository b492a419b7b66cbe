"""Bytes from a terminal, and the app on a real one."""

import os
import pty
import select
import signal
import subprocess
import sys

import pytest
from textual.events import Paste

from toolkiln.tui.terminal import Keyboard

pytestmark = pytest.mark.slow


def pasted(data):
    return b"\x1b[200~" + data + b"\x1b[201~"


@pytest.mark.parametrize("size", [1, 4, 4096])
@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"\x1b[31merror\x1b[0m in a long line of a log, with more to come\rnext", None),
        (b"\x1b[I\x1b[200~\x1b[48;1;1;1;1t\x1b", None),
        ("café 日本".encode(), None),
        (b"caf\xe9", "caf\\xe9"),
    ],
)
def test_a_paste_is_one_paste_however_it_arrives_and_keys_go_on_after_it(data, text, size):
    keyboard, sent = Keyboard(), b"a" + pasted(data) + b"\x1b[A\r"
    messages = [one for at in range(0, len(sent), size) for one in keyboard.read(sent[at : at + size])]
    read = [("paste", one.text) if isinstance(one, Paste) else one.key for one in messages]
    assert read == ["a", ("paste", text or data.decode()), "up", "enter"]


def test_the_app_takes_a_coloured_paste_and_is_suspended_by_ctrl_z(home, shop):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", "from toolkiln.cli import main; main()"]
    size = {"COLUMNS": "80", "LINES": "24"}
    app = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | size)

    def wait_for(text):
        shown = b""
        while text not in shown:
            assert select.select([ours], [], [], 120)[0], shown
            shown += os.read(ours, 65536)

    try:
        wait_for(b"a tool, or type")
        os.write(ours, pasted(b"\x1b[31merror\x1b[0m, and more than a short line of it\rcaf\xe9"))
        wait_for(b"caf\\xe9")
        os.write(ours, b"\x1a")
        wait_for(b"\x1b[?1049l")
        assert os.WIFSTOPPED(os.waitpid(app.pid, os.WUNTRACED)[1])
        app.send_signal(signal.SIGCONT)
        wait_for(b"caf\\xe9")
        assert shop.chat.list() == []
    finally:
        app.kill()
        app.wait()
        os.close(ours)
        os.close(theirs)
