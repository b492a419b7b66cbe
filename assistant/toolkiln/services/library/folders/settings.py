"""An agent or a connection as a TOML file."""

import re
import tomllib
from typing import Any, Self, TypeVar

import tomlkit
from pydantic import BaseModel, ConfigDict, ValidationError
from tomlkit.items import Array

from toolkiln.domain.agents import Agent, NamedInterpreter
from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.errors import ToolkilnError

T = TypeVar("T", bound=BaseModel)


class AgentFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    instructions: str = ""
    model: str = ""
    tools: list[str] = []
    pins: dict[str, int] = {}
    interpreters: list[NamedInterpreter] = []

    @classmethod
    def of(cls, agent: Agent) -> Self:
        tools = sorted({*agent.tools, *agent.builtins, *agent.remote_tools})
        own = agent.model_dump(include={"instructions", "pins", "interpreters"})
        return cls(model=agent.model or "", tools=tools, **own)


class ConnectionFile(ConnectionOptions):
    model_config = ConfigDict(extra="forbid")


def written(content: BaseModel) -> str:
    def item(value: Any) -> Any:
        if isinstance(value, str):
            return tomlkit.string(value, multiline="\n" in value and "\r" not in value and value[0] != "\n")
        made = tomlkit.item(value)
        return made.multiline(True) if isinstance(made, Array) else made

    fields = content.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
    return tomlkit.dumps({key: item(value) for key, value in fields.items()})


def read(path: str, text: str, form: type[T], **given: str) -> T:
    try:
        return form.model_validate(tomllib.loads(text) | given)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        found = re.search(rf"(?m)^[ \t\[]*{re.escape(key)}\b", text)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        keys = ", ".join(name for name in form.model_fields if name not in given)
        raise ToolkilnError(f"{path}, line {line}: `{key[:60]}`: {problem['msg']}. Its keys are {keys}.") from None
    except (ValueError, RecursionError) as error:
        raise ToolkilnError(f"{path} is not TOML: {error}. Correct it.") from None
