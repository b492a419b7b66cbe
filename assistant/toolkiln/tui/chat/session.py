"""One conversation as the page needs it. Everything here blocks, and runs in a thread."""

from contextlib import suppress
from dataclasses import dataclass

from toolkiln.domain.conversations import new_conversation
from toolkiln.domain.errors import NotFound
from toolkiln.domain.events import Done, StoredEvent, UserMessage
from toolkiln.domain.records import Approval
from toolkiln.domain.text import when
from toolkiln.tui.chat.completion import Vocabulary
from toolkiln.tui.dialogs import Choice
from toolkiln.workshop import Workshop

_RECENT_CONVERSATIONS, _RECENT_MESSAGES = 5, 10
_LISTED_CONVERSATIONS = 1000


@dataclass(frozen=True)
class Session:
    shop: Workshop
    id: str
    agent: str | None = None

    @classmethod
    def first(cls, shop: Workshop, id: str | None) -> "Session":
        """The one that was asked for, else one that crashed, else the last with a waiting question, else a new one."""
        waiting = [one for one in shop.approvals.list() if shop.services.actor.owns(one.actor, one.user)]
        id = id or shop.services.conversations.last_if_crashed() or (waiting[-1].conversation if waiting else None)
        if id and shop.chat.history(id, 1):
            return cls(shop, id, shop.chat.get(id).agent)
        return cls(shop, id or new_conversation())

    def history(self, turns: int) -> list[UserMessage | StoredEvent]:
        return self.shop.chat.history(self.id, turns)

    def question(self) -> Approval | None:
        return self.shop.services.questions.waiting_in(self.id)

    def agents_model(self) -> str | None:
        """Its name, if this is a chat with an agent that has its own."""
        with suppress(NotFound):
            if self.agent and (own := self.shop.agents.get(self.agent).model):
                return self.shop.models.get(own).name
        return None

    def stored_message(self, *, is_over: bool) -> str | None:
        """This turn's message, with any secret masked. None if the turn `is_over` and never stored it."""
        entries = self.history(1)
        is_an_earlier_one = is_over and sum(isinstance(entry, Done) for entry in entries) > 1
        return entries[0].text if entries and isinstance(entries[0], UserMessage) and not is_an_earlier_one else None

    def recent_messages(self) -> list[str]:
        """From the user's last few conversations, oldest first."""
        chat, me = self.shop.chat, self.shop.services.actor
        recent = [one for one in chat.list(_RECENT_CONVERSATIONS) if me.owns(one.owner, one.user)]
        entries = [entry for one in recent[::-1] for entry in chat.history(one.id, _RECENT_MESSAGES)]
        return [entry.text for entry in entries if isinstance(entry, UserMessage)]

    def vocabulary(self) -> Vocabulary:
        from toolkiln.chat.reading.commands import USAGE

        if self.agent:
            return Vocabulary()
        return Vocabulary(USAGE, self.shop.services.authoring.names(), [one.name for one in self.shop.agents.list()])

    def others(self) -> list[Choice["Session"]]:
        return [
            Choice(
                Session(self.shop, one.id, one.agent),
                f"{when(one.updated_at)}  {f'{one.agent}: ' if one.agent else ''}{one.title}",
            )
            for one in self.shop.chat.list(_LISTED_CONVERSATIONS)
            if one.title
        ]
