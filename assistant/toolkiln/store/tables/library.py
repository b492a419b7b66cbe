"""Tools, their revisions, their examples and their recent calls."""

from sqlalchemy import JSON, Boolean, Column, Index, Integer, Table, Text, UniqueConstraint

from toolkiln.store.tables.columns import Moment, long_id, metadata, moment, owned_by, text

library = Table("library", metadata, Column("id", Text, primary_key=True))

tools = Table(
    "tools",
    metadata,
    Column("name", Text, primary_key=True),
    Column("head_version", Integer, nullable=False),
    Column("live_version", Integer),
    Column("tested_version", Integer),
    Column("tested_at", Moment),
    Column("test_passed", Boolean),
    Column("disputes", Text),
    moment("created_at"),
    moment("updated_at"),
)

revisions = Table(
    "revisions",
    metadata,
    Column("tool", Text, owned_by("tools.name"), primary_key=True),
    Column("version", Integer, primary_key=True),
    text("digest"),
    text("category"),
    text("search_text"),
    text("content"),
    Column("ran_ok", Boolean, nullable=False, default=False),
    text("author"),
    moment("created_at"),
    Column("published_at", Moment),
)

examples = Table(
    "examples",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("tool", Text, owned_by("tools.name"), nullable=False),
    text("input_key"),
    Column("input", JSON, nullable=False),
    # JSON text, because SQLite would turn a bare number in a JSON column into an integer or a float.
    text("expect"),
    text("kind"),
    Column("passed_digest", Text),
    text("author"),
    moment("created_at"),
    Column("setting", Text),
    UniqueConstraint("tool", "input_key"),
    sqlite_autoincrement=True,
)

recent_calls = Table(
    "recent_calls",
    metadata,
    long_id(),
    Column("tool", Text, owned_by("tools.name"), nullable=False),
    Column("ok", Boolean, nullable=False),
    moment("at"),
    text("content"),
    Index(None, "tool", "ok", "id"),
)
