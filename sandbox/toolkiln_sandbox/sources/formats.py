"""Tells which format some bytes are in, and hands them to its digest."""

import re
from contextlib import suppress
from typing import Any, BinaryIO

from toolkiln_sandbox.sources import documents, openapi, pages, shapes, sheets, tables
from toolkiln_sandbox.sources.contents import LARGEST_DOCUMENT, READ_WHOLE, Contents
from toolkiln_sandbox.sources.outline import Outline

_MOST_TAGS, _MOST_CONTAINERS = 50_000, 1_000_000
_HTML = re.compile(r"<(!doctype html|html|head|body)[\s>]", re.IGNORECASE)
# Settings whose values hold commas would pass for a table, and be cut off from their names.
_NO_TABLE = re.compile(r"[{\[]|(#.*\s+)*+(export )?[\w.-]+ *(=(?![,;\t|])|: )")
_DESCRIPTION = re.compile(r"""^["']?(openapi|swagger)["']?: *["']?[23]""", re.MULTILINE)


def describe(out: Outline, file: BinaryIO, hint: str, url: str, about: str) -> None:
    """`hint` holds a suffix or a media type. Servers and people get those wrong, so the bytes count for more."""
    if file.read(4) in tables.WORKBOOK_STARTS:
        return sheets.of_workbook(out, file, about)
    contents = Contents.of(file)
    start = contents.start.lstrip()
    if start.startswith(("{", "[")) or "json" in hint:
        try:
            return _json(out, contents, hint, url, about)
        except documents.Malformed as problem:
            if "json" in hint and not start.startswith("<"):
                out.line(f"WARNING: {problem}")
    if start.startswith("<"):
        is_page = _HTML.search(start[:1000]) or ("htm" in hint and not start.startswith("<?xml"))
        return _page(out, contents, url, about) if is_page else _xml(out, contents, about)
    if re.search("ya?ml", hint) or any(map(_DESCRIPTION.search, [start, *contents.later])):
        return _yaml(out, contents, url, about)
    if re.search("[ct]sv|tab-separated", hint) or (sheets.separator(start)[1] > 0.8 and not _NO_TABLE.match(start)):
        return sheets.of_delimited(out, contents, about)
    out.line(f"Text, {contents.encoding}{'. Only its start and its end were read' * bool(contents.later)}:")
    return pages.of_text(out, "\n\n".join([contents.start, *contents.later[-1:]]), about)


def _json(out: Outline, contents: Contents, hint: str, url: str, about: str) -> None:
    lines = [line for text in [contents.start, *contents.later] for line in re.split(r"[\r\n]", text) if line.strip()]
    records = None
    with suppress(documents.Malformed):
        records = (
            [documents.from_json(line) for line in lines] if len(lines) > 1 or re.search("jsonl|ndjson", hint) else None
        )
    if records:
        out.line(f"JSON Lines, {contents.encoding}. $ is the list of {'a sample of ' * bool(contents.later)}its lines.")
        return shapes.of_data(out, records, about)
    text = contents.whole() if contents.size <= LARGEST_DOCUMENT else None
    # Memory goes by the number of lists and objects more than by bytes.
    if text is None or text.count("{") + text.count("[") > _MOST_CONTAINERS:
        data = documents.from_json(contents.start, is_cut=True)
        out.line("Only its start was read, so lists are longer, there may be more keys, and the last item is cut.")
    else:
        data = documents.from_json(text)
    return _data(out, data, f"JSON, {contents.encoding}.", url, about)


def _yaml(out: Outline, contents: Contents, url: str, about: str) -> None:
    read = documents.Yaml(contents.whole())
    title = f"YAML, {contents.encoding}."
    if len(read.documents) != 1:
        title += " $ is the list of its documents, as yaml.safe_load_all gives them."
    for kind, text in read.surprises.items():
        # Only its form is shown, as it may be a PIN.
        form = re.sub("[1-9]", "1", text[:40])
        title += f" yaml.safe_load gives a {kind}, not text, for a value like {form}."
    _data(out, read.documents[0] if len(read.documents) == 1 else read.documents, title, url, about)


def _data(out: Outline, data: Any, title: str, url: str, about: str) -> None:
    if openapi.is_description(data):
        return openapi.of_description(out, data, url, about)
    out.line(title)
    return shapes.of_data(out, data, about)


def _xml(out: Outline, contents: Contents, about: str) -> None:
    shapes.of_xml(out, contents.start, about, is_cut=bool(contents.later))


def _page(out: Outline, contents: Contents, url: str, about: str) -> None:
    contents.file.seek(0)
    html = contents.file.read(READ_WHOLE).decode(contents.codec, "replace")
    kept = "<".join(html.split("<", _MOST_TAGS)[:_MOST_TAGS])
    pages.of_html(out, kept, url, about)
    if contents.later or len(kept) < len(html):
        out.line("The page is very long, and only its start was read.")
