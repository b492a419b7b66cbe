"""What an author may answer: a draft with its assumptions, a question, or that an example is out of date."""

import re
from dataclasses import dataclass, field

from toolkiln.languages.python import snippets

_MOST_ASSUMED = 8


@dataclass(frozen=True)
class Reply:
    code: str | None
    assumed: list[str] = field(default_factory=list)
    question: str | None = None
    contradicts: bool = False


def read(text: str) -> Reply:
    code = snippets.code_in(text)
    around = fenced[1] if (fenced := snippets.fenced_code(text)) else "" if code else text
    question = re.search(r"(?ms)^\W{0,4}QUESTION\W{1,4}(\S.{0,2000})", around)
    return Reply(
        code,
        assumed=re.findall(r"(?m)^\W{0,4}ASSUMED[:* ]{1,4}(\S.{0,500})", around)[:_MOST_ASSUMED],
        question=question[1].strip() if question and not code else None,
        contradicts=bool(re.search(r"(?m)^\W{0,4}CONTRADICTS\b", around)),
    )
