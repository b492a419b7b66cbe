"""`toolkiln tools versions | diff | rollback | failures`"""

import sys

import click

from toolkiln.cli.output import Command, confirm, note, open_shop, result, table
from toolkiln.domain.errors import NotFound, ToolkilnError
from toolkiln.domain.text import when


def version_number(text: str) -> int:
    try:
        return int(text.lower().removeprefix("v"))
    except ValueError:
        raise ValueError(f"{text!r} is not a version. Write it as 2 or v2.") from None


@click.command(cls=Command)
@click.argument("name")
@click.option("--source", "shown", type=version_number, metavar="VERSION", help="Print this version's code instead.")
def versions(name: str, shown: int | None) -> None:
    """List a tool's versions, newest first."""
    found = open_shop().tools.versions(name)
    if shown is None:
        rows = [(f"v{one.version}", one.state, when(one.created_at), one.author) for one in found]
        result(found, table(("VERSION", "STATE", "WRITTEN", "BY"), rows, empty=""))
    elif chosen := next((one for one in found if one.version == shown), None):
        result(chosen, chosen.source.rstrip("\n"))
    else:
        raise NotFound(f"{name} has no version {shown}. Its newest is v{found[0].version}.")


@click.command(cls=Command)
@click.argument("name")
@click.argument("old", type=version_number, required=False)
@click.argument("new", type=version_number, required=False)
def diff(name: str, old: int | None, new: int | None) -> None:
    """Compare the code and the behaviour of two versions.

    By default, the draft with the live version, or else the live version with the one that it replaced.
    Examples and recent calls run on both, with no network.
    """
    found = open_shop(runs_tools=True).tools.diff(name, old, new)
    result(found, found.in_words())


@click.command(cls=Command)
@click.argument("name")
@click.argument("version", type=version_number)
@click.option("--yes", is_flag=True, help="Go back even if that version fails examples.")
def rollback(name: str, version: int, yes: bool) -> None:
    """Make a version that was once published live again."""
    tools = open_shop(runs_tools=True).tools
    earlier = [one.version for one in tools.versions(name) if one.published_at and not one.is_live]
    # Compared with itself, so that no example is skipped for the live version's sake.
    tried = tools.diff(name, version, version).comparisons if version in earlier and not yes else ()
    if failing := [f"- {one.label}: {one.new.in_words()}" for one in tried if one.new and one.fails]:
        note("\n".join([f"{name} v{version} fails these examples:", *failing]))
        if not sys.stdin.isatty():
            raise ToolkilnError("Nothing was changed. To roll back all the same, add --yes.")
        confirm("Make it live all the same?")
    tool = tools.rollback(name, version)
    result(tool, tool.in_words())


@click.command(cls=Command)
@click.argument("name")
@click.option("--limit", type=click.IntRange(0), default=20)
def failures(name: str, limit: int) -> None:
    """List a tool's recent failed calls, newest first."""
    found = open_shop().tools.failures(name, limit)
    result(found, "\n".join(call.in_words() for call in found) or "No recent call has failed.")


@click.command(cls=Command)
@click.option("--days", type=click.IntRange(1, 90), default=14, show_default=True)
def stats(days: int) -> None:
    """Show each tool's real calls: how many, how many failed, how long they took, and the last."""
    found = open_shop().tools.stats(days)
    rows = [
        (
            name,
            str(use.calls),
            f"{use.failures}" + " (failing)" * use.is_failing,
            use.p50_ms,
            use.p95_ms,
            use.last_used and when(use.last_used),
        )
        for name, use in found.items()
    ]
    listed = [{"name": name, **use.model_dump(mode="json")} for name, use in found.items()]
    result(listed, table(("NAME", "CALLS", "FAILED", "P50 MS", "P95 MS", "LAST USED"), rows, empty="No tools."))
