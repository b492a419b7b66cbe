"""`toolkiln tools ...`"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolkiln.cli import files, history
from toolkiln.cli.output import FAILED, WAITING, Group, confirm, note, open_shop, result, table, wants_json, yes_option
from toolkiln.disk import absolute
from toolkiln.domain.errors import ToolkilnError
from toolkiln_sandbox import limits, numerals

if TYPE_CHECKING:
    from toolkiln.domain.runs import Run

input_option = click.option(
    "--input",
    "arguments",
    default="{}",
    metavar="JSON",
    help="The arguments, as a JSON object; - reads stdin.",
)
save_option = click.option(
    "--save", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Save the returned files here."
)
file_option = click.option(
    "--file", "given_files", multiple=True, metavar="PARAM=PATH", help="Send a file to a `File` parameter."
)
user_option = click.option("--user", metavar="ID", help="The end user, whom a tool knows as `context.user`.")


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
    **expected: Any,
) -> None:
    """Run the newest version in the sandbox.

    Given only its name, a tool that needs arguments runs its saved examples.
    """
    if file := expected.pop("examples"):
        files.test_file(name, file)
    user, state = expected.pop("user"), expected.pop("state")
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
        state=state and _json(state, "--state"),
        **expected,
    )
    _finish(run, f"{'Passed' if run.passed else 'Waiting' if run.held else 'Failed'}: {run.in_words()}", save)


@tools.command()
@click.argument("name")
@input_option
@file_option
@save_option
@user_option
def call(name: str, arguments: str, given_files: tuple[str, ...], save: Path | None, user: str | None) -> None:
    """Run the live version, and print its result as JSON."""
    given, library = read_arguments(arguments), open_shop(runs_tools=True).tools
    given |= read_files(given_files, lambda: library.get(name).input_schema)
    show_call(library.call(name, given, user=user), save)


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


def show_call(run: "Run", save: Path | None) -> None:
    if run.error:
        note(f"Error: {run.error}")
    if run.masked:
        note(run.masking)
    _finish(run, json.dumps(run.result, ensure_ascii=False) if run.ok else "", save)


def _finish(run: "Run", text: str, save: Path | None) -> None:
    if run.output:
        note(run.output.rstrip("\n"))
    result(run, text)
    keep_files(run, save)
    click.get_current_context().exit(0 if run.passed else WAITING if run.held else FAILED)


def keep_files(run: "Run", save: Path | None) -> None:
    from toolkiln.services.calls.files import save_files

    if run.files and save:
        note("\n".join(f"Saved {path}" for path in save_files(run.files, save)))
    elif run.files and not wants_json():
        note(f"Not saved: {run.files_in_words}. Add --save DIR to keep files.")


def _expectation(options: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in options.items() if value not in (None, False)}
    if len(given) > 1:
        raise click.UsageError("Give only one of --expect, --expect-fields, --expect-error and --expect-runs.")
    for key in given.keys() & {"expect", "expect_fields"}:
        given[key] = _json(given[key], f"--{key.replace('_', '-')}")
    return given


def read_arguments(text: str) -> dict[str, Any]:
    data = sys.stdin.buffer.read(limits.INPUT_BYTES + 1) if text == "-" else text
    if len(data) > limits.INPUT_BYTES:
        raise ToolkilnError(f"The input is past the size limit of {limits.INPUT_BYTES // limits.MB} MB.")
    if not isinstance(arguments := _json(data, "--input"), dict):
        raise click.BadParameter("""give an object of arguments, like '{"a": 1}'.""", param_hint="--input")
    return arguments


def read_files(pairs: tuple[str, ...], schema: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A parameter that takes several gets a list."""
    from toolkiln.domain.files import takes_files
    from toolkiln.services.calls.files import file_argument

    given: dict[str, Any] = {}
    for name, _, path in (pair.partition("=") for pair in pairs):
        if not path:
            raise click.BadParameter("write it as PARAM=PATH, like invoice=march.pdf.", param_hint="--file")
        if takes_files(schema()["properties"].get(name, {})):
            given.setdefault(name, []).append(file_argument(absolute(path)))
        elif name in given:
            raise click.BadParameter(f"{name} takes only one file.", param_hint="--file")
        else:
            given[name] = file_argument(absolute(path))
    return given


def _json(text: str | bytes, option: str) -> Any:
    try:
        return numerals.loads(text)
    except RecursionError:
        raise ToolkilnError(f"{option} is nested past the limit of {limits.NESTING} levels.") from None
    except ValueError as error:
        advice = """Text needs double quotes, inside the shell's single ones: '{"name": "Ada"}' or '"Ada"'."""
        raise click.BadParameter(f"this is not JSON ({error}). {advice}", param_hint=option) from None
