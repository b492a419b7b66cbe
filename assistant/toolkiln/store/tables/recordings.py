"""Recorded HTTP traffic, and the writes that wait for a yes. A draft has both before its tool has a row."""

from sqlalchemy import JSON, Boolean, Column, Index, Integer, Table, Text

from toolkiln.store.tables.columns import metadata, moment, text

recordings = Table(
    "recordings",
    metadata,
    Column("id", Integer, primary_key=True),
    text("tool"),
    text("input_key"),
    text("content"),
    Column("writes", JSON, nullable=False),
    Column("preferred", Boolean, nullable=False, default=False),
    moment("created_at"),
    Column("digest", Text),
    Index(None, "tool", "input_key"),
    sqlite_autoincrement=True,
)

holds = Table(
    "holds",
    metadata,
    Column("id", Text, primary_key=True),
    text("tool"),
    text("digest"),
    text("input_key"),
    text("actor"),
    text("sealed"),
    moment("created_at"),
)
