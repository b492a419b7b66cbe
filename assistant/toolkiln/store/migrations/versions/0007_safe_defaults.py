"""Plain settings, masks, waived approvals, who made a recording, and which rows of a conversation hold a call."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("plain", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table("masks", sa.Column("name", sa.Text(), primary_key=True))
    op.add_column(
        "remote_attachments", sa.Column("approval_waived", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("recordings", sa.Column("digest", sa.Text()))
    for table in ("events", "agent_messages"):
        op.add_column(table, sa.Column("called_at", sa.DateTime(timezone=True)))
        op.create_index(op.f(f"ix_{table}_called_at"), table, ["called_at"])
    op.execute(
        "UPDATE events SET called_at = created_at "
        """WHERE type = 'call' OR (type = 'pending' AND content LIKE '%"kind"_"call"%')"""
    )
    op.execute(
        "UPDATE agent_messages SET called_at = "
        "(SELECT max(called_at) FROM events WHERE events.conversation = agent_messages.conversation) "
        """WHERE content LIKE '%"calls": %' OR content LIKE '%"answers": %'"""
    )
    # These passed under laxer rules. Publishing runs them again.
    op.execute("UPDATE examples SET passed_digest = NULL")
