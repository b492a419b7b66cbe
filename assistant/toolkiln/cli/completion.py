"""`toolkiln completion`, and the tool and agent names that Tab offers."""

import os
from contextlib import closing
from typing import Literal

import click
from click.shell_completion import CompletionItem, get_completion_class

from toolkiln.domain.errors import ToolkilnError

Kind = Literal["tools", "agents"]

_BY_PARAMETER: dict[str | None, Kind] = {"tool": "tools", "agent": "agents"}
_BY_GROUP: dict[str | None, Kind] = {"tools": "tools", "agents": "agents"}


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for Tab completion in your shell.

    \b
    bash, in ~/.bashrc:             eval "$(toolkiln completion bash)"
    zsh, in ~/.zshrc:               eval "$(toolkiln completion zsh)"
    fish, in its config.fish:       toolkiln completion fish | source
    """
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(context.find_root().command, {}, "toolkiln", "_TOOLKILN_COMPLETE").source())


def offer_names(group: click.Group) -> None:
    """Have each TOOL and AGENT complete, and each NAME under `tools` and `agents`."""
    for command in group.commands.values():
        if isinstance(command, click.Group):
            offer_names(command)
        for parameter in command.params:
            names_one = parameter.name == "name" and command.name != "create"
            kind = _BY_GROUP.get(group.name) if names_one else _BY_PARAMETER.get(parameter.name)
            if kind and parameter.type is click.STRING:
                parameter.type = _Name(kind)


class _Name(click.types.StringParamType):
    def __init__(self, kind: Kind) -> None:
        self._kind = kind

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        import sqlite3

        try:
            names = _names(self._kind)
        except (ToolkilnError, OSError, sqlite3.Error):
            # A message would land in the line being typed. The command itself will give it.
            return []
        return [CompletionItem(name) for name in sorted(names) if name.startswith(incomplete)]


def _names(kind: Kind) -> list[str]:
    import sqlite3

    from toolkiln import disk

    home = disk.home_folder()
    config = home / disk.CONFIG_FILE
    if os.environ.get("TOOLKILN_DATABASE_URL") or (config.exists() and b"database" in config.read_bytes().lower()):
        from toolkiln.workshop import Workshop

        with Workshop() as shop:
            return [one.name for one in getattr(shop, kind).list()]
    # Read directly: opening the workshop takes several times as long, and would create a home.
    with closing(sqlite3.connect(f"{(home / disk.DATABASE_FILE).as_uri()}?mode=ro", uri=True, timeout=0.5)) as database:
        return [name for (name,) in database.execute(f"SELECT name FROM {kind}")]
