"""What an author may answer: a draft with its assumptions, looks to take, a question, or that an example is old."""

import re
from dataclasses import dataclass, field

from toolkiln.chat.plan import Wish
from toolkiln.languages import snippets

_MOST_ASSUMED = 8
_MOST_WISHES = 4
_RUN = re.compile(r"(?ms)^[\W\d]{0,5}RUN\b[^\n`]{0,200}\s{0,20}(`{3,})\w*[ \t\r]*\n(.*?)^\1[ \t\r]*$")
_AROUND_A_TARGET = re.compile(r"^GET |\s+(\(.*\)|[#\u2014] .*)$")


@dataclass(frozen=True)
class Reply:
    code: str | None
    assumed: list[str] = field(default_factory=list)
    question: str | None = None
    contradicts: bool = False
    wishes: list[Wish] = field(default_factory=list)
    trial: str | None = None


def read(text: str) -> Reply:
    scripts, text = [found[2] for found in _RUN.finditer(text)], _RUN.sub("", text)
    code = snippets.code_in(text)
    around = fenced[1] if (fenced := snippets.fenced_code(text)) else "" if code else text
    question = re.search(r"(?ms)^\W{0,4}QUESTION\W{1,4}(\S.{0,2000})", around)
    wishes = [Wish(text=_target_in(line), is_the_authors=True) for line in _lines("LOOK", around)]
    wishes += [Wish(text=script, is_code=True, is_the_authors=True) for script in scripts]
    return Reply(
        code,
        assumed=[line[:500] for line in _lines("ASSUMED", around)[:_MOST_ASSUMED]],
        question=question[1].strip() if question and not code else None,
        contradicts=bool(re.search(r"(?m)^\W{0,4}CONTRADICTS\b", around)),
        wishes=[] if code else wishes[:_MOST_WISHES],
        trial=next((line.strip("` ") for line in _lines("TRY", around)), None),
    )


def _target_in(line: str) -> str:
    line = line.strip("` ")
    return line if line.startswith("curl ") else _AROUND_A_TARGET.sub("", line).strip("`\"' ")


def _lines(word: str, text: str) -> list[str]:
    return [line.rstrip() for line in re.findall(rf"(?m)^[\W\d]{{0,5}}{word}[:* ]{{1,4}}(\S.*)", text)]
