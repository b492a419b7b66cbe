"""What a tool must not do. This is early feedback: the sandbox refuses all of it anyway."""

from collections.abc import Iterable, Iterator

from toolkiln.languages.javascript.modules import loaded_by
from toolkiln.languages.javascript.syntax import Node
from toolkiln_sandbox.findings import Finding

_DANGERS = {
    ("eval", "Function"): ("runs text as code", "Write the code out, or parse the data with JSON.parse."),
    ("Deno.Command", "Worker", "process.kill", "Deno.kill"): ("starts or signals programs", "Call functions instead."),
    ("Deno.dlopen", "process.dlopen", "process.binding", "process.mainModule", "process.getBuiltinModule"): (
        "reaches into the runtime",
        "Import what you need by name.",
    ),
    ("WebSocket", "EventSource", "Deno.connect", "Deno.connectTls", "Deno.listen", "Deno.serve"): (
        "opens a connection of its own, which toolkiln cannot check",
        "Use `fetch`, or a client such as axios.",
    ),
    ("localStorage", "sessionStorage", "caches", "Deno.openKv"): (
        "keeps nothing from one call to the next",
        "Use ToolContext.setState.",
    ),
    ("process.stdin", "Deno.stdin", "prompt", "confirm"): ("has nobody to read from", "Take that as a parameter."),
}
_BY_NAME = {name: words for names, words in _DANGERS.items() for name in names}


def find(globals_used: Iterable[Node]) -> Iterator[Finding]:
    """Of the uses of names that the file does not declare."""
    for use in globals_used:
        chain = [use]
        while (parent := chain[-1].parent) and (parent.dotted or parent.bare is not parent):
            chain.append(parent)
        if use.text == "require" and not (use.parent and loaded_by(use.parent)):
            yield Finding(use.line, "`require` is used here without being called.", 'Write require("name").')
        for name in (node.dotted for node in chain if node.dotted in _BY_NAME):
            is_only_named = name == "Function" and use.parent and "instanceof" in use.parent.marks
            if not is_only_named:
                yield Finding(use.line, f"{name} {_BY_NAME[name][0]}.", _BY_NAME[name][1])
