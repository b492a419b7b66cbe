"""How agent frameworks mark a tool, and the ordinary code that takes the place of their parts."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

# A pattern here is matched against a dotted name.
MODULES = (
    *("mcp.*", "fastmcp.*", "agents.*", "pydantic_ai.*", "langchain*", "langgraph.*", "crewai*", "smolagents.*"),
    *("llama_index.*", "strands.*", "agno.*", "phi.*", "google.adk.*", "google.antigravity.*", "dotenv.*"),
    *("strands_tools.*", "open_webui.*", "wmill.*"),
)
DISTRIBUTIONS = ("openai_agents.", "pydantic_ai*", "llama_index*", "strands*", "google_a*", "python_dotenv.")
"""Their packages, where those have other names."""

MAKERS = (
    *("*.tool", "*.tool_plain", "*.function_tool", "*.add_tool", "*.Tool", "*.StructuredTool", "*FunctionTool"),
    *("*Tool.from_function", "*Tool.from_defaults", "*Tool.from_schema", "*.add_function"),
)
"""As a decorator, or called with a function, these make a tool of it."""
OTHER_DECORATORS = ("*.resource", "*.prompt", "*.system_prompt", "*.instructions", "agno.*.approval")
APPROVAL_DECORATORS = ("agno.*.approval",)

FUNCTION_OPTIONS = ("func", "fn", "function", "coroutine", "async_fn")
NAME_OPTIONS = ("name", "name_override", "name_or_callable", "name_or_fn")
OUTSIDE_OPTIONS = ("inputSchema", "input_schema", "on_invoke_tool")
"""A tool that is made with one of these and no function is only a schema. A handler elsewhere does its work."""
DESCRIPTION_OPTIONS = ("description", "description_override")
SCHEMA_OPTIONS = ("args_schema", "fn_schema")
APPROVAL_OPTIONS = ("needs_approval", "requires_approval", "requires_confirmation", "require_confirmation")
GUARDS = (
    *("*requires_approval*", "*[Aa]pproval*[Rr]equired*", "*confirmation*", "HumanApproval*", "HumanInTheLoop*"),
    *("interrupt_on", "interrupt_before", "external_execution*", "interventions", "policies", "plugins"),
    *("*before_tool_*", "pre_tool_call*", "wrap_tool_call", "*tool_hooks", "tool_input_guardrails", "hooks"),
    *("add_hook", "BeforeToolCallEvent", "middleware", "add_middleware", "prepare_tools", "filtered", "prepared"),
    *("exclude_tools", "exclude_tags", "include_tags", "remove_tool"),
)
"""Options, attributes, decorators and calls by which an agent, a server or a kit may stop a call."""
ONLY_THESE = "include_tools"
"""A kit's option that hides every tool that it does not list."""
# Any other option may guard the tool or change what it does, so it is not dropped in silence.
HARMLESS_OPTIONS = (
    *("title", "tags", "meta", "metadata", "icons", "annotations", "version", "extras", "verbose", "show_result"),
    *("output_schema", "output_json_schema", "output_type", "result_schema", "structured_output"),
    *("include_return_schema", "infer_schema", "strict", "strict_mode", "takes_ctx", "context", "defer_loading"),
    *("docstring_format", "docstring_style", "parse_docstring", "error_on_invalid_docstring", "use_docstring_info"),
    *("require_parameter_descriptions", "instructions", "add_instructions"),
    *("retries", "max_retries", "handle_tool_error", "handle_validation_error", "timeout", "task", "run_in_thread"),
    *("return_direct", "result_as_answer", "stop_after_tool_call", "cache_results", "cache_dir", "cache_ttl"),
)
IDLE_OPTIONS = ("*=None", "enabled=True", "is_enabled=True", "response_format='content'")
"""With these values, any option does nothing."""


@dataclass(frozen=True)
class Base:
    pattern: str
    methods: tuple[str, ...] = ()
    """The first of these that a subclass has is its tool. With none, it is a kit of several."""
    first: str | None = None
    """A method that the framework calls before the tool's."""


