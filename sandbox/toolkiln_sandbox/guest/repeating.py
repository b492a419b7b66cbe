"""Lets a run take the same course as an earlier one, by giving it the same random values and the same times."""

import ctypes
import datetime
import gc
import hashlib
import itertools
import os
import random
import sys
import time
from collections.abc import Callable
from typing import Any

_CLOCKS = [name + unit for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")]
_MOST_READINGS = 10_000


def randomness(seed: str) -> None:
    draws = itertools.count()

    def urandom(size: int) -> bytes:
        return hashlib.shake_256(f"{seed} {next(draws)}".encode()).digest(size)

    # `uuid` draws from the first, and `secrets` from the second.
    vars(os)["urandom"] = vars(random)["_urandom"] = urandom
    random.seed(urandom(32))
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(random.getrandbits(32))


def clocks(earlier: dict[str, list[float]]) -> dict[str, list[float]]:
    """Each clock first gives its `earlier` readings again. Returns all readings, which grow as the run goes on."""
    readings = {name: list(earlier.get(name, ())) for name in _CLOCKS}
    for name in _CLOCKS:
        vars(time)[name] = _repeated(getattr(time, name), readings[name])
    _follow_time()
    return readings


def _repeated(clock: Callable[[], float], readings: list[float]) -> Callable[[], float]:
    earlier = iter(list(readings))

    def read() -> float:
        if (reading := next(earlier, None)) is None:
            reading = clock()
            if len(readings) < _MOST_READINGS:
                readings.append(reading)
        return reading

    return read


def _follow_time() -> None:
    """These ask the system for the time themselves."""
    localtime, gmtime, strftime = time.localtime, time.gmtime, time.strftime
    vars(time).update(
        localtime=lambda at=None: localtime(time.time() if at is None else at),
        gmtime=lambda at=None: gmtime(time.time() if at is None else at),
        strftime=lambda form, at=None: strftime(form, at or time.localtime()),
    )
    _set_method(datetime.date, "today", lambda cls: cls.fromtimestamp(time.time()))
    _set_method(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(time.time(), tz))
    _set_method(datetime.datetime, "utcnow", lambda cls: cls.now(datetime.UTC).replace(tzinfo=None))


def _set_method(built_in: type, name: str, method: Callable[..., Any]) -> None:
    # In place, since loaded libraries hold the class itself and a subclass would fail their checks.
    gc.get_referents(vars(built_in))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(built_in))
