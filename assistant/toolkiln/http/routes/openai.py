"""Agents as models, on OpenAI's Chat Completions protocol."""

import asyncio
import re
import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Header, Response
from fastapi.sse import format_sse_event
from pydantic import BaseModel, Field

from toolkiln.domain.agents import Agent
from toolkiln.domain.conversations import Tokens, new_conversation
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import Call, Delta, Done, Event, Message, Notice
from toolkiln.http.errors import Error, Rejection, explain
from toolkiln.http.relay import Relay
from toolkiln.http.streams import SSE, EventStream
from toolkiln.http.visit import USER_FIELD, Visit, guarded_router, needs
from toolkiln.model.sizes import tokens
from toolkiln.services.calls.state import Unnamed

router = guarded_router("/v1", "openai")

# A chat UI shows nothing but the reply's text, so a notice is a paragraph of it. The model is not shown those again.
_NOTICE = "[toolkiln: {}]"
_NOTICES = re.compile(r"^\[toolkiln: .*\]$\n*", re.MULTILINE)
_HEADER = "Toolkiln-Conversation"
_UNNAMED = Unnamed(f"The client must send the header {_HEADER}, or ?conversation=, with an id for each conversation.")
_CONTINUE = "Continue your last message from exactly where it stopped. Repeat none of it."


class ChatPart(BaseModel):
    type: str
    text: str | None = None

    def as_text(self) -> str:
        return (
            f"[A part of type {self.type[:40]!r} was left out: you read only text.]" if self.text is None else self.text
        )


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ChatPart] | None = None

    def text(self) -> str:
        content = self.content or ""
        text = content if isinstance(content, str) else "\n".join(part.as_text() for part in content)
        return _NOTICES.sub("", text) if self.role == "assistant" else text

    def unreadable(self) -> str | None:
        """The type of a part that is not text."""
        parts = self.content if isinstance(self.content, list) else []
        return next((part.type for part in parts if part.text is None), None)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored: an agent has its own model and tools."""

    model: str = Field(description="An agent's name.")
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = Field(default=None, description="The end user, on a token that may name them. Else ignored.")
    n: Literal[1] | None = None
    tool_choice: str | dict[str, Any] | None = Field(default=None, description="`none` keeps the agent from its tools.")

    def turn(self) -> tuple[list[dict[str, str]], str, bool]:
        """The history, what to answer, and whether tools may be used for it."""
        *earlier, last = self.messages
        # Some UIs end with the empty message that the reply is to fill.
        if earlier and last.role == "assistant" and not last.text().strip():
            *earlier, last = earlier
        if last.role == "assistant":
            # A UI's Continue. The history shows no calls, so the model would make them again.
            return _as_history([*earlier, last]), _CONTINUE, False
        if last.role != "user":
            raise ToolkilnError(f"The last message has the role {last.role}. End with what the user says.")
        if other := last.unreadable():
            raise ToolkilnError(
                f"Agents read only text, and this message has a part of type {other[:40]!r}. Remove it."
            )
        return _as_history(earlier), last.text(), self.tool_choice != "none"


def _as_history(messages: Sequence[ChatMessage]) -> list[dict[str, str]]:
    # Results of the client's own tools come from a chat that began with another model.
    return [{"role": said.role, "content": said.text()} for said in messages if said.role not in ("tool", "function")]


class ChatChoice(BaseModel):
    index: int = 0
    message: ChatMessage
    finish_reason: Literal["stop"] = "stop"


class TokenUsage(BaseModel):
    """What the model's endpoint counted, over all the agent's steps. If it counts none, an estimate of the messages."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatCompletion(BaseModel):
    id: str = Field(description="`chatcmpl-`, then the conversation that holds this turn's events.")
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[ChatChoice]
    usage: TokenUsage


