"""`toolkiln tools ...`"""

from pathlib import Path
from typing import Any

import click

from toolkiln.cli import files, history
from toolkiln.cli.calling import (
    file_option,
    input_option,
    read_arguments,
    read_files,
    read_json,
    save_option,
    show_call,
    show_run,
    user_option,
)
from toolkiln.cli.output import Group, confirm, note, open_shop, result, table, yes_option


@click.group(
    cls=Group,
    commands=[
        history.versions,
        history.diff,
        history.rollback,
        history.failures,
        history.stats,
        files.export,
        files.import_,
    ],
)
def tools() -> None:
    """Add, test, publish and call tools."""


@tools.command()
@click.argument("file", type=click.Path(path_type=Path))
def add(file: Path) -> None:
    """Add a Python, JavaScript or TypeScript file, or an exported folder.

    A tool of the same name gets a new version.
    """
    shop = open_shop(runs_tools=True)
    tool = shop.tools.add(file)
    lines = [f"{tool.name} ({tool.state_in_words()})", *tool.facts()]
    step = f"test {tool.name} --input JSON --expect JSON"
    if saved := shop.tools.examples(tool.name):
        lines.append(f"Examples: {len(saved)}")
        step = f"publish {tool.name}"
    if renames := shop.tools.renames(tool.name):
        lines += [f"Renamed: {was} is now {now}" for was, now in renames.items()]
        step = f"examples {tool.name} --carry-over"
    result(tool, "\n".join(lines + [f"Next: toolkiln tools {step}"] * (tool.status == "draft")))


@tools.command("list")
@click.option(
    "--search", metavar="WORDS", help="Only tools whose name, title, category, description or packages have these."
)
@click.option("--category")
@click.option("--order", default="name", help="name, created or updated; a leading - reverses it.")
@click.option("--limit", type=click.IntRange(0))
@click.option("--offset", type=click.IntRange(0), default=0)
def list_(**options: Any) -> None:
    """List tools."""
    found = open_shop().tools.list(**options)
    rows = [(tool.name, tool.state_in_words(), tool.category, tool.agents_in_words, tool.summary) for tool in found]
    result(found, table(("NAME", "STATE", "CATEGORY", "AGENTS", "SUMMARY"), rows, empty="No tools."))


@tools.command()
@click.argument("name")
def show(name: str) -> None:
    """Show a tool's newest version."""
    tool = open_shop().tools.get(name)
    heading = f"{tool.name} ({tool.state_in_words()}): {tool.title}, in {tool.category}"
    result(tool, "\n".join([heading, *tool.facts(), "", tool.source.rstrip()]))


@tools.command()
@click.argument("name")
@input_option
@file_option
@save_option
@files.examples_option
@click.option("--expect", metavar="JSON", help="The right result. The case is then saved as an example.")
@click.option("--expect-fields", metavar="JSON", help="Likewise, but only these fields of the result must match.")
@click.option(
    "--expect-error", is_flag=False, flag_value="", metavar="[WORDS]", help="Likewise, but it must fail, saying this."
)
@click.option("--expect-runs", is_flag=True, help="Likewise, but any result will do.")
@click.option("--send", is_flag=True, help="Send the write at which the last test of this input stopped.")
@click.option("--reply", metavar="[STATUS] BODY", help="Send nothing, and answer that write with this.")
@click.option("--offline", is_flag=True, help="Run on this input's recording, with no network.")
@user_option
@click.option("--state", metavar="JSON", help="What its `ToolContext` starts with.")
def test(
    name: str,
    arguments: str,
    given_files: tuple[str, ...],
    save: Path | None,
    send: bool,
    reply: str | None,
    offline: bool,
    examples: Path | None,
    user: str | None,
    state: str | None,
    **expected: Any,
) -> None:
    """Run the newest version in the sandbox.

    Given only its name, a tool that needs arguments runs its saved examples.
    """
    if examples:
        files.test_file(name, examples)
    given, expected = read_arguments(arguments), _expectation(expected)
    if send + (reply is not None) + offline > 1:
        raise click.UsageError("Give only one of --send, --reply and --offline.")
    library = open_shop(runs_tools=True).tools
    if files.options_given() == {"name"} and library.get(name).input_schema["required"] and library.examples(name):
        files.show_runs(library.test_examples(name))
    run = library.test(
        name,
        given | read_files(given_files, lambda: library.get(name).input_schema),
        send=send,
        reply=reply,
        offline=offline,
        user=user,
        state=None if state is None else read_json(state, "--state"),
        **expected,
    )
    show_run(run, f"{'Passed' if run.passed else 'Waiting' if run.held else 'Failed'}: {run.in_words()}", save)


