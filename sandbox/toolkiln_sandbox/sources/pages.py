"""Digests of web pages and plain text: the passages that bear on the request, in their order."""

import re
import warnings
from contextlib import suppress
from urllib.parse import urljoin

from toolkiln_sandbox.sources import Unreadable, hiding, relevance
from toolkiln_sandbox.sources.outline import Outline, brief

_PASSAGE = 700
_LITTLE_TEXT = 800
_BLOCK = re.compile(r"```.*?```|\S.*?(?=\n\s*\n|\n```|\Z)", re.DOTALL)
_DESCRIPTION = re.compile(r"""["']([^"'\s<>]{0,200}(?:openapi|swagger|api-docs)[\w./-]{0,80}(?:json|ya?ml))["']""")
_ALWAYS_USEFUL = "authentication authorization token header paging pagination base"


def of_html(out: Outline, html: str, url: str, about: str) -> None:
    from bs4 import BeautifulSoup
    from bs4.builder import builder_registry
    from markdownify import MarkdownConverter

    with warnings.catch_warnings(action="ignore"):
        # The wasm sandbox cannot load this machine's lxml.
        page = BeautifulSoup(html, "lxml" if builder_registry.lookup("lxml") else "html.parser")
    title = brief(page.title and page.title.get_text(), 150)
    asks_for_password = page.select_one("input[type=password i]")
    descriptions = _DESCRIPTION.findall(" ".join(map(str, page.select("script, redoc, rapi-doc"))))
    for unwanted in page.select("title, script, style, svg, noscript, template, img"):
        unwanted.extract()
    for link in page.select("a[href]"):
        target = str(link["href"])
        link.attrs = {} if target.startswith(("#", "javascript:")) else {"href": absolute(url, target)}
    for counted in page.select("ol[start], td[colspan], th[colspan]"):
        # The converter fails on a number that `int` cannot read.
        counted.attrs = {key: value for key, value in counted.attrs.items() if re.fullmatch("[0-9]{1,9}", str(value))}
    menus = [menu.extract() for menu in page.select("nav, footer")]
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, escape_asterisks=False, table_infer_header=True
    )
    text = converter.convert_soup(page)
    is_login = asks_for_password or re.match(r"(please )?(log|sign) ?(in|on)\b", title, re.IGNORECASE)
    if url and is_login and len(page.get_text(" ", strip=True)) < _LITTLE_TEXT:
        raise Unreadable("it is a login page. Name a credential for it, or save the page as a file and give that.")
    out.line(f"Web page: {title}")
    for description in list(dict.fromkeys(descriptions))[:3]:
        out.line(f"It loads an API description, which is the thing to look at: {absolute(url, description)}")
    if len(text.strip()) < 50:
        out.line("It has almost no text. If scripts draw it, look at the data that they load, or at a saved copy.")
    of_text(out, text, about)
    for menu in menus:
        for link in menu.select("a[href]")[:100]:
            out.line(hiding.hidden(f"Menu link: [{brief(link.get_text(), 60)}]({link['href']})"), 3)


def of_text(out: Outline, text: str, about: str) -> None:
    passages, headings, heading = _passages(hiding.hidden(text)), [], ""
    for passage in passages:
        heading = passage if re.match(r"#+ ", passage) else heading
        headings.append(heading)
    own = relevance.scores(about, passages)
    general = relevance.scores(_ALWAYS_USEFUL, headings)
    by_heading = relevance.scores(about, headings)
    section, carried = None, 0.0
    for index, passage in enumerate(passages):
        # An example or a table seldom repeats the words of the sentence that leads to it.
        carried = max(own[index], 0.7 * carried, 0.5 * max(own[index : index + 2]))
        rank = 1 + 1 / (1 + carried + by_heading[index] + general[index] + 3 / (1 + index))
        if passage is headings[index]:
            section = out.line(passage, rank)
        else:
            if section:
                section.rank = min(section.rank, rank)
            out.line(passage, rank, section)


def _passages(text: str) -> list[str]:
    """Paragraphs and code blocks. Long ones are split between lines."""
    passages = []
    for block in _BLOCK.findall(text):
        passages.append("")
        for line in block.splitlines():
            for start in range(0, len(line), 2 * _PASSAGE):
                if len(passages[-1]) > _PASSAGE:
                    passages.append("")
                passages[-1] += "\n" * bool(passages[-1]) + line[start : start + 2 * _PASSAGE].rstrip()
    return passages


def absolute(url: str, target: str) -> str:
    with suppress(ValueError):
        return urljoin(url, target)
    return target