BASES = (
    Base("langchain*.BaseTool", ("_run", "_arun")),
    Base("crewai*.BaseTool", ("_run", "_arun")),
    Base("smolagents*.Tool", ("forward",), first="setup"),
    Base("agno.*.Toolkit"),
    Base("phi.*.Toolkit"),
    Base("llama_index.*.BaseToolSpec"),
)

_PLAIN_CLASS = """class {name}:
    def __init__(self, *args, **kwargs):
        pass

    def register(self, function):
        pass"""
_MODEL_CLASS = """import pydantic


class {name}(pydantic.BaseModel, arbitrary_types_allowed=True, extra="allow", ignored_types=(str, bool, type)):
    pass"""
_ERROR = "class {name}(Exception):\n    pass"
_NOTHING = "def {name}(*args, **kwargs):\n    pass"

SECRET_READERS = ("wmill.get_variable",)
"""Called with a path, these give a stored text. A credential named after the path takes its place."""
SETTINGS_CLASSES = ("Valves", "UserValves")
"""Open WebUI fills in their fields from a form. A credential takes the place of each secret that is left empty."""
SHOWN_EVENTS = ("message", "replace", "chat:message*", "files", "embeds")
"""Open WebUI puts these in its chat, beside the result."""

REPLACEMENTS = {
    "*.BaseTool": _MODEL_CLASS,
    **dict.fromkeys(("smolagents*.Tool", "*.Toolkit", "*.BaseToolSpec", "crewai*.EnvVar"), _PLAIN_CLASS),
    **dict.fromkeys(("*.ToolError", "*.ToolException", "*.ModelRetry", "*.RetryAgentRun"), _ERROR),
    **dict.fromkeys(("dotenv.load_dotenv", "dotenv.find_dotenv", "*.log.log_*", "*.CurrentContext"), _NOTHING),
    "langchain*.pydantic_v1.*": "from pydantic import {original} as {name}",
    "*.log.logger": 'import logging\n{name} = logging.getLogger("tool")',
    "*.logging.get_logger": "from logging import getLogger as {name}",
}


@dataclass(frozen=True)
class Context:
    """A parameter that the framework fills in, known by its type or its name."""

    patterns: tuple[str, ...]
    uses: tuple[str, ...] | None = None
    """The attributes that `value` has. None: nothing takes its place, so it must go unused."""
    value: str = "None"
    code: str = ""


_LOG = """class _Log:
    async def info(self, *args, **kwargs):
        pass

    debug = warning = error = log = report_progress = __call__ = info"""
_STATE = """class _Session:
    def __init__(self, context):
        self.state, self.get = self, context.get_state
        self._context = context

    def __contains__(self, key):
        return self.get(key, self) is not self

    def __getitem__(self, key):
        if key not in self:
            raise KeyError(key)
        return self.get(key)

    def setdefault(self, key, default=None):
        self[key] = self.get(key, default)
        return self[key]

    def __setitem__(self, key, value):
        self._context.set_state(key, value)"""

OWN_CONTEXT = "toolkiln_context"
CONTEXTS = (
    Context(("*mcp*.Context",), ("info", "debug", "warning", "error", "log", "report_progress"), "_Log()", _LOG),
    Context(("__event_emitter__",), (), "_Log()", _LOG),
    Context(("google.antigravity*.ToolContext",), ("get_state", "set_state"), OWN_CONTEXT),
    Context(
        ("google.adk*.ToolContext", "google.adk*.Context", "tool_context"),
        ("state",),
        f"_Session({OWN_CONTEXT})",
        _STATE,
    ),
    Context(("*Context", "*.RunContextWrapper", "*ForToolRun", "*.RunnableConfig", "*.ToolRuntime", "*.Injected*")),
    Context(("agno.*.Agent", "agno.*.Team", "run_manager", "run_context", "_agno_*", "__*__")),
)


def matches(dotted: str | None, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(dotted or "", pattern) for pattern in patterns)
