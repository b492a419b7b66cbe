"""Listens to a conversation through the database, so the turn may be running on any replica."""

import asyncio
from collections.abc import AsyncGenerator

from toolkiln.domain.events import StoredEvent
from toolkiln.services.conversations.transcripts import Conversations

_SHORTEST_WAIT, _LONGEST_WAIT = 0.02, 0.25


async def follow(conversations: Conversations, id: str, after: int) -> AsyncGenerator[StoredEvent, None]:
    wait = _SHORTEST_WAIT
    while True:
        events, busy = await asyncio.to_thread(conversations.catch_up, id, after)
        for event in events:
            after = event.seq
            yield event
        if not busy:
            return
        wait = _SHORTEST_WAIT if events else min(wait * 2, _LONGEST_WAIT)
        await asyncio.sleep(wait)
