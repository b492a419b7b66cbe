"""`toolkiln conversations ...`"""

import click

from toolkiln.cli.output import Group, open_shop, result, table
from toolkiln.domain.text import when


@click.group(cls=Group)
def conversations() -> None:
    """List and delete conversations."""


@conversations.command("list")
@click.option("--limit", type=click.IntRange(0), default=50)
@click.option("--offset", type=click.IntRange(0), default=0)
def list_(limit: int, offset: int) -> None:
    """List conversations, most recently used first."""
    found = open_shop().chat.list(limit, offset)
    rows = [
        (one.id, when(one.updated_at), one.user or one.owner, one.agent, one.usage and one.usage.in_words(), one.title)
        for one in found
    ]
    result(found, table(("ID", "USED", "WHOSE", "AGENT", "TOKENS", "FIRST MESSAGE"), rows, empty="No conversations."))


@conversations.command()
@click.argument("id")
def delete(id: str) -> None:
    """Erase a conversation, with its calls and tool state."""
    result(open_shop().chat.delete(id), f"Deleted conversation {id}.")