@tools.command()
@click.argument("name")
@input_option
@file_option
@save_option
@user_option
def call(name: str, arguments: str, given_files: tuple[str, ...], save: Path | None, user: str | None) -> None:
    """Run the live version, and print its result as JSON."""
    given, shop = read_arguments(arguments), open_shop(runs_tools=True)

    def live_schema() -> dict[str, Any]:
        tool = shop.tools.get(name)
        return shop.services.history.revision(name, tool.live_version or tool.version).input_schema

    show_call(shop.tools.call(name, given | read_files(given_files, live_schema), user=user), save)


@tools.command()
@click.argument("name")
def publish(name: str) -> None:
    """Make the newest version live, once it passes its examples."""
    shop = open_shop(runs_tools=True)
    if (draft := shop.tools.get(name)).live_version and draft.status == "draft":
        note(shop.tools.diff(name).in_words())
    tool = shop.tools.publish(name, digest=draft.digest)
    for warning in tool.warnings:
        note(f"Warning: {warning}")
    named = f"{tool.name} v{tool.version}"
    result(tool, f"Published {named}." if draft.status == "draft" else f"{named} is published already.")


@tools.command()
@click.argument("name")
@click.option("--drop", type=int, metavar="ID", help="Drop this example first.")
@click.option("--carry-over", is_flag=True, help="First rename, in every example, the parameters that an edit renamed.")
@click.option("--rename", multiple=True, metavar="OLD=NEW", help="Likewise, for a rename that you name yourself.")
def examples(name: str, drop: int | None, carry_over: bool, rename: tuple[str, ...]) -> None:
    """List the examples that every version must pass."""
    if not all("=" in pair for pair in rename):
        raise click.BadParameter("write it as OLD=NEW, like net=amount.", param_hint="--rename")
    shop = open_shop()
    if carry_over or rename:
        renames = dict(pair.replace(" ", "").split("=", 1) for pair in rename)
        note(f"Examples carried over: {len(shop.tools.carry_examples(name, renames))}.")
    if drop is not None:
        note(f"Dropped {shop.tools.drop_example(name, drop).in_words()}.")
    saved = shop.tools.examples(name)
    result(saved, "\n".join(example.in_words() for example in saved) or "No examples.")


@tools.command()
@click.argument("old")
@click.argument("new")
def rename(old: str, new: str) -> None:
    """Rename a tool. Its versions, examples and agents follow."""
    tool = open_shop().tools.rename(old, new)
    for warning in tool.warnings:
        note(f"Warning: {warning}")
    result(tool, f"{old} is now {tool.name} ({tool.state_in_words()}).")


@tools.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a tool, with all its versions and examples."""
    shop = open_shop()
    if not yes and (agents := shop.tools.get(name).agents):
        confirm(f"These agents use {name}: {', '.join(agents)}. Delete it, with all its versions and examples?")
    tool = shop.tools.delete(name)
    losers = f" These agents lose it: {', '.join(tool.agents)}." if tool.agents else ""
    result(tool, f"Deleted {tool.name}.{losers}")


@tools.command()
def prune() -> None:
    """Remove cached package environments that no tool here needs."""
    removed = open_shop().tools.prune_packages()
    result({"removed": removed}, f"Unused environments removed: {removed}.")


def _expectation(options: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in options.items() if value not in (None, False)}
    if len(given) > 1:
        raise click.UsageError("Give only one of --expect, --expect-fields, --expect-error and --expect-runs.")
    for key in given.keys() & {"expect", "expect_fields"}:
        given[key] = read_json(given[key], f"--{key.replace('_', '-')}")
    return given
