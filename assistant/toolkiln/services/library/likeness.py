"""Whether a tool's name and description cover the job that a request describes."""

import re

_ENOUGH = 0.75
_MOST_WORDS = 12
# Grammar, and words that any request for a tool may hold.
_FILLER = frozenset(
    """
    a about all already also an and another any anything are as at be by can could do does for from give given gives
    has have hello hey hi how i if in into is it its let like me my need new of on one or our out per please should so
    some something that the their them there these this to two up us use using want we what whether which will with
    would you your
    build calculate calculates calculator compute computes convert converter converts create fetch fetches find finds
    function get gets look looks lookup make return returns take takes tell tells tool turn turns work works write
    """.split()  # noqa: SIM905 - one word a line would fill a screen
)
_SAME = dict.fromkeys(("valid", "validat", "validator", "validation", "verify", "checker"), "check")
_ENDING = re.compile(r"(?<=...)(ies|ing|ed|(?<=[sxh])es|(?<!s)s)$")


def job_in(request: str) -> list[str]:
    """The words of the request's first clause that says anything. Later ones give details and examples."""
    clauses = map(_stems, re.split(r"[.,;:?!(\n](?!\w)|\n", request[:2000]))
    return next(filter(None, clauses), [])[:_MOST_WORDS]


def score(request: str, name: str, text: str) -> float:
    """Zero unless the tool's `text` has most of the job's words, and the request much of the tool's name."""
    job, own, named = job_in(request), set(_stems(text)), _stems(name)
    if not (job and named) or _is_reversed(request[:2000], name):
        return 0
    covered = sum(word in own for word in job) / len(job)
    asked = set(_stems(request[:2000]))
    mentioned = sum(word in asked for word in named) / len(named)
    return covered + mentioned if covered >= _ENOUGH and mentioned >= 0.5 and covered + mentioned > 1.5 else 0


def _is_reversed(request: str, name: str) -> bool:
    """Miles to kilometres is not kilometres to miles."""
    source, _, target = map(_stems, name.partition("_to_"))
    asked = _stems(request)
    if not (source and target and {source[-1], target[0]} <= set(asked)):
        return False
    return asked.index(source[-1]) > asked.index(target[0]) and " from " not in request


def _stems(text: str) -> list[str]:
    words = re.findall(r"[^\W\d_]{2,}", text.casefold())
    stems = (_ENDING.sub(lambda ending: "y" * (ending[0] == "ies"), word) for word in words if word not in _FILLER)
    return list(dict.fromkeys(_SAME.get(stem.removesuffix("e"), stem.removesuffix("e")) for stem in stems))
