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

from toolkiln_sandbox import limits


def follow(
    seed: str, readings: dict[str, list[float]], stays_past: bool, *, every_clock: bool
) -> dict[str, list[float]]:
    """Each clock first gives its earlier readings again. Returns the new ones, which grow as the run goes on.

    Without `every_clock` it is only the time of day, since the others decide when a request has timed out.
    """
    _randomness(seed)
    clocks = ("time", "monotonic", "perf_counter") if every_clock else ("time",)
    new: dict[str, list[float]] = {clock + unit: [] for clock in clocks for unit in ("", "_ns")}
    for name in new:
        vars(time)[name] = _repeated(getattr(time, name), readings.get(name, []), new[name], stays_past)
    _follow_time()
    _date_archives_by_the_clock()
    return new


def _randomness(seed: str) -> None:
    draws = itertools.count()

    def urandom(size: int) -> bytes:
        return hashlib.shake_256(f"{seed} {next(draws)}".encode()).digest(size)

    # `uuid` draws from the first, and `secrets` from the second.
    vars(os)["urandom"] = vars(random)["_urandom"] = urandom
    random.seed(urandom(32))
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(random.getrandbits(32))


def _repeated(
    clock: Callable[[], float], earlier: list[float], new: list[float], stays_past: bool
) -> Callable[[], float]:
    lag, numbers = clock() - earlier[-1] if stays_past and earlier else 0, itertools.count()

    def read() -> float:
        if (number := next(numbers)) < len(earlier):
            return earlier[number]
        reading = clock() - lag
        if number < limits.CLOCK_READINGS:
            new.append(reading)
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


def _date_archives_by_the_clock() -> None:
    """A workbook is zipped from temporary files, whose times are the kernel's."""
    if not (zipfile := sys.modules.get("zipfile")):
        return
    from_file, scratch = zipfile.ZipInfo.from_file, os.getcwd() + os.sep

    def dated(_cls: type, filename: Any, *args: Any, **kwargs: Any) -> Any:
        entry = from_file(filename, *args, **kwargs)
        if os.path.abspath(filename).startswith(scratch):
            entry.date_time = time.localtime()[:6]
        return entry

    zipfile.ZipInfo.from_file = classmethod(dated)


def _set_method(built_in: type, name: str, method: Callable[..., Any]) -> None:
    # In place, since loaded libraries hold the class itself and a subclass would fail their checks.
    gc.get_referents(vars(built_in))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(built_in))
