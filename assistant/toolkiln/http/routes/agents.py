"""`/v1/agents`: agents, their tools, and calls as an agent would make them."""

from fastapi import Response

from toolkiln.domain.agents import Agent, Offer
from toolkiln.domain.runs import Run
from toolkiln.http.paging import Page
from toolkiln.http.routes.tools import Arguments
from toolkiln.http.streams import EVENTS, play
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1", "agents")


class NewAgent(Body):
    name: str
    instructions: str = ""
    model: str | None = None
    """Null: the model in the settings."""


class AgentChange(Body):
    instructions: str | None = None
    model: str | None = None
    """Empty: go back to the model in the settings."""


class Attachment(Body):
    tool: str
    """A published tool, a built-in, or SERVER/TOOL."""
    version: int | None = None
    """Pin the agent to this published version. Null: it follows the live one."""
    functions: list[str] | None = None
    """For `run_python`: the tools that its code may call."""
    name: str | None = None
    description: str | None = None
    waive_approval: bool = False
    """Let a server's destructive tool run without asking a person."""


class AgentCall(Arguments):
    conversation: str | None = None
    """`ToolContext` state lasts for it."""


class AgentMessage(Body):
    text: str
    conversation: str | None = None
    """Leave it out to start a new one, which each event names."""


@router.post("/agents/{name}/tools/{tool:path}/calls", openapi_extra=needs("caller"))
async def call_agent_tool(visit: Visit, name: str, tool: str, body: AgentCall) -> Run:
    visit.conversation = body.conversation
    return await visit.run(visit.desk.agents.call, name, tool, body.input, body.conversation)


@router.post("/agents", status_code=201, openapi_extra=needs("author"))
async def create_agent(visit: Visit, body: NewAgent) -> Agent:
    return await visit.do(visit.desk.agents.create, body.name, body.instructions, model=body.model)


@router.get("/agents", openapi_extra=needs("caller"))
async def list_agents(visit: Visit, page: Page) -> list[Agent]:
    return page.of(await visit.do(visit.desk.agents.list))


@router.get("/agents/{name}", openapi_extra=needs("caller"))
async def get_agent(visit: Visit, name: str) -> Agent:
    return await visit.do(visit.desk.agents.get, name)


@router.patch("/agents/{name}", openapi_extra=needs("author"))
async def update_agent(visit: Visit, name: str, body: AgentChange) -> Agent:
    """Change what is given."""
    return await visit.do(visit.desk.agents.update, name, instructions=body.instructions, model=body.model)


@router.delete("/agents/{name}", openapi_extra=needs("author"))
async def delete_agent(visit: Visit, name: str) -> Agent:
    """Its tools stay in the library. Gives the agent as it was."""
    return await visit.do(visit.desk.agents.delete, name)


@router.post("/agents/{name}/pause", openapi_extra=needs("author"))
async def pause_agent(visit: Visit, name: str) -> Agent:
    """Refuse the agent's chats and calls until it is resumed."""
    return await visit.do(visit.desk.agents.pause, name)


@router.post("/agents/{name}/resume", openapi_extra=needs("author"))
async def resume_agent(visit: Visit, name: str) -> Agent:
    return await visit.do(visit.desk.agents.resume, name)


@router.post("/agents/{name}/chat", responses=EVENTS, openapi_extra=needs("caller"))
async def chat_with_agent(visit: Visit, name: str, body: AgentMessage) -> Response:
    """Play one turn. Its events, approvals and cancellation are those of any conversation."""
    return await play(visit, visit.desk.agents.chat(name, body.text, body.conversation))


@router.get("/agents/{name}/tools", openapi_extra=needs("caller"))
async def list_agent_tools(visit: Visit, name: str, page: Page) -> list[Offer]:
    """All that the agent can call now, as its model is shown it."""
    return page.of(await visit.do(visit.desk.agents.tools, name))


@router.post("/agents/{name}/tools", openapi_extra=needs("author"))
async def attach_tool(visit: Visit, name: str, body: Attachment) -> Agent:
    return await visit.do(visit.desk.agents.attach, name, **body.model_dump())


@router.delete("/agents/{name}/tools/{tool:path}", openapi_extra=needs("author"))
async def detach_tool(visit: Visit, name: str, tool: str) -> Agent:
    return await visit.do(visit.desk.agents.detach, name, tool)


@router.get("/builtins", openapi_extra=needs("caller"))
async def list_builtins(visit: Visit, page: Page) -> list[Offer]:
    """The tools that come with toolkiln. Attach one like any other."""
    return page.of(await visit.do(visit.desk.agents.builtins))
