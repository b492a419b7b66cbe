"""Results go to stdout and progress to stderr. Nothing that is printed can drive the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NoReturn

import click

from toolkiln.domain.errors import Refused, ToolkilnError
from toolkiln.domain.text import printable

if TYPE_CHECKING:
    from toolkiln.workshop import Workshop

FAILED, WAITING = 1, 3


class Command(click.Command):
    """Takes `--json`, which `result` and `fail` obey."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(
                ["--json"], is_flag=True, expose_value=False, callback=_remember_json, help="Print the result as JSON."
            )
        )


class Group(click.Group):
    command_class = Command


def _remember_json(context: click.Context, _option: click.Parameter, value: bool) -> None:
    context.meta["json"] = value


yes_option = click.option("--yes", is_flag=True, help="Do not ask first. Only a terminal is ever asked.")


def confirm(question: str) -> None:
    """Ends the command unless the person at the terminal agrees. A script has agreed by being written."""
    if sys.stdin.isatty():
        click.confirm(printable(question), abort=True, err=True)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def open_shop(*, runs_tools: bool = False) -> "Workshop":
    """The workshop, closed when the command ends."""
    from toolkiln.services.backend import PROCESS_WARNING
    from toolkiln.workshop import Workshop

    shop = click.get_current_context().with_resource(Workshop(progress=note))
    if runs_tools and shop.sandbox == "process":
        note(PROCESS_WARNING)
    return shop


def note(text: str, *, newline: bool = True) -> None:
    click.echo(printable(text), err=True, nl=newline)


def say(text: str, *, newline: bool = True) -> None:
    click.echo(printable(text), nl=newline)


def result(value: Any, text: str) -> None:
    """`value` as JSON if that was asked for, and else `text`."""
    if wants_json():
        say(json.dumps(value, default=lambda model: model.model_dump(mode="json"), ensure_ascii=False))
    elif text:
        say(text)


def table(heading: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> str:
    cells = [["" if cell is None else " ".join(str(cell).split()) for cell in row] for row in rows]
    if not cells:
        return empty
    widths = [max(map(len, column)) for column in zip(heading, *cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in [heading, *cells])


def fail(context: click.Context, error: ToolkilnError) -> NoReturn:
    note(f"Error: {error}")
    findings = {"findings": list(map(asdict, error.findings))} if isinstance(error, Refused) else {}
    result({"error": str(error), **findings}, "")
    context.exit(FAILED)
