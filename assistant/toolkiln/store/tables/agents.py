"""Agents, what they can call, and what they remember."""

from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, Table, Text, true

from toolkiln.store.tables.columns import called_at, metadata, moment, owned_by, text

agents = Table(
    "agents",
    metadata,
    Column("name", Text, primary_key=True),
    text("instructions"),
    Column("model", Text),
    Column("paused", Boolean, nullable=False, default=False),
    Column("builtins", JSON, nullable=False, default=list),
    moment("created_at"),
    # Each one's name and description. Its functions are attachments, so that they follow a rename.
    Column("interpreters", JSON),
)

attachments = Table(
    "attachments",
    metadata,
    Column("agent", Text, owned_by("agents.name"), primary_key=True),
    Column("tool", Text, owned_by("tools.name"), primary_key=True, index=True),
    moment("created_at"),
    Column("version", Integer),
    Column("is_offered", Boolean, nullable=False, server_default=true()),
    # The names of those that have it as a function, with spaces between.
    Column("interpreters", Text, nullable=False, server_default=""),
)

tool_state = Table(
    "tool_state",
    metadata,
    Column("agent", Text, owned_by("agents.name"), primary_key=True),
    Column("conversation", Text, primary_key=True),
    text("content"),
    Column("holder", Text),
    # Seconds since 1970 by the database's clock.
    Column("held_until", Float),
)

agent_messages = Table(
    "agent_messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("agent", Text, owned_by("agents.name"), nullable=False),
    Column("conversation", Text, owned_by("conversations.id"), nullable=False),
    text("content"),
    called_at(),
    Index(None, "conversation", "agent", "id"),
)
