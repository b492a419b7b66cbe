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
@click.option("--host", "hosts", multiple=True, metavar="HOST", help="Bind it to this host. May be repeated.")
@click.argument("more_hosts", nargs=-1, metavar="")
def set_(name: str, plain: bool | None, hosts: tuple[str, ...], more_hosts: tuple[str, ...]) -> None:
    """Store a credential, from a masked prompt or stdin."""
    from toolkiln.masking.redaction import UNMISTAKABLE

    if more_hosts and not hosts:
        raise click.UsageError("A value is never an argument. Type it at the prompt, or send it on stdin.")
    value = _secret(f"Value of {name}")
    is_in_doubt = plain is None and not hosts and 0 < len(value.strip()) < UNMISTAKABLE
    if is_in_doubt and sys.stdin.isatty():
        note("That is short. A secret is masked wherever its tools return it. A plain setting is shown as it is.")
        plain = click.prompt("Which is it?", type=click.Choice(["secret", "plain"]), err=True) == "plain"
    stored = open_shop().credentials.set(name, value, plain=bool(plain), hosts=hosts + more_hosts)
    if is_in_doubt and plain is None:
        note(f"It is short, and its tools' results will show [{name}] for it. If it is no secret, add --plain.")
    if value.strip("\r\n") != value.strip():
        note("It starts or ends with a space, which was kept. If that was a slip, set it again.")
    result(stored, f"Stored {name}{', as a plain setting' * stored.plain}{_binding(stored.hosts)}.")


@credentials.command()
@click.argument("name")
@click.argument("hosts", nargs=-1, required=True, metavar="HOST...")
def bind(name: str, hosts: tuple[str, ...]) -> None:
    """Give tools a placeholder, which becomes the value only on its way to these hosts."""
    bound = open_shop().credentials.bind(name, hosts)
    result(bound, f"Changed {name}{_binding(bound.hosts)}.")


@credentials.command()
@click.argument("name")
def unbind(name: str) -> None:
    """Give tools the value itself, as request signing needs."""
    unbound = open_shop().credentials.unbind(name)
    result(unbound, f"A tool that lists {name} now holds its value: {', '.join(unbound.tools) or 'none does yet'}.")


@credentials.command("list")
def list_() -> None:
    """List credentials by name, what uses each, and the values of the plain ones."""
    found = open_shop().credentials.list()
    rows = [
        (
            one.name,
            when(one.updated_at),
            *map(", ".join, (one.hosts, one.tools, one.connections, one.servers)),
            one.value,
        )
        for one in found
    ]
    heading = ("NAME", "SET", "BOUND TO", "TOOLS", "CONNECTIONS", "SERVERS", "PLAIN VALUE")
    result(found, table(heading, rows, empty="No credentials."))


@credentials.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a credential."""
    shop = open_shop()
    stored = next((one for one in shop.credentials.list() if one.name == name), None)
    if stored and not yes and (needing := stored.tools + stored.connections + stored.servers):
        confirm(f"These use {name}: {', '.join(needing)}. Delete it?")
    deleted = shop.credentials.delete(name)
    users = f" These tools cannot run until it is set again: {', '.join(deleted.tools)}." if deleted.tools else ""
    users += f" These servers cannot be used until it is set: {', '.join(deleted.servers)}." if deleted.servers else ""
    users += f" These connections now lack it: {', '.join(deleted.connections)}." if deleted.connections else ""
    result(deleted, f"Deleted {name}.{users}")


@credentials.command()
@click.option("--new-key", is_flag=True, help="Read the new key from a masked prompt or stdin.")
def rotate(new_key: bool) -> None:
    """Encrypt every credential under a new key."""
    # With the old key set too, TOOLKILN_VAULT_KEY is the new one already.
    from_environment = bool(os.environ.get("TOOLKILN_VAULT_KEY")) and not os.environ.get("TOOLKILN_OLD_VAULT_KEY")
    open_shop().credentials.rotate(_secret("New vault key") if new_key or from_environment else None)
    result({"rotated": True}, "Rotated." + " Now set TOOLKILN_VAULT_KEY to the new key." * from_environment)


def _binding(hosts: tuple[str, ...]) -> str:
    return f". Tools get a placeholder, and only {', '.join(hosts)} the value" if hosts else ""


def _secret(prompt: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True))
    return sys.stdin.buffer.read(_MOST_BYTES_READ).decode("utf-8-sig", "surrogateescape")
