"""What an agent's model remembers of a conversation."""

from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from toolkiln.domain.dialogue import Said
from toolkiln.store.database import Queries
from toolkiln.store.tables.agents import agent_messages as messages
from toolkiln.store.tables.columns import now


class AgentMessageStore(Queries):
    def all(self, agent: str, conversation: str) -> list[Said]:
        query = select(messages.c.content).where(messages.c.conversation == conversation, messages.c.agent == agent)
        return list(map(Said.load, self._db.column(query.order_by(messages.c.id))))

    def add(self, agent: str, conversation: str, added: Sequence[Said]) -> None:
        with self._db.transaction():
            for said in added:
                row = {"agent": agent, "conversation": conversation, "content": said.dump()}
                self._db.change(insert(messages), row | {"called_at": now() if said.calls or said.answers else None})

    def clear(self, agent: str, conversation: str) -> None:
        self._db.change(delete(messages).where(messages.c.conversation == conversation, messages.c.agent == agent))
