"""What a slash command that is being typed could become."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

MOST_SHOWN = 6
PURPOSES = {
    "new": "Draft a tool.",
    "edit": "Draft its next version.",
    "test": "Run an input, or the saved examples.",
    "publish": "Make the draft live.",
    "attach": "Give a tool to an agent.",
    "detach": "Take it away again.",
    "delete": "Delete every version and example.",
    "rename": "Give a tool another name.",
    "list": "List your tools.",
    "show": "Show a tool and its code.",
    "find": "Look for a tool that does a job.",
    "examples": "List what every version must pass.",
    "keep": "Keep a result.",
    "drop": "Drop an example.",
    "carry": "Rename parameters in the examples.",
    "edges": "Try nasty inputs.",
    "diff": "Compare two versions.",
    "versions": "Show its history.",
    "rollback": "Make an earlier version live.",
    "why": "Explain recent failures.",
    "import": "Add the tools of a file, a folder or an API.",
    "export": "Write its file and tests to a folder.",
    "agents": "List your agents.",
    "agent": "Manage an agent.",
    "connect": "Set up or check an API or a database.",
    "connections": "List the connections.",
    "retry": "Go on with an interrupted turn.",
    "help": "Say how to ask.",
}


@dataclass(frozen=True)
class Completion:
    text: str
    """The whole message, once this is taken."""
    label: str
    note: str = ""


@dataclass(frozen=True)
class Vocabulary:
    usage: dict[str, str] = field(default_factory=dict)
    tools: Sequence[str] = ()
    agents: Sequence[str] = ()

    def complete(self, text: str) -> list[Completion]:
        if re.fullmatch(r"/\w*", text):
            typed = text[1:].lower()
            return [
                Completion(f"/{name} ", usage, PURPOSES.get(name, ""))
                for name, usage in self.usage.items()
                if name.startswith(typed)
            ]
        if not (usage := self.usage_of(text)):
            return []
        before, _, word = text.rpartition(" ")
        names = [
            *(self.tools if "TOOL" in usage and len(before.split()) == 1 else ()),
            *(self.agents if "AGENT" in usage else ()),
        ]
        return [Completion(f"{before} {name} ", name) for name in names if name.startswith(word)]

    def usage_of(self, text: str) -> str:
        command = re.fullmatch(r"/(\w+) .*", text)
        return self.usage.get(command[1].lower(), "") if command else ""
