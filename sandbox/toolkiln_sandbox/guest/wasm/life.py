"""Python's part of an instance: what goes into the image that all start from, and then the one job."""

import gc
import json
import os
import random
import site
import sys
import zoneinfo
from typing import Any

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest.wasm import gaps, pipes

# Pyodide's library has no bytecode, so whatever is not in the image is compiled again by each instance.
_IN_THE_IMAGE = """
    argparse base64 bz2 calendar configparser csv decimal difflib email.message email.parser email.policy fractions
    glob gzip hmac html.parser http.cookiejar http.cookies importlib.metadata importlib.resources ipaddress logging lzma
    netrc pickle platform pprint queue secrets shlex sqlite3 statistics tarfile tomllib unicodedata urllib.request uuid
    xml.etree.ElementTree zipfile _strptime encodings.idna encodings.cp1252 encodings.utf_8_sig
    toolkiln_sandbox.guest.cells toolkiln_sandbox.guest.tls
"""


def prepare() -> None:
    # First, since the rest of the guest builds on the socket and the contexts that these supply.
    pipes.install()
    gaps.fill()
    from toolkiln_sandbox.guest import answering

    answering.prepare()
    answering.preload(_IN_THE_IMAGE.split())
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(write_through=True)  # type: ignore[union-attr]
    sys.path.remove("")
    gc.collect()
    gc.freeze()


def live(outside: Any, setup_text: str) -> None:
    """`outside` is what main.js does for Python."""
    from toolkiln_sandbox.guest import answering, host, scratch, wire

    _settle_in(setup := json.loads(setup_text))
    gaps.borrow_from(outside)
    pipes.waiting.pause = outside.pause
    pipes.waiting.channel = channel = pipes.Channel(outside)
    answering.preload(setup["imports"])
    # V8 compiles each function of the interpreter at its first use, and now nobody is waiting.
    answering.rehearse(setup["scratch"], outside.peakMemory)
    host.channel = channel  # type: ignore[assignment]
    channel.sendall(b"\x01")
    job = wire.receive(channel)[0]  # type: ignore[arg-type]
    scratch.enter(folder := f"{setup['scratch']}/scratch", job["read"])
    if job["relayed"]:
        pipes.waiting.relay_turn = answering.start_relay().turn
    outside.boundHeap(job["memory_mb"] * limits.MB)
    answering.answer(job, folder, outside.peakMemory)
    # The host kills this process, which is cheaper than an orderly exit.
    while True:
        channel.recv(1)


def _settle_in(setup: dict[str, Any]) -> None:
    # Every instance wakes with the same state.
    random.seed()
    vars(sys.modules["tempfile"])["_name_sequence"] = None
    for made_up in ("USER", "LOGNAME", "PATH", "PWD", "_", "PYTHONINSPECT"):
        os.environ.pop(made_up, None)
    os.environ.update(setup["variables"])
    zoneinfo.reset_tzpath(setup["time_zones"])
    vars(sys.modules["__main__"])["supplied"].update(setup["supplied"])
    if packages := setup["packages"]:
        site.addsitedir(packages)
        os.environ["LD_LIBRARY_PATH"] = f"{packages}/.libs:{packages}"
