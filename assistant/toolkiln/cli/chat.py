"""`toolkiln chat` and `toolkiln approvals`: the arguments."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from toolkiln.cli.calling import save_option
from toolkiln.cli.output import Command, Group, open_shop, result, table

if TYPE_CHECKING:
    from toolkiln.workshop import Workshop

F = TypeVar("F", bound=Callable[..., None])

_ALLOWED = "host=H|credential=C|connection=N|read=P|read_post=URL|package=P|delete"
_GRANTS = [form.partition("=")[0] for form in _ALLOWED.split("|") if "=" in form]


def _check_allow(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    for value in values:
        kind, _, what = value.partition("=")
        if value != "delete" and not (kind in _GRANTS and what):
            raise click.BadParameter(f"{value!r} is not one of {_ALLOWED.replace('|', ', ')}.")
    return values


def consent_options(command: F) -> F:
    yes = click.option(
        "--yes",
        is_flag=True,
        help="Agree to the download, publishing, new agents and changes that you ask for.",
    )
    allow = click.option(
        "--allow",
        multiple=True,
        callback=_check_allow,
        metavar=_ALLOWED,
        help="Agree to a grant, or to deleting. May be repeated.",
    )
    return yes(allow(command))


def message_options(command: F) -> F:
    message = click.option(
        "-m", "--message", "messages", multiple=True, metavar="TEXT", help="A message. May be repeated."
    )
    conversation = click.option(
        "--conversation", metavar="ID", help="Go on with this conversation, or start one with this name."
    )
    return message(conversation(command))


def record_options(command: F) -> F:
    record = click.option("--record", type=click.Path(path_type=Path, dir_okay=False), help="Write a replay script.")
    overwrite = click.option(
        "--overwrite", is_flag=True, help="Let --record replace a file that was edited, or is no recording."
    )
    return record(overwrite(command))


def check_recording(shop: "Workshop", record: Path | None, overwrite: bool, conversation: str | None) -> None:
    if record and conversation and shop.chat.history(conversation, 1):
        raise click.UsageError(f"A script starts with a new conversation, and {conversation} has begun. Name another.")
    if record and not overwrite:
        from toolkiln.replay.recorder import refuse_to_replace

        refuse_to_replace(record)


@click.command(cls=Command)
@message_options
@record_options
@consent_options
def chat(
    messages: tuple[str, ...],
    conversation: str | None,
    record: Path | None,
    overwrite: bool,
    yes: bool,
    allow: tuple[str, ...],
) -> None:
    """Chat with no TUI. Without -m, each line of stdin is a message, and a ``` block stays whole."""
    from toolkiln.cli.headless import Headless, stdin_messages

    shop = open_shop(runs_tools=True)
    check_recording(shop, record, overwrite, conversation)
    Headless(shop, yes, allow, record).converse(messages or stdin_messages(), conversation)


@click.group(cls=Group)
def approvals() -> None:
    """See and answer the questions that chats are waiting on."""


@approvals.command("list")
def list_() -> None:
    """List the open questions."""
    found = open_shop().approvals.list()
    long = [one for one in found if "\n" in one.in_full]
    rows = [(one.id, one.conversation, one.kind, "(below)" if one in long else one.text) for one in found]
    listing = table(("ID", "CONVERSATION", "KIND", "QUESTION"), rows, empty="Nothing is waiting.")
    below = [f"{one.id}, from {one.actor}:\n{textwrap.indent(one.in_full, '  | ', lambda _: True)}" for one in long]
    result(found, "\n\n".join([listing, *below]))


@approvals.command()
@click.argument("id")
@consent_options
@save_option
def approve(id: str, yes: bool, allow: tuple[str, ...], save: Path | None) -> None:
    """Say yes, and carry on with the chat."""
    from toolkiln.cli.headless import Headless

    Headless(open_shop(runs_tools=True), yes, allow, save=save).decide(id, approve=True)


@approvals.command()
@click.argument("id")
@consent_options
@save_option
def decline(id: str, yes: bool, allow: tuple[str, ...], save: Path | None) -> None:
    """Say no."""
    from toolkiln.cli.headless import Headless

    Headless(open_shop(), yes, allow, save=save).decide(id, approve=False)
