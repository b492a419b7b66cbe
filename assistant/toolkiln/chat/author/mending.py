"""Slips in a model's draft that code puts right better than another attempt would."""

import re
from functools import partial
from typing import Any

from toolkiln.chat.plan import Work


def mended(code: str, work: Work) -> str:
    is_unwanted = None if work.base or work.pasted else partial(_is_from_an_example, work)
    return work.language_of(code).mended(code, work.name, is_unwanted)


def _is_from_an_example(work: Work, position: int, name: str, default: Any) -> bool:
    """A default that only repeats an example would answer a call that left the argument out."""
    given = [one.named.get(name) or dict(enumerate(one.positional)).get(position) for one in work.given]
    if not (default and all(given)) or default is True:
        return False
    copies = sum(written is not None and written.value == default for written in given)
    spelled = re.escape(str(default).removesuffix(".0"))
    return copies >= max(len(re.findall(rf"(?<![\w.]){spelled}(?!\w)", work.request or work.brief)), 1)
