"""What Pyodide's standard library lacks or does its own way, made to work as a tool expects it to."""

import asyncio
import concurrent.futures
import ctypes
import hashlib
import mimetypes
import os
import re
import ssl
import sys
import threading
import time
import zoneinfo
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from types import ModuleType
from typing import Any

from toolkiln_sandbox.guest.wasm.pipes import to_javascript

_NO_THREADS = (
    "the wasm sandbox has no threads. Use a loop, asyncio or ThreadPoolExecutor, which runs its tasks in turn there, "
    "or run the tool on a worker with TOOLKILN_SANDBOX=remote."
)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


def fill() -> None:
    _do_without_threads()
    _use_an_ordinary_event_loop()
    _let_contexts_keep_their_authorities()
    # On this platform urllib3 would switch to JavaScript's `fetch`.
    sys.modules["urllib3.contrib.emscripten"] = keeps_sockets = ModuleType("emscripten")
    vars(keeps_sockets)["inject_into_urllib3"] = lambda: None
    mimetypes.knownfiles.clear()
    vars(time)["strftime"] = _with_every_code(time.strftime)


def _with_every_code(strftime: Callable[..., str]) -> Callable[..., str]:
    """Its C library gives no text at all for a format with one code that it does not know."""

    def one(code: re.Match[str], at: Any) -> str:
        flag, letter = code.groups()
        if letter in "lk":
            flag, letter = flag or "_", "I" if letter == "l" else "H"
        text = strftime(f"%{flag.strip('^')}{letter.replace('P', 'p')}", at)
        return text.upper() if flag == "^" else text.lower() if letter == "P" else text or code[0]

    def formatted(form: str, at: Any = None, /) -> str:
        at = at or time.localtime()
        return strftime(form, at) or re.sub(r"%([-_0^]?)(.)", lambda code: one(code, at), form)

    return formatted


def borrow_from(outside: Any) -> None:
    """Pyodide has no OpenSSL, and its local time is JavaScript's."""

    def tzset() -> None:
        outside.setTimeZone(os.environ["TZ"])
        with suppress(ValueError, KeyError):
            _name_the_zone(zoneinfo.ZoneInfo(os.environ["TZ"].lstrip(":")))

    def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> Any:
        size = dklen or hashlib.new(hash_name).digest_size
        digest = hash_name.lower().replace("_", "-")
        return outside.pbkdf2(to_javascript(password), to_javascript(salt), iterations, size, digest).to_bytes()

    vars(hashlib)["pbkdf2_hmac"] = pbkdf2_hmac
    vars(time)["tzset"] = tzset


def _name_the_zone(zone: zoneinfo.ZoneInfo) -> None:
    """Python and the C library took these when the image was made."""
    days = [datetime(time.gmtime().tm_year, month, 1, tzinfo=zone) for month in (1, 7)]
    seasons = [(int((day.utcoffset() or timedelta()).total_seconds()), day.tzname() or "") for day in days]
    (usual, name), (summer, summer_name) = sorted(seasons)
    vars(time).update(timezone=-usual, altzone=-summer, daylight=int(usual != summer), tzname=(name, summer_name))
    for place, text in zip((ctypes.c_void_p * 2).in_dll(ctypes.pythonapi, "tzname"), time.tzname, strict=True):
        ctypes.memmove(place, text.encode() + b"\0", len(text) + 1)


def _run_at_once(pool: Any, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    try:
        if not vars(pool).get("has_begun"):
            pool.has_begun = True
            pool._create_worker_context().initialize()
        with _outside_any_loop():
            future.set_result(task(*args, **kwargs))
    except Exception as error:  # noqa: BLE001 - raised again by whoever asks for the result
        future.set_exception(error)
    return future


@contextmanager
def _outside_any_loop() -> Iterator[None]:
    """A thread would have no loop running, and may start its own."""
    loop, swap = asyncio._get_running_loop(), vars(asyncio.tasks)["_swap_current_task"]
    task = loop and swap(loop, None)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        if task:
            swap(loop, task)


def _refuse_a_thread(_thread: threading.Thread) -> None:
    raise RuntimeError(_NO_THREADS)


def _wait_for_no_thread(_condition: threading.Condition, timeout: float | None = None) -> bool:
    """A queue, an event or a future would wait here for a thread that there cannot be."""
    if timeout is None:
        raise RuntimeError(_NO_THREADS)
    time.sleep(max(timeout, 0))
    return False


def _do_without_threads() -> None:
    _set(threading.Condition, wait=_wait_for_no_thread)
    _set(concurrent.futures.ThreadPoolExecutor, submit=_run_at_once)
    _set(threading.Thread, start=_refuse_a_thread)


class _Loop(asyncio.selector_events.BaseSelectorEventLoop):
    async def shutdown_default_executor(self, *_: object, **__: object) -> None:
        """It has no thread to wait for, and the usual way starts one."""


def _use_an_ordinary_event_loop() -> None:
    """Pyodide's own runs on JavaScript's, which gets no turn while a tool runs."""
    asyncio._set_running_loop(None)
    vars(asyncio)["run"] = asyncio.runners.run
    policies: Any = asyncio.events
    policies._set_event_loop_policy(type("Policy", (policies._BaseDefaultEventLoopPolicy,), {"_loop_factory": _Loop})())


class _Hello:
    """As much of a handshake as it takes for the relay to say which connection this is."""

    def __init__(self, context: ssl.SSLContext, _incoming: object, outgoing: ssl.MemoryBIO, *_: Any, **__: Any) -> None:
        self.context = context
        outgoing.write(b"\x16")

    def do_handshake(self) -> None:
        raise ssl.SSLWantReadError


def _trust(context: ssl.SSLContext, cafile: Any = None, capath: Any = None, cadata: str | bytes | None = None) -> None:
    trusted = vars(context).setdefault("trusted", [])
    trusted += [cadata] if isinstance(cadata, bytes) else []
    texts = [cadata] if isinstance(cadata, str) else []
    for path in filter(None, [cafile, *(os.scandir(capath) if capath else ())]):
        with open(path, errors="replace") as file:
            texts.append(file.read())
    if cafile and not _CERTIFICATE.search("".join(texts)):
        raise ssl.SSLError(f"{cafile} holds no certificate")
    trusted += map(ssl.PEM_cert_to_DER_cert, _CERTIFICATE.findall("".join(texts)))


def _let_contexts_keep_their_authorities() -> None:
    """Its `ssl` is a shell. The host meets the server, and only has to be told whom the client trusts."""
    _set(
        ssl.SSLContext,
        hostname_checks_common_name=False,
        load_verify_locations=_trust,
        set_default_verify_paths=lambda context: _trust(context, os.environ.get("SSL_CERT_FILE")),
        load_default_certs=lambda context, purpose=None: context.set_default_verify_paths(),
        get_ca_certs=lambda context, binary_form=False: vars(context).get("trusted", []),
        wrap_bio=lambda *args, **kwargs: _Hello(*args, **kwargs),
    )


def _set(target: type, **members: Any) -> None:
    for name, member in members.items():
        setattr(target, name, member)
