"""The tools that come with toolkiln. The files here are ordinary tools, and run in the sandbox like any other."""

from functools import cache
from importlib import import_module, resources

from pydantic import TypeAdapter

from toolkiln.domain.grants import Grants
from toolkiln.domain.tools import Revision
from toolkiln.languages.docs import described
from toolkiln.languages.python import docstrings

INTERPRETER = "run_python"
NAMES = ("calculate", "current_time", INTERPRETER)

_CODE = {"type": "string", "description": "Python code. Its last expression is the result; what it prints is kept."}


@cache
def revision(name: str) -> Revision:
    if name == INTERPRETER:
        return _interpreter()
    from toolkiln_sandbox.screen import screen

    screened = screen(resources.files(__name__).joinpath(f"{name}.py").read_text(encoding="utf-8"))
    # These files are toolkiln's own, so unlike a user's they may be imported to read their signatures.
    schema = TypeAdapter(getattr(import_module(f"{__name__}.{name}"), name)).json_schema()
    docs = docstrings.parse(screened.entry.docstring, schema["properties"])
    return _interpreter().model_copy(
        update={
            **screened.header.options.model_dump(include={"title", "category", "timeout"}),
            "name": name,
            "entry": name,
            "source": screened.source,
            "code": screened.code,
            "imports": screened.imports,
            "description": docs.description,
            "input_schema": described({"required": []} | schema, docs),
        }
    )


def _interpreter() -> Revision:
    """All but the code, which each call brings."""
    return Revision(
        name=INTERPRETER,
        source="",
        code="",
        entry="",
        imports=(),
        requirements=(),
        packages=(),
        grants=Grants(),
        timeout=30,
        memory_mb=256,
        approval=False,
        title="Code interpreter",
        category="code",
        description="Run Python code in a sandbox, with no network and no files of the user's.",
        input_schema={
            "type": "object",
            "properties": {"code": _CODE},
            "required": ["code"],
            "additionalProperties": False,
        },
        missing_docs=(),
        warnings=(),
    )
