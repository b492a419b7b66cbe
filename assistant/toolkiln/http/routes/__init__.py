"""A router for each kind of thing. A route names its least role, calls one service and holds no rule."""

from toolkiln.http.routes import (
    agents,
    approvals,
    audit,
    connections,
    conversations,
    credentials,
    examples,
    folder,
    history,
    mcp,
    openai,
    servers,
    tokens,
    tools,
)

_LIBRARY = (tools, examples, history, folder, agents, servers)
_CHAT = (conversations, approvals, openai, mcp)
_OPERATION = (connections, credentials, tokens, audit)

ROUTES = [route for area in (*_LIBRARY, *_CHAT, *_OPERATION) for route in area.router.routes]
