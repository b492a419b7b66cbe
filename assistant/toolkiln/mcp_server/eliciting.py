"""A yes-or-no question for the person at the client, in either protocol."""

from mcp import MCPError, types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from toolkiln.domain.text import printable
from toolkiln.mcp_server.caller import Context

_KEY = "approval"
# A box to tick, because some clients accept a form with no fields without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve", "default": False}},
    "required": ["approve"],
}


def can_ask(context: Context) -> bool:
    modes = context.session.client_capabilities and context.session.client_capabilities.elicitation
    return bool(modes and (modes.form is not None or modes.url is None))


async def put(context: Context, question: str, state: str) -> types.ElicitResult | types.InputRequiredResult | None:
    """A 2026 client is given the question as the call's result, and calls again with `state`. None if asking failed."""
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        params = types.ElicitRequestFormParams(message=printable(question), requested_schema=_FORM)
        return types.InputRequiredResult(input_requests={_KEY: types.ElicitRequest(params=params)}, request_state=state)
    try:
        return await context.session.elicit_form(printable(question), _FORM, context.request_id)
    except (MCPError, ValueError):
        return None


def answer_in(params: types.CallToolRequestParams) -> object:
    return (params.input_responses or {}).get(_KEY)


def is_a_yes(answer: object) -> bool:
    if not (isinstance(answer, types.ElicitResult) and answer.action == "accept"):
        return False
    return (answer.content or {}).get("approve") is True
