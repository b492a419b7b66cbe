"""How agent frameworks mark a tool, and the ordinary code that takes the place of their parts."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

# A pattern here is matched against a dotted name.
MODULES = (
    *("mcp.*", "fastmcp.*", "agents.*", "pydantic_ai.*", "langchain*", "langgraph.*", "crewai*", "smolagents.*"),
    *("llama_index.*", "strands.*", "agno.*", "phi.*", "google.adk.*", "google.antigravity.*", "dotenv.*"),
)
DISTRIBUTIONS = ("openai_agents.", "pydantic_ai*", "llama_index*", "strands*", "google_a*", "python_dotenv.")
"""Their packages, where those have other names."""

MAKERS = (
    *("*.tool", "*.tool_plain", "*.function_tool", "*.add_tool", "*.Tool", "*.StructuredTool", "*FunctionTool"),
    *("*Tool.from_function", "*Tool.from_defaults"),
)
"""As a decorator, or called with a function, these make a tool of it."""
OTHER_DECORATORS = ("*.resource", "*.prompt", "*.system_prompt", "*.instructions")

FUNCTION_OPTIONS = ("func", "fn", "function", "coroutine", "async_fn")
NAME_OPTIONS = ("name", "name_override", "name_or_callable")
DESCRIPTION_OPTIONS = ("description", "description_override")
SCHEMA_OPTIONS = ("args_schema", "fn_schema")
APPROVAL_OPTIONS = ("needs_approval", "requires_approval", "requires_confirmation", "require_confirmation")
GUARDS = (
    *("*requires_approval*", "*[Aa]pproval_?[Rr]equired*", "*confirmation*", "interrupt_on", "interrupt_before"),
    *("before_tool_*", "*tool_hooks", "hooks", "middleware", "add_middleware", "policies"),
)
"""Options and calls by which an agent, a server or a kit may stop a call."""
# Any other option may guard the tool or change what it does, so it is not dropped in silence.
HARMLESS_OPTIONS = (
    *("title", "tags", "meta", "metadata", "icons", "annotations", "output_schema", "structured_output", "retries"),
    *("max_retries", "strict", "strict_mode", "docstring_format", "docstring_style", "parse_docstring", "takes_ctx"),
    *("require_parameter_descriptions", "use_docstring_info", "return_direct", "result_as_answer", "show_result"),
    *(
        "stop_after_tool_call",
        "cache_results",
        "cache_dir",
        "cache_ttl",
        "handle_tool_error",
        "infer_schema",
        "context",
    ),
)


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

REPLACEMENTS = {
    "*.BaseTool": _MODEL_CLASS,
    **dict.fromkeys(("smolagents*.Tool", "*.Toolkit", "*.BaseToolSpec"), _PLAIN_CLASS),
    **dict.fromkeys(("*.ToolError", "*.ToolException", "*.ModelRetry", "*.RetryAgentRun"), _ERROR),
    **dict.fromkeys(("dotenv.load_dotenv", "dotenv.find_dotenv", "*.log.log_*"), _NOTHING),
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
    Context(("google.adk*.ToolContext", "tool_context"), ("state",), f"_Session({OWN_CONTEXT})", _STATE),
    Context(("*Context", "*.RunContextWrapper", "*ForToolRun", "*.RunnableConfig", "*.ToolRuntime", "*.Injected*")),
    Context(("agno.*.Agent", "agno.*.Team", "run_manager", "__*__")),
)


def matches(dotted: str | None, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(dotted or "", pattern) for pattern in patterns)
