"""`ToolContext` state, and the lease that lets one call at a time change it."""

import json
from typing import Any

from sqlalchemy import delete, insert, or_, select, update

from toolkiln.store.clock import EpochSeconds
from toolkiln.store.database import Queries
from toolkiln.store.tables.agents import tool_state


class StateStore(Queries):
    def take(self, agent: str, conversation: str, holder: str, seconds: float) -> dict[str, Any] | None:
        """The state, or None while another call holds it."""
        this = (tool_state.c.agent == agent, tool_state.c.conversation == conversation)
        is_free = or_(tool_state.c.holder.is_(None), tool_state.c.held_until < EpochSeconds())
        lease = {"holder": holder, "held_until": EpochSeconds() + seconds}
        # Those who wait must not queue for the one writer's lock each time that they look.
        if self._db.rows(select(tool_state.c.agent).where(*this, ~is_free)):
            return None
        with self._db.transaction():
            if not self._db.rows(select(tool_state.c.agent).where(*this)):
                self._db.change(insert(tool_state).values(agent=agent, conversation=conversation, content="{}"))
            taken = self._db.column(
                update(tool_state).where(*this, is_free).values(lease).returning(tool_state.c.content)
            )
        return json.loads(taken[0]) if taken else None

    def release(self, agent: str, conversation: str, holder: str, state: dict[str, Any]) -> bool:
        """False, and nothing is written, if the lease has passed to another call."""
        held = (tool_state.c.agent == agent, tool_state.c.conversation == conversation, tool_state.c.holder == holder)
        return bool(self._db.change(update(tool_state).where(*held).values(content=json.dumps(state), holder=None)))

    def drop(self, conversation: str) -> None:
        self._db.change(delete(tool_state).where(tool_state.c.conversation == conversation))
