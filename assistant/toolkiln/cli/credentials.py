"""`toolkiln credentials ...`. A value never comes from an argument, where other users could read it."""

import os
import sys

import click

from toolkiln.cli.output import Group, confirm, note, open_shop, result, table, yes_option
from toolkiln.domain.text import when

_MOST_BYTES_READ = 256 * 1024


@click.group(cls=Group)
def credentials() -> None:
    """Keep secrets for tools, encrypted."""


@credentials.command("set")
@click.argument("name")
@click.option(
    "--plain/--secret",
    default=None,
    help="A plain value is a setting, such as a port: it is shown, and never masked. A terminal asks if it is short.",
)
def set_(name: str, plain: bool | None) -> None:
    """Store a credential, from a masked prompt or stdin."""
    from toolkiln.masking.redaction import UNMISTAKABLE

    value = _secret(f"Value of {name}")
    is_in_doubt = plain is None and 0 < len(value.strip()) < UNMISTAKABLE
    if is_in_doubt and sys.stdin.isatty():
        note("That is short. A secret is masked wherever its tools return it. A plain setting is shown as it is.")
        plain = click.prompt("Which is it?", type=click.Choice(["secret", "plain"]), err=True) == "plain"
    stored = open_shop().credentials.set(name, value, plain=bool(plain))
    if is_in_doubt and plain is None:
        note(f"It is short, and its tools' results will show [{name}] for it. If it is no secret, add --plain.")
    if value.strip("\r\n") != value.strip():
        note("It starts or ends with a space, which was kept. If that was a slip, set it again.")
    result(stored, f"Stored {name}{', as a plain setting' * stored.plain}.")


@credentials.command("list")
def list_() -> None:
    """List credentials by name, what uses each, and the values of the plain ones."""
    found = open_shop().credentials.list()
    rows = [(one.name, when(one.updated_at), ", ".join(one.tools), ", ".join(one.servers), one.value) for one in found]
    result(found, table(("NAME", "SET", "TOOLS", "SERVERS", "PLAIN VALUE"), rows, empty="No credentials."))


@credentials.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a credential."""
    shop = open_shop()
    if not yes and (
        needing := [user for one in shop.credentials.list() if one.name == name for user in one.tools + one.servers]
    ):
        confirm(f"These use {name}: {', '.join(needing)}. Delete it?")
    deleted = shop.credentials.delete(name)
    users = f" These tools cannot run until it is set again: {', '.join(deleted.tools)}." if deleted.tools else ""
    users += f" These servers cannot be used until it is set: {', '.join(deleted.servers)}." if deleted.servers else ""
    result(deleted, f"Deleted {name}.{users}")


@credentials.command()
@click.option("--new-key", is_flag=True, help="Read the new key from a masked prompt or stdin.")
def rotate(new_key: bool) -> None:
    """Encrypt every credential under a new key."""
    # With the old key set too, TOOLKILN_VAULT_KEY is the new one already.
    from_environment = bool(os.environ.get("TOOLKILN_VAULT_KEY")) and not os.environ.get("TOOLKILN_OLD_VAULT_KEY")
    open_shop().credentials.rotate(_secret("New vault key") if new_key or from_environment else None)
    result({"rotated": True}, "Rotated." + " Now set TOOLKILN_VAULT_KEY to the new key." * from_environment)


def _secret(prompt: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True))
    return sys.stdin.buffer.read(_MOST_BYTES_READ).decode("utf-8-sig", "surrogateescape")
