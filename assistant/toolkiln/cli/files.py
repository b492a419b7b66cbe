"""Tools and examples as files: `toolkiln tools import` and `export`, and `tools test --examples`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click
from click.core import ParameterSource

from toolkiln.cli.history import version_number
from toolkiln.cli.output import FAILED, Command, note, open_shop, result, table

if TYPE_CHECKING:
    from toolkiln.domain.runs import Run

_WIDEST_CELL = 60

examples_option = click.option(
    "--examples",
    type=click.Path(path_type=Path, allow_dash=True),
    metavar="FILE",
    help="Test and save every example in a JSON, JSON Lines, CSV or xlsx file; - reads stdin.",
)


def options_given() -> set[str]:
    context = click.get_current_context()
    return {key for key in context.params if context.get_parameter_source(key) is ParameterSource.COMMANDLINE}


def test_file(name: str, file: Path) -> NoReturn:
    from toolkiln.services.library.example_files import LARGEST_FILE

    if options_given() - {"name", "examples"}:
        raise click.UsageError("--examples holds each input and what it should give, so it goes with no other option.")
    source = sys.stdin.buffer.read(LARGEST_FILE + 1) if str(file) == "-" else file
    show_runs(open_shop(runs_tools=True).tools.test_examples(name, source))


def show_runs(runs: "list[Run]") -> NoReturn:
    from toolkiln.domain.base import show_arguments

    rows = []
    for run in runs:
        input = show_arguments(run.input)
        # What went wrong is shown whole, since the difference may be at its end.
        cells = [_short(cell) if run.passed or run.held else cell for cell in (run.expectation, run.outcome)]
        rows.append(("ok" if run.passed else "HELD" if run.held else "FAILED", _short(input), *cells))
        if run.replaced:
            note(f"Replaced {run.replaced.in_words()}.")
    if any(run.held for run in runs):
        note("A HELD row stopped at a write, which was not sent. Test its input alone to see, send or answer it.")
    if replayed := sum(any(asked.how == "replayed" for asked in run.requests) for run in runs):
        note(f"{replayed} of these ran on a recording, with no network.")
    passed = sum(run.passed for run in runs)
    result(runs, f"{table(('', 'INPUT', 'EXPECTED', 'ACTUAL'), rows, empty='')}\n{passed} of {len(runs)} passed.")
    click.get_current_context().exit(0 if passed == len(runs) else FAILED)


@click.command(cls=Command)
@click.argument("name")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--version", type=version_number, metavar="VERSION", help="By default, the newest.")
@click.option("--overwrite", is_flag=True, help="Replace files of the same names.")
@click.option("--recordings", is_flag=True, help="Also write the servers' recorded replies.")
def export(name: str, folder: Path, version: int | None, overwrite: bool, recordings: bool) -> None:
    """Write a tool, its examples and a pytest file.

    That file needs no toolkiln. `tools add DIR` brings it all back.
    """
    shop = open_shop()
    paths = shop.tools.export(name, folder, version=version, overwrite=overwrite, recordings=recordings)
    written = list(map(str, paths))
    tool = shop.tools.get(name)
    if version is None and tool.status == "draft" and tool.live_version:
        note(f"This is the draft, v{tool.version}. For the live one, add --version {tool.live_version}.")
    if written[-1].endswith(".recordings.json"):
        note("The recordings hold the servers' replies, without their secrets. Read them before you share them.")
    elif (earlier := paths[0].with_suffix(".recordings.json")).exists():
        note(f"{earlier} is from an earlier export, and holds servers' replies. Delete it before you share the folder.")
    elif tool.grants.systems and not recordings:
        note("No server's reply was written. To run the examples elsewhere with no network, add --recordings.")
    result({"files": written}, "\n".join(written))


def _short(cell: str) -> str:
    return cell if len(cell) <= _WIDEST_CELL else f"{cell[: _WIDEST_CELL - 3]}..."


@click.command("import", cls=Command)
@click.argument("path", type=click.Path(exists=True, path_type=Path), required=False)
@click.option("--connection", metavar="NAME", help="In place of PATH: write tools from its OpenAPI description.")
@click.option("--only", metavar="NAME", multiple=True, help="Only this tool or operation. It can be repeated.")
@click.option("--allow", metavar="package=P", multiple=True, help="Agree to a package that is not on the allowlist.")
def import_(path: Path | None, connection: str | None, only: tuple[str, ...], allow: tuple[str, ...]) -> None:
    """Add every tool in a file or a folder, as a draft.

    Their framework is taken off. The exit code is 1 if any is left out.
    """
    if not all(one.startswith("package=") for one in allow):
        raise click.BadParameter(
            "write it like package=shapely. Other grants are read from the code.", param_hint="--allow"
        )
    packages = [one.removeprefix("package=") for one in allow]
    found = open_shop(runs_tools=True).tools.add_all(path, only or None, packages, connection=connection)
    result(found, found.in_words() + "\nNext: toolkiln tools test NAME --input JSON --expect JSON" * bool(found.tools))
    click.get_current_context().exit(FAILED if found.refused else 0)
