"""`toolkiln tokens ...`."""

from typing import Any

import click

from toolkiln.cli.output import Group, open_shop, result, table
from toolkiln.domain.text import when


@click.group(cls=Group)
def tokens() -> None:
    """Say who may use `toolkiln serve`."""


@tokens.command()
@click.argument("name")
@click.option(
    "--role",
    required=True,
    type=click.Choice(["admin", "author", "caller"]),
    help="A caller uses published tools and agents; an author also makes them; an admin also holds the secrets.",
)
@click.option("--for-users", is_flag=True, help="Let it name the end user that a request is for.")
def create(name: str, role: Any, for_users: bool) -> None:
    """Make a token and print it. It is never shown again."""
    token = open_shop().tokens.create(name, role, for_users=for_users)
    result(token, token.token)


@tokens.command("list")
def list_() -> None:
    """List tokens, the revoked ones too."""
    found = open_shop().tokens.list()
    rows = [
        (
            item.name,
            item.role + ", for users" * item.for_users,
            item.actor,
            when(item.created_at),
            item.revoked_at and when(item.revoked_at),
        )
        for item in found
    ]
    result(found, table(("NAME", "ROLE", "ACTS AS", "CREATED", "REVOKED"), rows, empty="No tokens."))


@tokens.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Refuse a token from its next request on."""
    result(open_shop().tokens.revoke(name), f"Revoked {name}.")
