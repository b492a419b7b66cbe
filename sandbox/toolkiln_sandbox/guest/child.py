"""The life of one child: confine itself, take one job from the host, answer, exit."""

import contextlib
import os
import resource
import site
import socket
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, NoReturn

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import context, host, jobs, repeating, scratch, scripts, sockets, stand_ins, state, wire
from toolkiln_sandbox.guest.walls.confinement import Confinement, lower_limit
from toolkiln_sandbox.guest.watch import Watch

if TYPE_CHECKING:
    from toolkiln_sandbox.guest.relay import Relay

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else limits.KB


def warm_up() -> None:
    """Do once, in the fork server, what every child would otherwise repeat."""
    site.setquit()
    threading.stack_size(limits.MB)
    stand_ins.install()
    sockets.install()
    jobs.warm_up()


def live(
    channel_fd: int, output_fd: int, folder: str, request: dict[str, Any], confinement: Confinement, mapped: int | None
) -> NoReturn:
    status, read = 1, request["read"]
    try:
        os.setpgid(0, 0)
        os.dup2(output_fd, 1)
        os.dup2(output_fd, 2)
        channel = socket.socket(fileno=channel_fd)
        try:
            scratch.enter(folder, read)
            confinement.apply(folder, read.values())
            os.closerange(3, channel_fd)
            os.closerange(channel_fd + 1, _highest_descriptor())
            confinement.seal()
        except OSError as error:
            wire.send(channel, {"unready": str(error)})
            raise
        host.channel = channel
        _reseed()
        wire.send(channel, {"pid": os.getpid(), "scratch": folder})
        if request["rehearse"]:
            jobs.rehearse()
        _answer(wire.receive(channel)[0], folder, mapped)
        status = 0
    finally:
        # Never return into the fork server's loop, and never wait for the tool's threads.
        os._exit(status)


def _answer(job: dict[str, Any], folder: str, mapped: int | None) -> None:
    for name, value in job["environment"].items():
        os.environ[name] = value
    if "TZ" in job["environment"]:
        time.tzset()
    relay = _start_relay(job["memory_mb"]) if job["relayed"] else None
    if not relay:
        lower_limit(resource.RLIMIT_NOFILE, limits.OPEN_FILES)
    if mapped is not None:
        lower_limit(resource.RLIMIT_AS, mapped + job["memory_mb"] * limits.MB)
    if job["course"]:
        host.readings = repeating.follow(**job["course"], every_clock=not job["entry"])
    context.carried = job["state"]
    watch = Watch(folder, job) if job["is_test"] else None
    reply = jobs.perform(job) if job["entry"] else scripts.perform(job)
    if relay:
        relay.finish()
    if context.carried and "value" in reply:
        reply = state.added_to(reply, context.carried, is_test=job["is_test"])
    if watch:
        reply |= watch.verdict(reply)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    reply["peak_memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_UNIT
    try:
        host.tell(reply)
    except MemoryError:
        host.tell({"failure": "limit", "error": limits.out_of_memory(job["memory_mb"])})


def _start_relay(memory_mb: int) -> "Relay":
    # Imported late, so that a server whose tools need no relay stays small and quick to fork.
    from toolkiln_sandbox.guest import relay, tls

    tls.install()
    sockets.relay_through(started := relay.Relay(memory_mb))
    return started


def _highest_descriptor() -> int:
    return min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 65536)


def _reseed() -> None:
    # `random` reseeds itself after a fork; numpy would repeat the server's sequence in every child.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
