"""Small, exact changes to a draft that code makes better than another model call would."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from toolkiln.languages.docs import Docs
from toolkiln.languages.javascript import jsdoc, scopes, syntax
from toolkiln.languages.javascript.jsdoc import Comment, Tag
from toolkiln.languages.javascript.syntax import Node


def with_docs(function: Node, docs: Docs) -> str:
    """The whole source, with the function's comment saying `docs`. Its types and other tags stay."""
    written, tags, fresh = jsdoc.of(function), [], dict(docs.parameters)
    for tag in (tag for tag in written.tags if tag.kind not in ("description", "summary")):
        name = tag.name.rpartition(".")[2] if tag.kind == "param" and tag.name.count(".") < 2 else ""
        tags.append(replace(tag, text=docs.returns if tag.kind == "returns" else fresh.pop(name, tag.text)))
    last = max((at for at, tag in enumerate(tags, 1) if tag.kind == "param"), default=0)
    tags[last:last] = [Tag("param", "", name, False, text) for name, text in fresh.items()]
    if docs.returns and not written.all("returns"):
        tags.append(Tag("returns", "", "", False, docs.returns))
    source, holder, block = function.source, jsdoc.holder_of(function), jsdoc.block_before(function)
    line = source[source.rfind(b"\n", 0, holder.start) + 1 : holder.start].decode()
    indent = line[: len(line) - len(line.lstrip())]
    text = jsdoc.render(Comment(docs.description, tags), indent) + ("" if block else f"\n{indent}")
    start, end = (block.start, block.end) if block else (holder.start, holder.start)
    return source[:start].decode() + text + source[end:].decode()


def without_defaults(function: Node, is_unwanted: Callable[[int, str, Any], bool]) -> str:
    """`is_unwanted` gets the position, name and constant default of each parameter."""
    parameters, source = scopes.parameters_of(function), function.source
    with_patterns = (one for one in parameters if one.get("pattern"))
    pairs = [(one["pattern"], one.get("type") or one["pattern"], one.get("value")) for one in with_patterns]
    if len(pairs) == 1 and pairs[0][0].type == "object_pattern":
        members = pairs[0][0].children
        pairs = [(one.inner("left"), one.inner("left"), one.get("right")) for one in members]
    for position, (name, before, default) in reversed(list(enumerate(pairs))):
        with suppress(ValueError):
            if default and is_unwanted(position, name.text, syntax.literal(default)):
                source = source[: before.end] + source[default.end :]
    return source.decode()
