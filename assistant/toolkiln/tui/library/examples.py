"""Importing a tool's examples from a file, and dropping one."""

import asyncio
from pathlib import Path

from toolkiln.domain.base import count, show
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import Tool
from toolkiln.tui.dialogs import Choice, Entry, Form, Picker, Question, Viewer
from toolkiln.tui.fields import typed_path
from toolkiln.tui.page import Page

_SUFFIXES = (".csv", ".xlsx", ".json", ".jsonl")


async def import_file(page: Page, tool: Tool) -> None:
    columns = ", ".join([*tool.input_schema["properties"], "expect"])
    note = f"CSV, xlsx, JSON or JSON Lines, with these columns: {columns}."
    nearby = await asyncio.to_thread(_nearby_files)
    hint = "A path; ↑↓ goes through the files in this folder" if nearby else "A path, or drag the file here"
    entries = [Entry("file", "File", hint=hint, required=True, options=nearby)]
    with page.desk_for_forms() as desk:

        def test(values: dict[str, str]) -> list[Run]:
            return desk.tools.test_examples(tool.name, typed_path(values["file"]))

        runs = await Form(f"Examples for {tool.name}", entries, test, note=note).show()
    if runs:
        await Viewer("Examples", _outcome(runs)).show()


async def drop(page: Page, tool: Tool) -> None:
    examples = await asyncio.to_thread(page.shop.tools.examples, tool.name)
    choices = [Choice(one, f"{one.id:<3} {show(one.input)} → {one.expectation}") for one in examples]
    if not choices:
        page.notify(f"{tool.name} has no examples.")
    elif example := await Picker("Drop an example", choices).show():
        question = f"Drop {example.in_words()}?\nLater versions will not have to pass it."
        if await Question("Drop", question).show():
            await asyncio.to_thread(page.shop.tools.drop_example, tool.name, example.id)


def _nearby_files() -> tuple[str, ...]:
    return tuple(sorted(file.name for file in Path().glob("*") if file.suffix.lower() in _SUFFIXES))


def _outcome(runs: list[Run]) -> str:
    failed = [f"✗ {run.in_words()}" for run in runs if not run.passed]
    passed = f"{len(runs) - len(failed)} of {count(len(runs), 'example')} passed."
    advice = "A failing example is kept too, and holds up publishing. Mend the code (e), or drop the example (u)."
    return "\n\n".join([passed, "\n".join(failed), advice]) if failed else passed
