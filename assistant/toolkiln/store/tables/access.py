"""Secrets, who may do what, and who did what."""

from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, Table, Text, false

from toolkiln.store.tables.columns import Moment, long_id, metadata, moment, text

credentials = Table(
    "credentials",
    metadata,
    Column("name", Text, primary_key=True),
    text("sealed"),
    moment("updated_at"),
    Column("plain", Boolean, nullable=False, server_default=false()),
    Column("hosts", Text, nullable=False, server_default=""),
    Column("bound_by", Text),
)

kept_bindings = Table(
    "kept_bindings", metadata, Column("name", Text, primary_key=True), text("hosts"), Column("bound_by", Text)
)

harmless_values = Table("harmless_values", metadata, Column("digest", Text, primary_key=True))

masks = Table("masks", metadata, Column("name", Text, primary_key=True))

clearances = Table(
    "clearances",
    metadata,
    Column("digest", Text, primary_key=True),
    text("admin"),
    moment("created_at"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("actor", Text, primary_key=True),
    text("name"),
    Column("digest", Text, nullable=False, unique=True),
    text("role"),
    text("created_by"),
    moment("created_at"),
    Column("revoked_at", Moment),
    Column("for_users", Boolean, nullable=False, server_default=false()),
)

audit = Table(
    "audit",
    metadata,
    long_id(),
    moment("at"),
    text("organisation"),
    text("actor"),
    text("role"),
    text("action"),
    text("outcome"),
    Column("tool", Text),
    Column("version", Integer),
    Column("agent", Text),
    Column("duration_ms", Float),
    Column("peak_memory_mb", Float),
    Column("hosts", JSON, nullable=False),
    Column("detail", JSON, nullable=False),
    Column("user", Text),
    Index(None, "tool", "id"),
    Index(None, "tool", "action", "at", "outcome"),
)
