"""From text to a syntax tree. TypeScript's grammar reads JavaScript too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from toolkiln_sandbox.findings import Finding, Unacceptable

FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "function_expression", "generator_function"),
    *("arrow_function", "method_definition"),
}
VARIABLES = {"lexical_declaration", "variable_declaration"}
TYPE_SYNTAX = {
    *("type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation", "implements_clause"),
    *("interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature", "type_query"),
}

_DEEPEST = 250
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_WRAPPERS = {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}


@dataclass(eq=False, slots=True)
class Node:
    type: str
    source: bytes = field(repr=False)
    start: int
    end: int
    line: int
    parent: "Node | None" = field(repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)
    """Without punctuation, keywords and comments."""
    fields: dict[str, "Node"] = field(default_factory=dict, repr=False)
    marks: tuple[str, ...] = ()
    """Its own punctuation and keywords."""
    comments: tuple["Node", ...] = field(default=(), repr=False)
    """Those that stand just before it."""

    @property
    def text(self) -> str:
        return self.source[self.start : self.end].decode()

    def __getitem__(self, name: str) -> "Node":
        return self.fields[name]

    def get(self, name: str) -> "Node | None":
        return self.fields.get(name)

    def inner(self, name: str) -> "Node":
        """That field, or the node itself if it has none."""
        return self.fields.get(name, self)

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    @property
    def bare(self) -> "Node":
        """Without brackets and type assertions around it."""
        return self.children[0].bare if self.type in _WRAPPERS else self

    @property
    def dotted(self) -> str:
        """As `process.env.NAME`, however that is written. Empty for anything but a chain of names."""
        node = self.bare
        if node.type == "member_expression":
            key: str | None = node["property"].text
        elif node.type == "subscript_expression":
            key = node["index"].string
        else:
            return node.text if node.type == "identifier" else ""
        return f"{head}.{key}".removeprefix("globalThis.") if key and (head := node["object"].dotted) else ""

    @property
    def string(self) -> str | None:
        """The value of a string that has nothing to fill in."""
        node = self.bare
        if node.type not in ("string", "template_string"):
            return None
        if any(part.type == "template_substitution" for part in node.children):
            return None
        text = "".join(_unescaped(part.text) if part.type == "escape_sequence" else part.text for part in node.children)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    @property
    def key(self) -> str:
        """As the name of a property."""
        return self.text if (text := self.string) is None else text

    @property
    def member_key(self) -> str:
        """The property that a member of an object pattern takes."""
        return (self.get("key") or self.inner("left")).key


@lru_cache(maxsize=4)
def parse(text: str) -> Node:
    """Raises `Unacceptable` for bad syntax. The tree is shared, so nothing may change it."""
    import tree_sitter
    import tree_sitter_typescript

    source = text.encode(errors="replace")
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_typescript.language_typescript()))
    # The grammar takes `i < unique.length` for the start of a type. Names are read from the source, so this is safe.
    tree = parser.parse(re.sub(rb"(< ?)[ua](?=(?:nique|bstract)\b(?! \w))", rb"\1_", source))
    if (faulty := tree.root_node).has_error:
        while not faulty.is_error and (inner := next((one for one in faulty.children if one.has_error), None)):
            faulty = inner
        what = f"`{faulty.type}` is missing" if faulty.is_missing else "it cannot be read from here on"
        reason = f"This is not valid JavaScript or TypeScript: {what}."
        advice = "Save it as UTF-8." if "\0" in text else "Correct the syntax."
        raise Unacceptable(Finding(faulty.start_point.row + 1, reason, advice))

    def copied(own: tree_sitter.Node, parent: Node | None, depth: int) -> Node:
        node = Node(own.type, source, own.start_byte, own.end_byte, own.start_point.row + 1, parent)
        if depth > _DEEPEST:
            reason = "The code is nested too deeply to read."
            raise Unacceptable(Finding(node.line, reason, "Break long expressions into steps."))
        cursor, marks = own.walk(), set()
        comments: list[Node] = []
        has_more = cursor.goto_first_child()
        while has_more and (child := cursor.node):
            if child.type == "comment":
                comments.append(copied(child, node, depth))
            elif child.is_named:
                node.children.append(inner := copied(child, node, depth + 1))
                inner.comments, comments = tuple(comments), []
                node.fields.setdefault(cursor.field_name or "", inner)
            else:
                marks.add(child.type)
            has_more = cursor.goto_next_sibling()
        node.marks = tuple(marks)
        return node

    return copied(tree.root_node, None, 0)


def tree_of(text: str) -> Node | None:
    try:
        return parse(text)
    except Unacceptable:
        return None


def properties(node: Node) -> dict[str, Node]:
    """Those of an object that are written out. A method stands for itself, and so does a shorthand's name."""
    found = {}
    for member in node.children if node.type == "object" else ():
        if member.type == "pair":
            found[member["key"].key] = member["value"].bare
        elif member.type in ("method_definition", "shorthand_property_identifier"):
            found[member.inner("name").key] = member
    return found


def literal(node: Node) -> object:
    """Raises ValueError for what is not plain JSON."""
    node = node.bare
    if (text := node.string) is not None:
        return text
    if node.type in ("number", "unary_expression"):
        digits = node.text.replace("_", "").replace(" ", "")
        number = float(digits) if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d{1,2})?", digits) else int(digits, 0)
        return int(number) if number == int(number) and abs(number) < 2**53 else number
    if node.type in ("true", "false", "null"):
        return {"true": True, "false": False, "null": None}[node.type]
    if node.type == "array":
        return list(map(literal, node.children))
    if node.type == "object" and all(member.type == "pair" for member in node.children):
        return {name: literal(value) for name, value in properties(node).items()}
    raise ValueError(node.type)


def _unescaped(escape: str) -> str:
    if digits := re.fullmatch(r"\\[ux]\{?([\da-fA-F]+)\}?", escape):
        return chr(min(int(digits[1], 16), 0x10FFFF))
    return _ESCAPES.get(escape[1:], escape[1:])
