"""What an agent's model remembers of a conversation. The transcript is kept apart, and is never trimmed."""

from collections.abc import Sequence

from toolkiln.domain.dialogue import Said
from toolkiln.services.backend import Service


class Memory(Service):
    """For the turn that holds the conversation, which has checked whose it is."""

    def recall(self, agent: str, conversation: str) -> list[Said]:
        return self._store.agent_messages.all(agent, conversation)

    def keep(self, agent: str, conversation: str, messages: Sequence[Said], *, replace: bool = False) -> None:
        with self._store.transaction():
            # It may have been deleted during the turn.
            self._agent(agent)
            if replace:
                self._store.agent_messages.clear(agent, conversation)
            self._store.agent_messages.add(agent, conversation, messages)
