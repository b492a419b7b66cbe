import signal
import subprocess
import sys
import threading

from tests.support.tools import published, tool

# Presses Ctrl+C again at two points of the clean-up, which no timing from outside would be sure to hit.
IMPATIENT = """
import atexit, signal
from toolkiln import Workshop
from toolkiln.cli import main

def close(shop, close=Workshop.close):
    signal.raise_signal(signal.SIGINT)
    close(shop)
    print("closed")

signal.signal(signal.SIGINT, signal.default_int_handler)
Workshop.close = close
atexit.register(signal.raise_signal, signal.SIGINT)
main()
"""


def test_a_second_ctrl_c_lets_the_clean_up_finish(shop, site):
    source = tool(
        f"return urllib.request.urlopen('{site.url}/').status",
        above="import urllib.request",
        header=f'hosts = ["{site.host}"]',
    )
    published(shop, source, {})
    running = threading.Event()
    site.routes["/"] = lambda request: (running.set(), site.closing.wait(), (200, ""))[-1]
    command = [sys.executable, "-c", IMPATIENT, "tools", "call", "probe"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as call:
        assert running.wait(60)
        call.send_signal(signal.SIGINT)
        assert (*call.communicate(), call.returncode) == ("closed\n", "\nAborted!\n", 1)
    assert [row.detail["failure"] for row in shop.audit.list(action="call")] == ["cancelled"]
