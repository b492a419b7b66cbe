"""Connections, their OAuth tokens, and the hosts that a credential is bound to."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("hosts", sa.Text(), nullable=False, server_default=""))
    op.add_column("credentials", sa.Column("bound_by", sa.Text()))
    op.create_table(
        "connections",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "oauth_tokens",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("connection", sa.Text(), sa.ForeignKey("connections.name", ondelete="CASCADE"), nullable=False),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text()),
        sa.Column("held_until", sa.Float()),
        sa.Column("failure", sa.Text()),
    )
