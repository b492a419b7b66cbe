"""Confirmed examples, and the digest that last passed each."""

import json

from sqlalchemy import delete, insert, select, update

from toolkiln.domain.runs import Case, Example
from toolkiln.store.database import Queries
from toolkiln.store.tables.library import examples


class ExampleStore(Queries):
    def of(self, tool: str, *, unproven_by: str | None = None, like: Case | None = None) -> list[Example]:
        query = select(examples).where(examples.c.tool == tool).order_by(examples.c.id)
        if unproven_by:
            query = query.where(examples.c.passed_digest.is_distinct_from(unproven_by))
        if like:
            query = query.where(examples.c.input_key == like.key)
        rows = self._db.rows(query)
        return [
            Example(
                id=row.id,
                input=row.input,
                expect=json.loads(row.expect),
                kind=row.kind,
                **json.loads(row.setting or "{}"),
            )
            for row in rows
        ]

    def add(self, tool: str, case: Case, author: str) -> Example:
        values = {"input_key": case.key, "input": case.input, "expect": json.dumps(case.expect), "kind": case.kind}
        row = {"tool": tool, "author": author, "setting": json.dumps(case.setting), **values}
        [number] = self._db.column(insert(examples).values(row).returning(examples.c.id))
        return Example(id=number, input=case.input, expect=case.expect, kind=case.kind, **case.setting)

    def set_passed(self, example: Example, digest: str | None) -> None:
        # A pass under other parameter names, or of a weaker expectation, proves nothing about the stored example.
        this = update(examples).filter_by(id=example.id, input_key=example.key)
        if digest:
            this = this.filter_by(kind=example.kind, expect=json.dumps(example.expect))
        self._db.change(this.values(passed_digest=digest))

    def set_input(self, example: Example) -> None:
        this = update(examples).where(examples.c.id == example.id)
        self._db.change(this.values(input=example.input, input_key=example.key, passed_digest=None))

    def drop(self, example: Example) -> None:
        self._db.change(delete(examples).where(examples.c.id == example.id))
