"""The id by which a pulled folder tells one library from another, and the hosts of deleted credentials."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "library", sa.Column("id", sa.Text(), nullable=False), sa.PrimaryKeyConstraint("id", name="pk_library")
    )
    op.create_table(
        "kept_bindings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("hosts", sa.Text(), nullable=False),
        sa.Column("bound_by", sa.Text()),
        sa.PrimaryKeyConstraint("name", name="pk_kept_bindings"),
    )
