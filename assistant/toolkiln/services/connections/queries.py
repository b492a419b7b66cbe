"""A query to a database connection, in the form of a request and a reply, so that tests record it as one."""

import json
from typing import Any

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.services.backend import Backend
from toolkiln.services.connections import faults
from toolkiln.services.connections.databases import QueryFailed, Target, Unusable
from toolkiln_sandbox.guest import cells
from toolkiln_sandbox.network.outlet import Outlet
from toolkiln_sandbox.traffic import Query, Request, Response

READ, WRITE = "QUERY", "EXECUTE"
# So that the tool hears of a slow query before its own time is up.
_SPARE_SECONDS = 0.5


def as_request(query: Query, connection: ConnectionOptions) -> Request:
    origin, _, path = connection.url.partition("?")[0].rpartition("/")
    parameters = json.dumps(query.parameters, ensure_ascii=False, sort_keys=True)
    body = "\n".join(
        [*(line.strip() for line in query.sql.strip().splitlines()), *[parameters] * bool(query.parameters)]
    )
    return Request(WRITE if query.writes else READ, origin, f"/{path}", (), body.encode(errors="replace"))


def send(backend: Backend, query: Query, connection: ConnectionOptions, secret: str | None, outlet: Outlet) -> Response:
    target, databases = Target(connection.url, secret, connection.writable), backend.databases
    seconds = max(outlet.seconds_left - _SPARE_SECONDS, outlet.seconds_left / 2)
    try:
        parameters = {name: cells.unpacked(value) for name, value in query.parameters.items()}
    except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError, RecursionError):
        return _reply(400, {"error": "The query's parameters cannot be read."})
    outlet.contacted[connection.name] = None
    try:
        if query.writes:
            return _reply(200, databases.execute(target, query.sql, parameters, seconds=seconds, stop=outlet.ended))
        rows = databases.query(target, query.sql, parameters, seconds=seconds, stop=outlet.ended)
    except QueryFailed as error:
        return _reply(400, {"error": str(error)})
    except Unusable as error:
        raise fault_of(error, connection) from None
    reply = _reply(200, [{column: cells.packed(value) for column, value in row.items()} for row in rows])
    outlet.count(len(reply.body))
    return reply


def answer_in(response: Response, query: Query) -> dict[str, Any]:
    """The reply may also be one that the user supplied for a held write."""
    try:
        content = json.loads(response.body or "0")
    except ValueError:
        content = response.body.decode(errors="replace")
    if response.status >= 400:
        return {"error": str(content.get("error", content) if isinstance(content, dict) else content)}
    if not isinstance(content, int if query.writes else list):
        return {"error": "The reply to a write is the number of rows that it changed, such as 1."}
    return {"result": content}


def fault_of(error: Unusable, connection: ConnectionOptions) -> faults.Fault:
    if error.cause == "unreachable":
        return faults.unreachable(connection, connection.url, error)
    if error.cause == "login":
        return faults.refused(connection, connection.url, str(error))
    return faults.Fault(f"The {connection.name} connection cannot be used. {error}")


def _reply(status: int, content: Any) -> Response:
    body = json.dumps(content, ensure_ascii=False).encode(errors="replace")
    return Response(status, "", (("Content-Type", "application/json"),), body)
