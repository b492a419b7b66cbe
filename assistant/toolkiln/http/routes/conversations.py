"""`/v1/conversations`: the chat that makes tools."""

from typing import Annotated

from fastapi import Header, Query, Response
from pydantic import BaseModel

from toolkiln.domain.conversations import Conversation
from toolkiln.domain.events import StoredEvent, UserMessage
from toolkiln.http.paging import LARGEST_NUMBER, Page
from toolkiln.http.streams import EVENTS, EventStream, as_list, play, wants_stream
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1/conversations", "conversations")


class Opening(Body):
    text: str | None = None
    """A first message about tools, which needs the author role."""


class Text(Body):
    text: str


class Cancellation(BaseModel):
    cancelled: bool


@router.post("", status_code=201, response_model=Conversation, responses=EVENTS, openapi_extra=needs("caller"))
async def create_conversation(visit: Visit, body: Opening | None = None) -> Conversation | Response:
    """Start a conversation, for messages about tools or to an agent. With `text`, the answer is that turn's events."""
    chat = visit.desk.chat
    if body and body.text is not None:
        return await play(visit, chat.send(body.text))
    return await visit.do(lambda: chat.get(chat.create()))


@router.get("", openapi_extra=needs("caller"))
async def list_conversations(visit: Visit, page: Page) -> list[Conversation]:
    """Your own, most recently used first. An admin sees everyone's."""
    return page.cut(await visit.do(visit.desk.chat.list, page.probe, page.offset))


@router.get("/{id}", openapi_extra=needs("caller"))
async def get_conversation(visit: Visit, id: str) -> Conversation:
    return await visit.do(visit.desk.chat.get, id)


@router.delete("/{id}", openapi_extra=needs("caller"))
async def delete_conversation(visit: Visit, id: str) -> Conversation:
    """Erase its transcript, questions and tool state, and what its agent remembers. Gives it as it was."""
    return await visit.do(visit.desk.chat.delete, id)


@router.post("/{id}/messages", responses=EVENTS, openapi_extra=needs("author"))
async def send_message(visit: Visit, id: str, body: Text) -> Response:
    """Play one turn. It goes on if you disconnect. A conversation that is busy gives 409."""
    await visit.do(visit.desk.chat.get, id)
    return await play(visit, visit.desk.chat.send(body.text, id))


@router.get("/{id}/messages", openapi_extra=needs("caller"))
async def get_transcript(
    visit: Visit, id: str, turns: Annotated[int, Query(ge=1, le=1000)] = 20
) -> list[UserMessage | StoredEvent]:
    """The last messages, each followed by its events. A message has `text` and no `type`."""
    await visit.do(visit.desk.chat.get, id)
    return await visit.do(visit.desk.chat.history, id, turns)


@router.get("/{id}/events", responses=EVENTS, openapi_extra=needs("caller"))
async def get_events(
    visit: Visit,
    id: str,
    after: Annotated[int, Query(ge=0, le=LARGEST_NUMBER)] = 0,
    last_event_id: Annotated[int, Header(ge=0, le=LARGEST_NUMBER, alias="Last-Event-ID")] = 0,
) -> Response:
    """The events after `Last-Event-ID` or `after`. A stream follows a running turn to its end, on any replica."""
    chat, after = visit.desk.chat, last_event_id or after
    if not wants_stream(visit):
        return as_list(await visit.do(chat.since, id, after))
    await visit.do(chat.get, id)
    return EventStream(visit.shared.followers.open(chat.follow(id, after)))


@router.post("/{id}/cancel", openapi_extra=needs("caller"))
async def cancel_turn(visit: Visit, id: str) -> Cancellation:
    """Stop the running turn, which then ends as `cancelled`. False if none is running."""
    await visit.do(visit.desk.chat.get, id)
    return Cancellation(cancelled=await visit.do(visit.desk.chat.cancel, id))
