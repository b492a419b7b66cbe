"""`toolkiln look`."""

import click

from toolkiln.cli.output import Command, open_shop, result


@click.command(cls=Command)
@click.argument("target")
@click.option("--about", metavar="WORDS", help="What the tool is to do, which chooses the parts that are shown.")
def look(target: str, about: str | None) -> None:
    """Show what the model sees of a source.

    TARGET is a URL, a file, a folder or a connection's name. It is only read, in the sandbox, and no model is used.
    """
    text = open_shop().look(target, about)
    result({"target": target, "text": text}, text)
