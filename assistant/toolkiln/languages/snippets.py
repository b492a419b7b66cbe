"""Takes the code out of what a model or a user wrote."""

import re
import textwrap
from collections.abc import Iterator

from toolkiln import languages

_OPENING_FENCE = re.compile(r"(?m)^(?:[^\n`]{0,200}?)(`{3,})[ \t]*(\w*)[ \t]*\r?\n")
_MOST_TRIES = 20


def fenced_code(text: str) -> tuple[str, str] | None:
    """The first closed block that defines a function, and the text around it. The default language comes first."""
    blocks = list(_blocks(text))
    return next((block for block in blocks if languages.DEFAULT.defines.search(block[0])), next(iter(blocks), None))


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    position = 0
    for _ in range(_MOST_TRIES):
        if not (opening := _OPENING_FENCE.search(text, position)):
            break
        closings = list(re.compile(rf"{opening[1]}[ \t\r]*$", re.MULTILINE).finditer(text, opening.end()))
        if not closings:
            break
        blocks = ((textwrap.dedent(text[opening.end() : end.start()]), end) for end in closings[:_MOST_TRIES])
        # A fence inside a docstring does not close the block, so prefer the first ending that parses.
        code, closing = next(
            (block for block in blocks if _is_code(block[0])),
            (textwrap.dedent(text[opening.end() : closings[0].start()]), closings[0]),
        )
        # PHP and Lua have `function` too.
        is_foreign = opening[2] and not languages.of_label(opening[2])
        if languages.DEFAULT.defines.search(code) if is_foreign else _defines(code):
            yield code, f"{text[: opening.start(1)]}\n{text[closing.end() :]}".strip()
        position = closing.end()


def code_in(text: str) -> str | None:
    opening, fenced = _OPENING_FENCE.search(text), fenced_code(text)
    readings = [fenced[0] if fenced else "", text, text[opening.end() :] if opening else ""]
    readings = [code for code in readings if _defines(code)]
    # If none parses, the screen says what is wrong with the likeliest.
    return next(filter(_is_code, readings), next(iter(readings), None))


def pasted_code(message: str) -> tuple[str | None, str]:
    """A function that the user pasted, with or without a fence, and their own words around it."""
    if fenced := fenced_code(message):
        return fenced
    possible = [languages.DEFAULT] if "```" in message else languages.ALL
    starts = (one.code_starts.search(message) for one in possible if one.defines.search(message))
    if not (start := next(filter(None, starts), None)):
        return None, message
    lines = message.splitlines(keepends=True)
    first = message.count("\n", 0, start.start())
    for begin in dict.fromkeys((0, first)):
        for end in range(len(lines), max(len(lines) - _MOST_TRIES, first), -1):
            if _defines(code := "".join(lines[begin:end])) and _is_code(code):
                return code, "".join(lines[:begin] + lines[end:]).strip()
    return None, message


def split_by_function(message: str) -> tuple[dict[str, str], str]:
    """Each pasted block in a fence of its own, by its last public function, and the words that remain."""
    blocks: dict[str, str] = {}
    for _ in range(_MOST_TRIES):
        code, message = pasted_code(message)
        if not code:
            break
        language = languages.of_text(code)
        blocks[language.function_in(code)] = f"\n````{language.name}\n{code}\n````"
    return blocks, message


def _defines(text: str) -> bool:
    return any(language.defines.search(text) for language in languages.ALL)


def _is_code(text: str) -> bool:
    return languages.of_text(text).parses(text)
