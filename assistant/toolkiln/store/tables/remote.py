"""MCP servers, their tools, and which of those each agent has."""

from sqlalchemy import Boolean, Column, Table, Text, false

from toolkiln.store.tables.columns import metadata, moment, owned_by, text

servers = Table(
    "servers",
    metadata,
    Column("name", Text, primary_key=True),
    text("content"),
    moment("created_at"),
)

remote_attachments = Table(
    "remote_attachments",
    metadata,
    Column("agent", Text, owned_by("agents.name"), primary_key=True),
    Column("server", Text, owned_by("servers.name"), primary_key=True),
    Column("tool", Text, primary_key=True),
    moment("created_at"),
    Column("approval_waived", Boolean, nullable=False, server_default=false()),
)

# Attachments do not depend on these rows, so a tool that leaves a server's list and returns is still attached.
remote_tools = Table(
    "remote_tools",
    metadata,
    Column("server", Text, owned_by("servers.name"), primary_key=True),
    Column("tool", Text, primary_key=True),
    text("content"),
)
