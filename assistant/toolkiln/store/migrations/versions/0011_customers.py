"""End users, requests that are answered once, pins, named interpreters, token counts, and packages in search."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for table in ("audit", "conversations", "pending"):
        op.add_column(table, sa.Column("user", sa.Text()))
    op.add_column("tokens", sa.Column("for_users", sa.Boolean(), nullable=False, server_default=sa.false()))
    for name in ("input_tokens", "output_tokens"):
        op.add_column("conversations", sa.Column(name, sa.BigInteger()))
    op.add_column("examples", sa.Column("setting", sa.Text()))
    op.add_column("agents", sa.Column("interpreters", sa.JSON()))
    op.add_column("attachments", sa.Column("version", sa.Integer()))
    op.add_column("attachments", sa.Column("is_offered", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("attachments", sa.Column("interpreters", sa.Text(), nullable=False, server_default=""))
    op.create_table(
        "requests",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("held_until", sa.Float(), nullable=False),
        sa.Column("kept_until", sa.Float(), nullable=False),
        sa.Column("sealed", sa.Text()),
        sa.PrimaryKeyConstraint("key", name="pk_requests"),
    )
    op.create_index("ix_requests_kept_until", "requests", ["kept_until"])
    _make_packages_searchable()


def _make_packages_searchable() -> None:
    connection = op.get_bind()
    change = sa.text(
        "UPDATE revisions SET search_text = search_text || :more WHERE tool = :tool AND version = :version"
    )
    for tool, version, content in connection.execute(sa.text("SELECT tool, version, content FROM revisions")).all():
        more = "".join(f"\n{package}" for package in json.loads(content)["packages"]).casefold()
        connection.execute(change, {"more": more, "tool": tool, "version": version})
