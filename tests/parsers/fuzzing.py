"""Inputs for the parsers' properties, which are seeded and quick by default.

`FUZZ_SECONDS=600 pytest tests/parsers` runs each one unseeded for that long.
"""

import copy
import functools
import os
import re
import time

from hypothesis import given, settings
from hypothesis import strategies as st

SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))

ODD = [*"\0\r\n\t\f\x1b\x85\xa0\u2028\ufeff\\'\"`#,:;=()[]{}<>/*@$%-.0é²٣İ😀 ", "\r\n", "1e999", "9" * 5000, "[" * 1200, "(" * 300]  # fmt: skip
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3), max_leaves=6)  # fmt: skip


def for_any(examples=20, **strategies):
    def decorate(test):
        if not SECONDS:
            return settings(max_examples=examples)(given(**strategies)(test))
        one_round = settings(max_examples=300, derandomize=False, database=None)(given(**strategies)(test))

        @functools.wraps(one_round, updated=())
        def until_time_is_up(**fixtures):
            end = time.monotonic() + SECONDS
            while time.monotonic() < end:
                one_round(**fixtures)

        return until_time_is_up

    return decorate


@st.composite
def damaged(draw, samples, pieces=()):
    """A sample with a few stretches replaced by odd text, by the format's own `pieces` or by a part of a sample."""
    text = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 4))):
        # A whole part in place of another often leaves the syntax sound, and so gets further in.
        part = draw(st.sampled_from([r".?", r".{0,9}", r"(?s).{0,200}", r"\w+", r"\w+", r'"[^"\n]*"', r".*\n"]))
        start, end = _one_of(draw, [found.span() for found in re.finditer(part, text)] or [(0, 0)])
        alike = re.findall(part, draw(st.sampled_from(samples))) or [""]
        new = _one_of(draw, draw(st.sampled_from([alike, alike, ODD, pieces or ODD, [""]])))
        text = text[:start] + new + text[draw(st.sampled_from([end, start])) :]
    return text


def _one_of(draw, many):
    """Hypothesis favours small numbers, which would leave the end of a sample alone."""
    return many[draw(st.integers(0, 2**16)) * 7919 % len(many)]


@st.composite
def reshaped(draw, samples, keys=("",)):
    """A sample of plain data with a few of its values replaced or moved, or put under other `keys`."""
    data = copy.deepcopy(draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(1, 4))):
        places = list(_places(data))
        (holder, key), (other, other_key) = _one_of(draw, places), _one_of(draw, places)
        value = draw(st.sampled_from([copy.deepcopy(other[other_key]), [], {}, "", *ODD[-4:]]) | JSON)
        is_renamed = isinstance(holder, dict) and draw(st.booleans())
        holder[draw(st.sampled_from(keys)) if is_renamed else key] = value
    return data


def _places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from _places(data[key])
