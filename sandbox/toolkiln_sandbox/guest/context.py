"""What a tool receives in a parameter annotated `ToolContext`."""

from collections.abc import Mapping
from typing import Any

# Set in the sandbox, where the state outlives the call. Anywhere else, each context has its own.
carried: dict[str, Any] | None = None
user = call_id = ""


class QueryError(Exception):
    """The database refused a statement, or it went past a limit."""

    __module__ = "builtins"


class ToolContext:
    """Who is asking, and a tool's state and databases. A call with no conversation starts with no state."""

    def __init__(self) -> None:
        self._state = {} if carried is None else carried
        self.user = user
        """The end user's id, or else the caller's own name. The host sets it, and no model can."""
        self.call_id = call_id
        """The same for every retry of this call. Pass it on as an idempotency key."""

    def get_state(self, key: str, default: Any = None) -> Any:
        return self._state.get(key, default)

    def set_state(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A state's key must be text, not {type(key).__name__}.")
        self._state[key] = value

    def query(self, connection: str, sql: str, parameters: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        """The rows of one statement that only reads. Write each parameter in it as `:name`."""
        rows = _ask(connection, sql, parameters, writes=False)
        from toolkiln_sandbox.guest import cells

        return [{column: cells.unpacked(value) for column, value in row.items()} for row in rows]

    def execute(self, connection: str, sql: str, parameters: Mapping[str, Any] | None = None) -> int:
        """Run and commit one statement, and give the number of rows that it changed."""
        return int(_ask(connection, sql, parameters, writes=True))


def _ask(connection: str, sql: str, parameters: Mapping[str, Any] | None, *, writes: bool) -> Any:
    if carried is None:
        raise QueryError("A connection can be used only while toolkiln runs the tool.")
    from toolkiln_sandbox.guest import cells, host

    if not (isinstance(connection, str) and isinstance(sql, str) and isinstance(parameters, Mapping | None)):
        raise TypeError('Give a name, SQL and a dict, as in query("shop", "select ... where id = :id", {"id": 3}).')
    values = {str(name): cells.packed(value) for name, value in (parameters or {}).items()}
    reply = host.ask({"query": {"connection": connection, "sql": sql, "parameters": values, "writes": writes}}).message
    if "error" in reply:
        raise QueryError(reply["error"])
    return reply["result"]
