"""Conversations, what was said in them, and the questions that they wait on."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, Table, Text

from toolkiln.store.tables.columns import called_at, metadata, moment, owned_by, text

conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    text("owner"),
    Column("agent", Text),
    Column("last_seq", Integer, nullable=False, default=0),
    Column("focus", Text),
    Column("title", Text),
    Column("lease", Text),
    # Seconds since 1970 by the database's clock, the one clock that all replicas share.
    Column("lease_until", Float),
    Column("running_in", Text),
    Column("cancelled", Boolean, nullable=False, default=False),
    Column("interrupted", JSON(none_as_null=True)),
    Column("notes", JSON(none_as_null=True)),
    moment("created_at"),
    moment("updated_at"),
    Column("user", Text),
    Column("input_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Index(None, "owner", "updated_at"),
)

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("conversation", Text, owned_by("conversations.id"), nullable=False, index=True),
    Column("after_seq", Integer, nullable=False),
    text("text"),
    moment("created_at"),
)

events = Table(
    "events",
    metadata,
    Column("conversation", Text, owned_by("conversations.id"), primary_key=True),
    Column("seq", Integer, primary_key=True),
    text("type"),
    text("content"),
    moment("created_at"),
    called_at(),
)

pending = Table(
    "pending",
    metadata,
    Column("id", Text, primary_key=True),
    Column("conversation", Text, owned_by("conversations.id"), nullable=False),
    text("kind"),
    text("text"),
    Column("subject", JSON, nullable=False),
    Column("plan", JSON(none_as_null=True)),
    text("state"),
    text("actor"),
    text("role"),
    moment("created_at"),
    Column("user", Text),
    Index(None, "state", "conversation"),
)

answered_outside = Table(
    "answered_outside", metadata, Column("id", Text, primary_key=True), moment("at"), Index(None, "at")
)

requests = Table(
    "requests",
    metadata,
    Column("key", Text, primary_key=True),
    text("digest"),
    text("holder"),
    # Both by the database's clock.
    Column("held_until", Float, nullable=False),
    Column("kept_until", Float, nullable=False, index=True),
    Column("sealed", Text),
)
