"""Reads and writes a script as YAML, in which text stays text."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from toolkiln.domain.errors import ToolkilnError
from toolkiln.replay.script import Script

_LARGEST_BYTES = 4 * 1024 * 1024
_LOOK_ALIKES = {
    r"\ufeff?```": "is a Markdown fence; remove it",
    r" *\t": "is indented with a tab; use spaces",
    r"[ -]*(\w+:)?\xa0": "has a no-break space; type an ordinary one",
}


class _Loader(yaml.SafeLoader):
    """Reads `yes`, `no`, `2024-01-31` and `01:02:05` as the text that a person means by them."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 - PyYAML's own way to choose resolvers

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        # An alias can blow a small file up to gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        # A message is text as typed, even if it is 1.10 or true.
        if isinstance(node, yaml.ScalarNode) and node.value and getattr(index, "value", None) == "say":
            node.tag = self.DEFAULT_SCALAR_TAG
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML keeps the last of two equal keys, which would drop a turn or its checks without a word.
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # YAML takes these for line breaks, and keeps them only as escapes.
        style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)

for _tag, _pattern in {
    "bool": r"(?i:true|false)",
    "null": r"~|null|",
    "int": r"-?(0|[1-9]\d{0,400})",
    "float": r"-?\d+\.\d+([eE][+-]?\d+)?",
}.items():
    # The dumper has them too, so that it quotes any text that would be read back as something else.
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)


def read(path: Path, variables: Mapping[str, object]) -> Script:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ToolkilnError(f"{path} is past the limit of {_LARGEST_BYTES // 2**20} MB for a script. Split it.")
        if (content := yaml.load(path.read_bytes(), _Loader)) is None:
            raise yaml.YAMLError("it is empty")
        values = Script.model_validate(content).variables | {name: str(value) for name, value in variables.items()}
        return Script.model_validate(_substituted(content, values))
    except OSError as error:
        raise ToolkilnError(f"Could not read {path}: {error.strerror}. Give the path of a replay script.") from None
    except RecursionError:
        problem = "it is nested too deeply"
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<byte string>", ', "at ").split())[:300]
        problem = _look_alike(error) or problem
    except ValidationError as error:
        first = error.errors()[0]
        where = " ".join(str(step + 1) if isinstance(step, int) else step for step in first["loc"][:6])
        problem = f"{where or 'the top level'}: {first['msg'].removeprefix('Value error, ')}"
    raise ToolkilnError(f"{path} is not a replay script ({problem}). See docs/replays.md.")


def as_yaml(content: Any) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110, default_flow_style=None)


def _look_alike(error: Exception) -> str | None:
    """Name what copying or an editor put in, which PyYAML's own message leaves the reader to spot."""
    mark = getattr(error, "problem_mark", None)
    if mark is None or not mark.buffer:
        return None
    lines = mark.buffer.splitlines()
    # The parser may stumble only on the line after.
    for number in range(max(mark.line - 1, 0), min(mark.line + 1, len(lines))):
        for pattern, cause in _LOOK_ALIKES.items():
            if re.match(pattern, lines[number]):
                return f"line {number + 1} {cause}"
    return None


def _substituted(content: Any, values: dict[str, str]) -> Any:
    if isinstance(content, dict):
        return {key: _substituted(item, values) for key, item in content.items()}
    if isinstance(content, list):
        return [_substituted(item, values) for item in content]
    if isinstance(content, str):
        return re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), content)
    return content
