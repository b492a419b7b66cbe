"""Reads and writes the comment that documents a function, a type or a property."""

import re
from dataclasses import dataclass, field

from toolkiln.languages.javascript.syntax import Node

_HOLDERS = {
    *("export_statement", "lexical_declaration", "variable_declaration", "variable_declarator", "pair"),
    *("assignment_expression", "expression_statement"),
}
_TAG = re.compile(r"(?<![^\s])@(?=[a-z]+\b)")
_NAME = re.compile(
    r"(?:\[\s*([\w$.\[\]]+?)\s*(?:=(.*?))?\](?!\S*[\].])|(?:\.\.\.)?([\w$.\[\]]+)):?\s*(?:- )?", re.DOTALL
)
_KINDS = {"arg": "param", "argument": "param", "prop": "property", "return": "returns", "desc": "description"}


@dataclass(frozen=True)
class Tag:
    kind: str
    type: str
    name: str
    is_optional: bool
    text: str


@dataclass(frozen=True)
class Comment:
    description: str = ""
    tags: list[Tag] = field(default_factory=list)

    def all(self, kind: str) -> list[Tag]:
        return [tag for tag in self.tags if tag.kind == kind]


def holder_of(node: Node) -> Node:
    """The statement or the member that a comment about `node` stands before."""
    while node.parent and node.parent.type in _HOLDERS and not node.comments:
        node = node.parent
    return node


def block_before(node: Node) -> Node | None:
    last = holder_of(node).comments[-1:]
    return next((one for one in last if one.text.startswith("/**") and "@typedef" not in one.text), None)


def of(node: Node) -> Comment:
    if block := block_before(node):
        return parse(block.text)
    holder, lines = holder_of(node), list[str]()
    for comment in reversed(holder.comments):
        before = comment.source[comment.source.rfind(b"\n", 0, comment.start) + 1 : comment.start]
        # One that follows code on its line is about that code.
        if comment.line != holder.line - len(lines) - 1 or before.strip() or not re.match(r"//(?! */)", comment.text):
            break
        lines.insert(0, comment.text.removeprefix("//"))
    return parse("\n".join(lines))


def parse(text: str) -> Comment:
    lines = text.removeprefix("/**").removesuffix("*/").split("\n")
    description, *parts = _TAG.split("\n".join(line.strip().removeprefix("*").strip() for line in lines))
    tags = list(map(_tag, parts))
    paragraphs = [
        *re.split(r"\n{2,}", description),
        *(tag.text for tag in tags if tag.kind in ("description", "summary")),
    ]
    return Comment("\n\n".join(filter(None, (" ".join(paragraph.split()) for paragraph in paragraphs))), tags)


def render(comment: Comment, indent: str) -> str:
    def line(tag: Tag) -> str:
        name = f"[{tag.name}]" if tag.is_optional else tag.name
        return " ".join(filter(None, [f"@{tag.kind}", tag.type and f"{{{tag.type}}}", name, tag.text]))

    lines = "\n".join([comment.description, *map(line, comment.tags)]).replace("*/", "* /").split("\n")
    return "\n".join(["/**", *(f"{indent} * {one}".rstrip() for one in lines), f"{indent} */"])


def _tag(text: str) -> Tag:
    kind, rest = re.match(r"([a-z]+)\s*(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
    kind, type, depth = _KINDS.get(kind, kind), "", 0
    for at, character in enumerate(rest if rest.startswith("{") and not rest.startswith("{@") else ""):
        if not (depth := depth + (character == "{") - (character == "}")):
            type, rest = rest[1:at].strip(), rest[at + 1 :].lstrip()
            break
    if not (kind in ("param", "property", "typedef") and (named := _NAME.match(rest[:500]))):
        return Tag(kind, type, "", False, " ".join(rest.split()))
    is_optional = bool(named[1]) or type.endswith("=")
    return Tag(kind, type.removesuffix("="), named[1] or named[3], is_optional, " ".join(rest[named.end() :].split()))
