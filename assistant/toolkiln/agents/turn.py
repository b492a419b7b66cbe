"""A turn with an agent, and what its model remembers."""

from collections.abc import Sequence

from toolkiln.domain.actors import Actor
from toolkiln.domain.agents import Consent
from toolkiln.domain.dialogue import Said
from toolkiln.model import Model, context_tokens
from toolkiln.services.backend import Backend
from toolkiln.services.calls.state import Unnamed
from toolkiln.turns.turn import Turn


class AgentTurn(Turn):
    def __init__(
        self,
        backend: Backend,
        actor: Actor,
        model: Model,
        conversation: str,
        agent: str,
        *,
        can_ask: bool = True,
        request: str | None = None,
    ) -> None:
        super().__init__(backend, actor, model, conversation, request)
        self.agent, self.can_ask = agent, can_ask
        self.context = context_tokens(model, self.settings)
        self.use_tools = True
        self.state_in: str | Unnamed = conversation
        self.messages: list[Said] = []
        self.stores_messages = True
        self.left_out = 0
        """How many of the messages that the caller gave were cut, until the user has been told."""
        self.dropped: set[str | None] = set()
        """The calls whose results the user knows to be dropped."""
        self.consent: Consent | None = None
        """What a person has just agreed to, or is about to be asked."""
        self.spoken: list[str] = []
        """The pieces of a reply that have been streamed and not yet recorded."""

    def recall(self) -> None:
        self.messages = self.services.memory.recall(self.agent, self.conversation)

    def remember(self, messages: Sequence[Said], *, replace: bool = False) -> None:
        if self.stores_messages:
            with self.services.conversations.held(self.conversation):
                self.services.memory.keep(self.agent, self.conversation, messages, replace=replace)
        self.messages = [*([] if replace else self.messages), *messages]
