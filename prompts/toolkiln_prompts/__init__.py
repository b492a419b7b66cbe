"""The prompts, as Markdown files.

A line such as `# system` starts a message, and `{name}` is a variable. A folder holds what differs by runtime.
What never changes comes first, so that a model server's prompt cache can serve it.
"""

import re
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage
    from langchain_core.prompts import ChatPromptTemplate


def render(*names: str, **variables: object) -> "list[BaseMessage]":
    """The messages of the named files, in order. A missing variable is an error."""
    return [message for name in names for message in _template(name).format_messages(**variables)]


@cache
def _template(name: str) -> "ChatPromptTemplate":
    # Not at the top, since it takes as long to load as all that the app's first frame needs.
    from langchain_core.prompts import ChatPromptTemplate

    text = files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8")
    _, *parts = re.split(r"^# (system|user|assistant)\n", text, flags=re.MULTILINE)
    return ChatPromptTemplate([(role, body.strip()) for role, body in zip(parts[::2], parts[1::2], strict=True)])
