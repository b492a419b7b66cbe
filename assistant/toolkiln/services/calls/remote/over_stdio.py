"""A server that is a child process. The SDK's transport has no size limit, and leaves orphans if toolkiln is killed."""

import os
import signal
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from toolkiln.services.calls.remote.endpoint import MESSAGE_BYTES, TOO_LARGE, Endpoint, Trouble

_GRACE_SECONDS = 1
# More than the longest credential, so that what is shown is redacted before it is cut.
_STDERR_KEPT, _STDERR_SHOWN = 64 * 1024, 600
# Its read ends when toolkiln does, however that happens.
_GUARD = f'read line; kill -s TERM -- "-$1" && sleep {_GRACE_SECONDS} && kill -s KILL -- "-$1"'


@asynccontextmanager
async def connect(endpoint: Endpoint, on_end: Callable[[Trouble], None]) -> AsyncIterator[Any]:
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
    with to_client, incoming, outgoing, from_client:
        async with _started(endpoint) as process, anyio.create_task_group() as tasks:
            pipes = _Pipes(endpoint, process, on_end)
            tasks.start_soon(pipes.read, to_client)
            tasks.start_soon(pipes.write, from_client)
            tasks.start_soon(pipes.keep_stderr)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def _started(endpoint: Endpoint) -> AsyncIterator[Process]:
    server, plain, stack = endpoint.server, get_default_environment(), AsyncExitStack()
    try:
        with anyio.CancelScope(shield=True):
            try:
                process = await anyio.open_process(
                    server.command, cwd=server.folder, env=plain | endpoint.secrets, start_new_session=True
                )
            except OSError as error:
                raise Trouble(f"could not start: {error}") from None
            # Last in, first out: the guard stays until the server has gone.
            guards = await stack.enter_async_context(AsyncExitStack())
            stack.push_async_callback(_stop, process)
            guard = await anyio.open_process(
                ["/bin/sh", "-c", _GUARD, "toolkiln-guard", str(process.pid)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.defpath},
                start_new_session=True,
            )
            guards.push_async_callback(guard.aclose)
            guards.callback(_signal, guard, signal.SIGKILL)
        yield process
    finally:
        with anyio.CancelScope(shield=True):
            await stack.aclose()


async def _stop(process: Process) -> None:
    assert process.stdin
    with anyio.move_on_after(_GRACE_SECONDS), suppress(OSError, anyio.BrokenResourceError):
        await process.stdin.aclose()
        await process.wait()
    # Sent even if it has ended, for the sake of what it started.
    for number in (signal.SIGTERM, signal.SIGKILL):
        _signal(process, number)
        with anyio.move_on_after(_GRACE_SECONDS):
            await process.wait()
    with anyio.move_on_after(_GRACE_SECONDS), suppress(OSError, anyio.BrokenResourceError):
        await process.aclose()


def _signal(process: Process, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


class _Pipes:
    def __init__(self, endpoint: Endpoint, process: Process, on_end: Callable[[Trouble], None]) -> None:
        self._endpoint, self._process, self._on_end = endpoint, process, on_end
        self._stderr, self._stderr_ended = b"", anyio.Event()

    async def read(self, to_client: MemoryObjectSendStream[SessionMessage]) -> None:
        assert self._process.stdout
        lines = BufferedByteReceiveStream(self._process.stdout)
        try:
            while True:
                line = await lines.receive_until(b"\n", MESSAGE_BYTES)
                # Many servers print a banner or a log line to stdout.
                with suppress(ValueError, anyio.BrokenResourceError):
                    await to_client.send(
                        SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False))
                    )
        except anyio.DelimiterNotFound:
            self._on_end(Trouble(TOO_LARGE, "limit"))
        except anyio.IncompleteRead:
            self._on_end(await self._last_words())

    async def write(self, from_client: MemoryObjectReceiveStream[SessionMessage]) -> None:
        assert self._process.stdin
        async for sent in from_client:
            # If it has gone, `read` says why.
            with suppress(OSError, anyio.BrokenResourceError):
                line = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
                await self._process.stdin.send(f"{line}\n".encode())

    async def keep_stderr(self) -> None:
        assert self._process.stderr
        async for chunk in self._process.stderr:
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]
        self._stderr_ended.set()

    async def _last_words(self) -> Trouble:
        with anyio.move_on_after(_GRACE_SECONDS):
            await self._stderr_ended.wait()
            await self._process.wait()
        said = self._endpoint.redacted(self._stderr.decode(errors="replace"))[-_STDERR_SHOWN:].strip()
        code = "" if self._process.returncode is None else f" with exit code {self._process.returncode}"
        return Trouble(f"stopped{code}" + (f". It last wrote: {said}" if said else ""))
