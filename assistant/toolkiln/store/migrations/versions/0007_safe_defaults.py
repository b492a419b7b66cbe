"""Credentials that are no secret, and the masks of secrets that are not stored."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("plain", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table("masks", sa.Column("name", sa.Text(), primary_key=True))
