"""Connections, and the OAuth tokens that they have been given."""

from sqlalchemy import Column, Float, Table, Text

from toolkiln.store.tables.columns import metadata, moment, owned_by, text

connections = Table(
    "connections",
    metadata,
    Column("name", Text, primary_key=True),
    text("content"),
    moment("updated_at"),
)

oauth_tokens = Table(
    "oauth_tokens",
    metadata,
    Column("key", Text, primary_key=True),
    Column("connection", Text, owned_by("connections.name"), nullable=False),
    text("sealed"),
    Column("holder", Text),
    Column("held_until", Float),
    Column("failure", Text),
)