class _Chunk(BaseModel):
    id: str
    object: Literal["chat.completion.chunk"] = "chat.completion.chunk"
    created: int
    model: str
    choices: list[dict[str, Any]]
    usage: TokenUsage | None = None


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class _Reply:
    """An agent may speak before each call and again after it. A completion has all of that as one text."""

    def __init__(self, request: ChatRequest, conversation: str, prompt_tokens: int) -> None:
        id, now = f"chatcmpl-{conversation}", int(time.time())
        self._about: dict[str, Any] = {"id": id, "created": now, "model": request.model}
        self._options, self._prompt_tokens = request.stream_options or StreamOptions(), prompt_tokens
        self._pieces: list[str] = []
        self._mid_message = False
        self._counted: Tokens | None = None

    def hear(self, event: Event) -> str:
        """The text that the event adds."""
        if isinstance(event, Done) and event.status != "ok":
            # OpenAI's clients retry a 5xx unless told not to, and that would repeat the calls already made.
            raise Rejection(502, "turn_failed", event.error or "The turn was cancelled.", {"X-Should-Retry": "false"})
        if isinstance(event, Done):
            self._counted = event.usage
        if isinstance(event, Call) and event.run.files:
            event = Notice(text=f"This route carries only text, so it cannot deliver {event.run.files_in_words}.")
        if isinstance(event, Notice):
            event = Message(text=_NOTICE.format(event.text))
        if not (isinstance(event, Delta | Message) and event.text):
            return ""
        was_mid_message, self._mid_message = self._mid_message, isinstance(event, Delta)
        if was_mid_message and isinstance(event, Message):
            return ""
        self._pieces.append(f"\n\n{event.text}" if self._pieces and not was_mid_message else event.text)
        return self._pieces[-1]

    def frames(self, event: Event) -> Sequence[bytes]:
        role = {} if self._pieces else {"role": "assistant"}
        try:
            text = self.hear(event)
        except Rejection as failure:
            return [format_sse_event(data_str=explain(failure)[1].model_dump_json())]
        if isinstance(event, Done):
            usage = _Chunk(**self._about, choices=[], usage=self._usage()).model_dump_json()
            last = [usage, "[DONE]"] if self._options.include_usage else ["[DONE]"]
            return [self._chunk(role, "stop"), *(format_sse_event(data_str=data) for data in last)]
        return [self._chunk(role | {"content": text}, None)] if text else []

    def whole(self) -> ChatCompletion:
        message = ChatMessage(role="assistant", content="".join(self._pieces))
        return ChatCompletion(**self._about, choices=[ChatChoice(message=message)], usage=self._usage())

    def _usage(self) -> TokenUsage:
        used = self._counted or Tokens(input=self._prompt_tokens, output=tokens("".join(self._pieces)))
        return TokenUsage(
            prompt_tokens=used.input, completion_tokens=used.output, total_tokens=used.input + used.output
        )

    def _chunk(self, delta: dict[str, str], finish: str | None) -> bytes:
        chunk = _Chunk(**self._about, choices=[{"index": 0, "delta": delta, "finish_reason": finish}])
        return format_sse_event(data_str=chunk.model_dump_json())


@router.post(
    "/chat/completions",
    response_model=ChatCompletion,
    responses={200: {"content": {SSE: {}}}, 502: {"model": Error, "description": "The turn failed."}},
    openapi_extra=needs("caller") | {USER_FIELD: "user"},
)
async def complete_chat(
    visit: Visit,
    body: ChatRequest,
    conversation: str | None = None,
    named: Annotated[str | None, Header(alias=_HEADER)] = None,
) -> Response | ChatCompletion:
    """One turn of an agent, which calls its own tools. A call that needs approval is refused.

    `conversation`, or the header, names the conversation for which tools keep their state.
    """
    state_in = named or conversation or _UNNAMED
    history, text, use_tools = body.turn()
    prompt_tokens = await visit.do(tokens, "\n".join([*(said["content"] for said in history), text]))
    reply = _Reply(body, conversation := new_conversation(), prompt_tokens)
    turn = visit.desk.agents.chat(
        body.model, text, conversation, history=history, can_ask=False, use_tools=use_tools, state_in=state_in
    )
    # This protocol cannot resume, and hanging up is how a chat UI's stop button works. So that cancels the turn.
    relay = visit.shared.turns.open(turn)
    await relay.started()
    if body.stream:
        return EventStream(relay, reply.frames)
    watch = asyncio.create_task(_stop_on_disconnect(visit, relay))
    try:
        async for event in relay.events():
            # The whole message is cleaner: a model's thoughts can be streamed before they are known for thoughts.
            if event and not isinstance(event, Delta):
                reply.hear(event)
    finally:
        watch.cancel()
    return reply.whole()


@router.get("/models", openapi_extra=needs("caller"))
async def list_models(visit: Visit) -> Models:
    """The agents that are not paused."""
    return Models(data=[_model(visit, agent) for agent in await visit.do(visit.desk.agents.list) if not agent.paused])


@router.get("/models/{name}", openapi_extra=needs("caller"))
async def get_model(visit: Visit, name: str) -> Model:
    return _model(visit, await visit.do(visit.desk.agents.get, name))


async def _stop_on_disconnect(visit: Visit, relay: Relay) -> None:
    while (await visit.receive())["type"] != "http.disconnect":
        pass
    relay.stop()


def _model(visit: Visit, agent: Agent) -> Model:
    return Model(id=agent.name, created=int(agent.created_at.timestamp()), owned_by=visit.shared.settings.organisation)
