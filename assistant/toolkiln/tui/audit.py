"""The audit log page."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.visual import VisualType
from textual.widgets import Static

from toolkiln.domain.base import show
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.records import AuditEntry
from toolkiln.tui.browser import Browser
from toolkiln.tui.dialogs import Entry, Form
from toolkiln.tui.plain import ATTENTION, facts, one_line, plain
from toolkiln.tui.table import Cell
from toolkiln.workshop import Workshop

_FILTERS = {
    "tool": (),
    "agent": (),
    "actor": (),
    "action": ("call", "test", "publish", "add", "edit", "attach", "approval", ""),
    "outcome": ("failed", "refused", "mismatch", "unknown", "ok", ""),
    "since": (),
}
_SINCE = "2026-01-31, or 2026-01-31 14:00"
_EVERYTHING = "Everything, newest first"
_NAMING = ("name", "server", "model")
_GOOD = ("ok", "approved")


class AuditPage(Browser[AuditEntry]):
    NAME = "audit"
    COLUMNS = ("Time", "Actor", "Action", "Subject", "Outcome")
    EXTRA_COLUMNS = ("Agent", "Took")
    WITHOUT_A_ROW: ClassVar = {"filter", "clear"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "slash,f",
            "filter",
            "Filter",
            id="filter",
            key_display="/",
            tooltip="By tool, agent, actor, action, outcome or time.",
        ),
        Binding("c", "clear", "Clear filters", id="clear", tooltip="Show every row again."),
    ]

    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop)
        self._filters: dict[str, Any] = {}
        self._scope = Static(_EVERYTHING, id="filters")

    def above_list(self) -> ComposeResult:
        yield self._scope

    def fetch(self, limit: int, offset: int) -> list[AuditEntry]:
        return self.shop.audit.list(**self._filters, limit=limit, offset=offset)

    def describe(self, item: AuditEntry) -> VisualType:
        return facts(
            [
                ("Time", f"{item.at.astimezone():%Y-%m-%d %H:%M:%S %Z}"),
                ("Actor", f"{item.actor} ({item.role})"),
                ("Action", f"{item.action}: {item.outcome}"),
                ("Error", str(item.detail.get("error") or "")),
                ("Tool", _subject(item) if item.tool else ""),
                ("Agent", item.agent or ""),
                ("Took", _took(item)),
                ("Memory", f"{item.peak_memory_mb:.0f} MB" if item.peak_memory_mb else ""),
                ("Hosts", ", ".join(item.hosts)),
                *((key.capitalize(), _in_words(value)) for key, value in item.detail.items() if key != "error"),
            ]
        )

    def key(self, item: AuditEntry) -> str:
        return str(item.id)

    def cells(self, item: AuditEntry) -> Sequence[Cell]:
        outcome = (item.outcome, "" if item.outcome in _GOOD else ATTENTION)
        time = f"{item.at.astimezone():%m-%d %H:%M:%S}"
        return [time, item.actor, item.action, _subject(item), outcome, item.agent or "", _took(item)]

    def when_empty(self) -> str:
        return "No row matches. Press c to clear the filters." if self._filters else "Nothing has happened yet."

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._filters) if action == "clear" else super().check_action(action, parameters)

    def action_filter(self) -> None:
        self.act(self._ask_for_filters)

    def action_clear(self) -> None:
        self.act(self._apply, {})

    async def _ask_for_filters(self) -> None:
        entries = [
            Entry(
                name,
                name.title(),
                str(self._filters.get(name, "")),
                _SINCE if name == "since" else "any",
                options=options,
            )
            for name, options in _FILTERS.items()
        ]
        if (filters := await Form("Filter the audit log", entries, _read, at_once=True).show()) is not None:
            await self._apply(filters)

    async def _apply(self, filters: dict[str, Any]) -> None:
        self._filters = filters
        self._scope.update(
            plain(one_line(", ".join(f"{name} {value}" for name, value in filters.items())) or _EVERYTHING)
        )
        await self.reload(from_the_top=True)


def _read(values: dict[str, str]) -> dict[str, Any]:
    filters: dict[str, Any] = {name: text.strip() for name, text in values.items() if text.strip()}
    try:
        return filters | ({"since": datetime.fromisoformat(filters["since"])} if "since" in filters else {})
    except ValueError:
        raise ToolkilnError(f"That is not a date. Write it like {_SINCE}.") from None


def _subject(entry: AuditEntry) -> str:
    if entry.tool:
        return f"{entry.tool} v{entry.version}" if entry.version else entry.tool
    return entry.agent or next((str(entry.detail[key]) for key in _NAMING if entry.detail.get(key)), "")


def _took(entry: AuditEntry) -> str:
    return "" if entry.duration_ms is None else f"{entry.duration_ms:.0f} ms"


def _in_words(value: Any) -> str:
    return value if isinstance(value, str) else show(value, 2000)
