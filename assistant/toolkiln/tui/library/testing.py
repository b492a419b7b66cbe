"""The test form, made from a tool's schema. It stays open, so that one input after another can be tried."""

import asyncio
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from toolkiln.domain.base import show
from toolkiln.domain.files import takes_a_file, takes_files
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import Tool
from toolkiln.services.backend import Job
from toolkiln.services.calls.files import file_argument
from toolkiln.services.calls.recordings import replies
from toolkiln.tui import runs, schemas
from toolkiln.tui.dialogs import Entry, Form, Question, submit_key
from toolkiln.tui.fields import typed_path
from toolkiln.tui.page import Page, stoppable
from toolkiln.tui.plain import plain
from toolkiln.workshop import Workshop

# No parameter's name has a space.
_EXPECTED = "expected result"


async def test(page: Page, tool: Tool) -> None:
    await Tester(page.shop, tool).show()


class Tester(Form[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        submit_key("Run", "Run the tool in the sandbox."),
        Binding("ctrl+t", "confirm", "That's right", id="confirm", tooltip="Keep this run as an example."),
        Binding("ctrl+r", "reply", "Give a reply", id="reply", tooltip="Go on without sending the write."),
        Binding("ctrl+o", "send", "Send it", id="send", tooltip="Send the write for real."),
        runs.SAVE_FILES,
        Binding("pageup", "scroll(-5)", show=False, priority=True),
        Binding("pagedown", "scroll(5)", show=False, priority=True),
    ]

    def __init__(self, shop: Workshop, tool: Tool) -> None:
        schema = tool.input_schema
        entries = [_entry(name, schema) for name in schema["properties"]]
        expected = Entry(
            _EXPECTED, "expected", hint="optional", help="With a value here, the case is kept as an example."
        )
        super().__init__(f"Test {tool.name} v{tool.version}", [*entries, expected], lambda _values: None, at_once=True)
        self._shop, self._tool = shop, tool
        self._run: Run | None = None
        self._case: dict[str, Any] = {}
        self._result = Static()
        self._panel = VerticalScroll(self._result, id="result", can_focus=False)

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._panel

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "confirm":
            return self._run is not None and not (self._run.matched or self._run.held)
        if action == "save_files":
            return bool(self._run and self._run.files)
        if action in ("send", "reply"):
            held = self._run and self._run.held
            return bool(held and (action == "send" or held.is_readable))
        return super().check_action(action, parameters)

    def action_confirm(self) -> None:
        self.attempt(self._confirm)

    def action_send(self) -> None:
        self.attempt(self._send)

    def action_reply(self) -> None:
        self.attempt(self._reply)

    def action_save_files(self) -> None:
        self.attempt(self._save_files)

    def action_scroll(self, lines: int) -> None:
        self._panel.scroll_relative(y=lines, animate=False)

    async def submitted(self) -> None:
        values, schema = self.values, self._tool.input_schema
        expected = values.pop(_EXPECTED)
        arguments = await asyncio.to_thread(_arguments, values, schema)
        self._case = {"input": arguments} | ({"expect": schemas.json_or_text(expected)} if expected else {})
        await self._test()

    async def _send(self) -> None:
        assert self._run is not None
        assert self._run.held is not None
        self.tell("")
        if await Question("Send", f"Send this for real?\n{self._run.held.in_words()}").show():
            await self._test(send=self._run.held.id)

    async def _save_files(self) -> None:
        assert self._run is not None
        self.tell("")
        await runs.save(self, self._run)

    async def _reply(self) -> None:
        def checked(values: dict[str, str]) -> str:
            replies.supplied(values["reply"])
            return values["reply"]

        self.tell("")
        entries = [Entry("reply", "Reply", hint=replies.EXAMPLE, required=True)]
        if reply := await Form("The reply to test with", entries, checked, note="Nothing is sent.").show():
            await self._test(reply=reply)

    async def _test(self, **network: Any) -> None:
        self._run, self._panel.display = None, False
        self.tell("Running…", "dim")
        with stoppable(self._shop, Job(self.report)) as desk:
            run = await asyncio.to_thread(desk.tools.test, self._tool.name, **self._case | network)
        self._show(run)
        example = "Kept as an example." if "expect" in self._case else "This input has a saved example."
        self.tell(example if run.matched is not None and not run.held else "")

    async def _confirm(self) -> None:
        assert self._run is not None
        self._show(await asyncio.to_thread(self._shop.tools.confirm, self._tool.name, self._run))
        self.tell("Kept as an example.")

    def _show(self, run: Run) -> None:
        self._run = run
        self._result.update(runs.describe(run))
        self._panel.border_title = plain(runs.verdict(run))
        self._panel.set_classes(runs.css_class(run))
        self._panel.display = True


def _arguments(typed: dict[str, str], schema: schemas.Schema) -> dict[str, Any]:
    def argument(text: str, part: schemas.Schema) -> Any:
        if takes_files(part):
            return [file_argument(typed_path(line)) for line in text.splitlines() if line.strip()]
        return file_argument(typed_path(text)) if takes_a_file(part) else schemas.argument(text, part, schema)

    return {name: argument(text, schema["properties"][name]) for name, text in typed.items() if text}


def _entry(name: str, schema: schemas.Schema) -> Entry:
    part = schema["properties"][name]
    default = f", default {show(part['default'], 30)}" if "default" in part else ""
    paths = "a file's path on each line" if takes_files(part) else "a file's path" if takes_a_file(part) else ""
    return Entry(
        name,
        name,
        hint=paths or f"{schemas.type_in_words(part, schema)}{default}",
        help=part.get("description", ""),
        required=name in schema["required"],
        options=schemas.options(part, schema),
    )
