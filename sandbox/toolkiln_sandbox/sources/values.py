"""What a column or a field holds, in a few words."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from toolkiln_sandbox.sources import hiding
from toolkiln_sandbox.sources.outline import clip

_FEW, _SHORT = 20, 40
_RUN = re.compile(r"(\d+)|[^\W\d]+( [^\W\d]+)*")


def shown(value: Any, most: int = 60) -> str:
    if isinstance(value, bytes):
        return "<bytes>"
    if isinstance(value, Decimal):
        return clip(str(value), most)
    return clip(json.dumps(value[:most] if isinstance(value, str) else value, ensure_ascii=False, default=str), most)


def listed(values: Iterable[Any]) -> str:
    return ", ".join(shown(hiding.in_data(value)) for value in values)


def summary(values: Sequence[Any]) -> str:
    """Every value if they are few and short, the commonest first. Otherwise a range, or some that differ in form."""
    if hiding.HIDDEN in values:
        others = summary([value for value in values if value != hiding.HIDDEN])
        return f"{others}, and secret ones that are hidden" if others else "values hidden, as they are secret"
    counts = Counter(
        shown(hiding.in_data(value)) if isinstance(value, list | dict) else value
        for value in values
        if value is not None
    )
    distinct = [value for value, _ in counts.most_common()]
    if not distinct:
        return ""
    is_code = len(distinct) <= 5 or len(distinct) * 2 <= counts.total()
    if len(distinct) <= _FEW and is_code and all(len(str(value)) <= _SHORT for value in distinct):
        return f"values {listed(distinct)}"
    if all(isinstance(value, int | float | Decimal) and value == value for value in distinct):
        return f"from {shown(min(distinct))} to {shown(max(distinct))}"
    return f"{len(distinct):,} distinct, like {listed(unlike(distinct))}"


def unlike(values: Sequence[Any]) -> list[Any]:
    forms: dict[str, Any] = {}
    for value in values[:2000]:
        forms.setdefault(_RUN.sub(lambda run: "9" if run[1] else "a", str(value)[:_SHORT]), value)
    chosen = list(forms.values())[:3] if len(forms) > 1 else list(values[:2])
    return chosen[:1] if len(str(chosen[0])) > _SHORT else chosen
