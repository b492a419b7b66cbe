"""What the commands that run a tool share: its arguments and files going in, and its result and files coming out."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolkiln.cli.output import FAILED, WAITING, note, result, wants_json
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


def read_arguments(text: str) -> dict[str, Any]:
    data = sys.stdin.buffer.read(limits.INPUT_BYTES + 1) if text == "-" else text
    if len(data) > limits.INPUT_BYTES:
        raise ToolkilnError(f"The input is past the size limit of {limits.INPUT_BYTES // limits.MB} MB.")
    if not isinstance(arguments := read_json(data, "--input"), dict):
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
        if takes_files(schema().get("properties", {}).get(name, {})):
            given.setdefault(name, []).append(file_argument(absolute(path)))
        elif name in given:
            raise click.BadParameter(f"{name} takes only one file.", param_hint="--file")
        else:
            given[name] = file_argument(absolute(path))
    return given


def read_json(text: str | bytes, option: str) -> Any:
    try:
        return numerals.loads(text)
    except RecursionError:
        raise ToolkilnError(f"{option} is nested past the limit of {limits.NESTING} levels.") from None
    except ValueError as error:
        advice = """Text needs double quotes, inside the shell's single ones: '{"name": "Ada"}' or '"Ada"'."""
        raise click.BadParameter(f"this is not JSON ({error}). {advice}", param_hint=option) from None


def show_call(run: "Run", save: Path | None) -> None:
    if run.error:
        note(f"Error: {run.error}")
    if run.masked:
        note(run.masking)
    show_run(run, json.dumps(run.result, ensure_ascii=False) if run.ok else "", save)


def show_run(run: "Run", text: str, save: Path | None) -> None:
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
