"""Digests of databases: tables, keys and what their columns hold, from statements that never scan a large table."""

import re
from collections.abc import Callable
from typing import Any

from toolkiln_sandbox.sources import Unreadable, columns, hiding, relevance, values
from toolkiln_sandbox.sources.catalogs import CATALOGS
from toolkiln_sandbox.sources.outline import Outline, Piece, brief

Record = dict[str, Any]
Query = Callable[..., list[Record]]

_MOST_TABLES, _MOST_DESCRIBED, _SAMPLE = 5000, 12, 1000
_LONG = re.compile(r"text|blob|bytea|char|binary", re.IGNORECASE)


class Database:
    def __init__(self, query: Query, engine: str) -> None:
        self._query, self._engine, self._catalog = query, engine, CATALOGS[engine]

    def outline(self, out: Outline, about: str) -> None:
        tables = self._ask(f"{self._catalog.tables} LIMIT {_MOST_TABLES}")
        count = f"{len(tables):,}{' or more' * (len(tables) == _MOST_TABLES)}"
        out.line(f"{self._catalog.title} database. Tables and views that can be read: {count}.")
        by_name = relevance.scores(about, [table["name"] for table in tables])
        by_field = relevance.scores(about, [f"{table['fields']} {table['note'] or ''}" for table in tables])
        scores = {table["id"]: 2 * one + other for table, one, other in zip(tables, by_name, by_field, strict=True)}
        waiting = sorted(tables, key=lambda table: -scores[table["id"]])
        for place in range(min(len(tables), _MOST_DESCRIBED)):
            targets = self._table(out, nearest := waiting.pop(0), 1 + place * 0.3, relevance.asked(about))
            # What a table refers to is needed for a join, whatever it is called.
            for table in waiting:
                scores[table["id"]] += (table["name"] in targets) * scores[nearest["id"]] / 2
            waiting.sort(key=lambda table: -scores[table["id"]])
        if waiting:
            heading = out.line("Other tables:", 2)
            for place, table in enumerate(waiting):
                out.append(f" {self._name(table)}", 2 + place / 20, heading)

    def _table(self, out: Outline, table: Record, rank: float, wanted: set[str]) -> set[str]:
        """Gives the tables that this one refers to."""
        title = out.line(f"{'View' if table['is_view'] else 'Table'} {self._name(table)}", min(rank, 2))
        try:
            fields = self._ask(self._catalog.columns, {"id": table["id"]})
            references = {row["name"]: row for row in self._ask(self._catalog.references, {"id": table["id"]})}
        except Unreadable as problem:
            out.append(f": {problem}", rank, title)
            return set()
        # Even one row of a view can take a scan of all that is under it.
        rows, extent = ([], "not sampled") if table["is_view"] else self._sample(table, fields)
        rows = list(map(hiding.in_record, rows))
        out.append(f" ({extent})", rank, title)
        if table["note"]:
            out.line(f"  note: {brief(table['note'], 500)}", rank + 1.5, title)
        for column in fields:
            line = out.line(f"  {self._column(column, references.get(column['name']))}", rank, title)
            _held(out, line, [row[column["name"]] for row in rows], bool(relevance.words(column["name"]) & wanted))
        for index, row in enumerate(rows[:3]):
            out.line(f"  row: {brief(values.listed(row.values()), 400)}", rank + 3 + index, title)
        return {row["target"].rpartition(".")[2].strip('"') for row in references.values()}

    def _column(self, column: Record, reference: Record | None) -> str:
        notes = [self._spelled(column["name"]), brief(column["type"], 300)]
        notes.append("primary key" if column["is_key"] else "not null" if column["required"] else "")
        if reference:
            notes.append(f"-> {'.'.join(filter(None, [reference['target'], reference['field']]))}")
        if column["note"]:
            notes.append(f"({brief(column['note'], 150)})")
        return " ".join(filter(None, notes))

    def _sample(self, table: Record, fields: list[Record]) -> tuple[list[Record], str]:
        """Rows from both ends where a key leads there, since later rows often have values that early ones lack."""
        source = ".".join(self._quoted(part) for part in (table["space"], table["name"]) if part)
        select = f"SELECT {', '.join(map(self._cut_short, fields))} FROM {source}"
        keys = [f"{source}.{self._quoted(column['name'])}" for column in fields if column["is_key"]]
        try:
            rows = self._ask(f"{select} LIMIT {_SAMPLE + 1}")
        except Unreadable:
            try:
                return self._ask(f"{select} LIMIT 5"), "values from a sample of 5 rows"
            except Unreadable as problem:
                return [], f"no rows are shown, as {problem}"
        if len(rows) <= _SAMPLE:
            return rows, f"{len(rows):,} row{'s' * (len(rows) != 1)}"
        size = table["size"] or 0
        try:
            if self._engine == "sqlite":
                keys = ["rowid"]
                size = self._ask(f"SELECT (SELECT max(rowid) FROM {source}) - min(rowid) + 1 AS n FROM {source}")[0][
                    "n"
                ]
            if len(keys) == 1:
                rows += self._ask(f"{select} ORDER BY {keys[0]} DESC LIMIT {_SAMPLE}")
        except Unreadable:
            pass  # The first rows are still a sample.
        count = (
            f"{'up to' if self._engine == 'sqlite' else 'about'} {size:,}" if size > _SAMPLE else f"over {_SAMPLE:,}"
        )
        return rows, f"{count} rows; values come from a sample, so there may be others"

    def _cut_short(self, column: Record) -> str:
        name = self._quoted(column["name"])
        if self._engine == "sqlite":
            return f"CASE WHEN typeof({name}) IN ('text', 'blob') THEN substr({name}, 1, 100) ELSE {name} END AS {name}"
        is_long = _LONG.search(column["type"]) and not re.match(r"enum|set|.*\]$", column["type"])
        return f"substr({name}, 1, 100) AS {name}" if is_long else name

    def _name(self, table: Record) -> str:
        return ".".join(self._spelled(part) for part in (table["space"], table["name"]) if part)

    def _spelled(self, name: str) -> str:
        is_plain = name.isidentifier() and (name.islower() or self._engine != "postgresql")
        return name if is_plain else self._quoted(name)

    def _quoted(self, name: str) -> str:
        quote = self._catalog.quote
        return quote + name.replace(quote, quote * 2) + quote

    def _ask(self, sql: str, parameters: Record | None = None) -> list[Record]:
        try:
            return self._query(sql, parameters)
        except Exception as error:  # The caller's function may raise anything.
            raise Unreadable(
                f"a query failed ({brief(hiding.hidden(str(error)), 300)}). Check that it may be read."
            ) from error


def _held(out: Outline, line: Piece, held: list[Any], bears: bool) -> None:
    out.append(columns.caution(held), 0, line)
    nulls = sum(value is None for value in held)
    summary = values.summary(held)
    if notes := [note for note in (summary, f"{nulls:,} null" * bool(nulls)) if note]:
        out.append(f": {'; '.join(notes)}", line.rank + (0.4 if bears or summary.startswith("values") else 1.6), line)
