"""Arguments and exit codes. Each command imports what it needs only when it runs."""

import gc
import os
import signal
import sys
import threading
import time
from typing import Any

import click

from toolkiln.cli import (
    agents,
    chat,
    completion,
    connections,
    conversations,
    credentials,
    folders,
    look,
    mcp,
    serve,
    servers,
    system,
    tokens,
    tools,
    worker,
)
from toolkiln.cli.output import FAILED, fail
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.text import printable


def _interrupt_once(*_: object) -> None:
    """A second Ctrl+C must not be raised inside the clean-up. It ends the process once that has had two seconds."""
    deadline = time.monotonic() + 2
    signal.signal(signal.SIGINT, lambda *_: os._exit(FAILED) if time.monotonic() > deadline else None)
    raise KeyboardInterrupt


class _Toolkiln(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except ToolkilnError as error:
            fail(context, error)
        except BrokenPipeError:
            raise
        except OSError as error:
            # Not `fail`: stdout may be what is full.
            where = f" ({error.filename})" if error.filename else ""
            advice = "Check the free disk space and the permissions, then try again."
            raise click.ClickException(printable(f"{error.strerror or error}{where}. {advice}")) from None


@click.group(cls=_Toolkiln, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="toolkiln", message="%(package)s %(version)s")
@click.option("--conversation", metavar="ID", help="Open this conversation in the terminal app.")
@click.pass_context
def main(context: click.Context, conversation: str | None) -> None:
    """Describe a tool in chat; get a screened, tested and sandboxed function for your agents.

    With no command, this opens the terminal app. Exit codes: 0 success, 1 a refusal or failure,
    2 a wrong call, 3 a chat that is waiting for an answer.
    """
    if context.invoked_subcommand:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _interrupt_once)
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("The app needs a terminal. Use `toolkiln chat` from scripts and pipes.")
    # What loads now stays, and the collector would spend a tenth of the start on walking it.
    gc.disable()
    from toolkiln.tui.app import KilnApp
    from toolkiln.workshop import Workshop

    gc.freeze()
    gc.enable()
    with Workshop() as shop:
        KilnApp(shop, conversation).run()


for _command in (
    chat.chat,
    chat.approvals,
    conversations.conversations,
    look.look,
    tools.tools,
    agents.agents,
    folders.pull,
    folders.check,
    folders.push,
    credentials.credentials,
    connections.connections,
    tokens.tokens,
    serve.serve,
    worker.worker,
    mcp.mcp,
    servers.servers,
    system.replay,
    system.audit,
    system.doctor,
    completion.completion,
):
    main.add_command(_command)
completion.offer_names(main)
