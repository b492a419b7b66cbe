"""What a second opinion expects of a tool, until a person settles it."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("tools", sa.Column("disputes", sa.Text()))
