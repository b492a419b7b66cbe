import ast

import pytest

from toolkiln.chat.author import cheating
from toolkiln.domain.answers import yes_or_no
from toolkiln.domain.matching import matches
from toolkiln.domain.runs import Case
from toolkiln.domain.text import printable
from toolkiln.languages import snippets
from toolkiln.languages.python import docstrings, results, rewriting
from toolkiln.model.replies import without_thoughts


@pytest.mark.parametrize(
    ("actual", "expected", "same"),
    [
        (0.1 + 0.2, 0.3, True), (212.0, 212, True), ("0.29", 0.29, True), (1.00001, 1, False), (True, 1, False),
        (0, None, False), (None, None, True), ("1.50", "1.5", False), ("007", 7, False), (10**12 + 1, 10**12, False),
        (12, "12", False), ({"a": [1.0]}, {"a": [1]}, True), ({"a": 1, "b": 2}, {"a": 1}, False), ([1, 2], [2, 1], False), ([], {}, False),
    ],
)  # fmt: skip
def test_matching(actual, expected, same):
    assert matches(actual, expected) is same


@pytest.mark.parametrize(
    "docstring",
    [
        "Add up.\n\nArgs:\n    a: One thing.\n    b: Two: more words.\n\nReturns:\n    Sum.",
        "Add\nup.\nArgs:\na: One\nthing.\nb: Two: more words.\nReturns:\nSum.",
        "Add up.\n\nargs :\n\n  a (int, optional) : One thing.\n\n   b:\n      Two: more\n      words.\nReturn: Sum.",
        "Add up.\n\nParameters:\n- a (tuple(int)): One thing.\n- b - Two: more words.\n\nReturns:\n  Sum.\nRaises:\n  E: x",
        "Add up.\n\nArgs: a: One thing.\n    context: Injected.\n    b: Two: more words.\nReturns: Sum.",
    ],
)
def test_docstrings_with_odd_spacing_read_the_same(docstring):
    docs = docstrings.parse(docstring, ["a", "b"])
    assert (docs.description, docs.returns) == ("Add up.", "Sum.")
    assert docs.parameters == {"a": "One thing.", "b": "Two: more words."}


def test_vague_text_is_a_warning_and_no_gap(shared_shop):
    added = shared_shop.tools.add(
        'def orders(email: str):\n    """Gets orders\n\n    Args:\n        email: Email\n    """'
    )
    assert added.missing_docs == ()
    assert [word for word in ("Gets orders", "email", "Returns") if word in " ".join(added.warnings)] == [
        "Gets orders", "email", "Returns",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("body", "cheats"), [("return 212", True), ("return c * 9 / 5 + 32", False), ("return {100: 212}[c]", False)]
)
def test_cheating(shared_shop, body, cheats):
    draft = shared_shop.services.authoring.prepare(f"def f(c: float):\n    {body}")
    assert bool(cheating.find(draft, [Case(input={"c": 100}, expect=212, has_expect=True)])) is cheats


CODE = 'def f():\n    """Use it so:\n\n    ```\n    f()\n    ```\n    """\n    return 1\n'


@pytest.mark.parametrize(
    "reply",
    [
        CODE,
        f"Here it is:\n```python\n{CODE}```\nAnd a demo:\n```python\nprint(f())\n```",
        f"<think>```python\ndef wrong(): pass\n```</think>```py\n{CODE}```",
        f"maybe def wrong(): ...</think>\n````\n{CODE}````",
        f"Install:\n```sh\npip install x\n```\n```python\n{CODE}```",
        f"```python\n{CODE}",
    ],
)
def test_code_is_found_in_a_reply(reply):
    assert snippets.code_in(without_thoughts(reply)) == CODE


def test_pasted_code_is_told_from_the_words_around_it():
    assert snippets.pasted_code(f"I have this:\n{CODE}try it, please") == (CODE, "I have this:\ntry it, please")
    assert snippets.pasted_code("import prices from a file") == (None, "import prices from a file")


def test_a_demo_below_the_function_is_removed_and_a_constant_is_kept():
    kept = "def f(x):\n    return x * RATE\nRATE = 2\n"
    assert rewriting.without_demo(f"{kept}\n# Try it\nx = 3\nresult = f(x)\nprint(result)\n") == kept


@pytest.mark.parametrize("source", ["def f(a): return a\n", 'def f(a):\n\t"""Old."""\n\treturn a\n', "def f(a):\n  # why\n  return a\n"])  # fmt: skip
def test_a_docstring_is_written_as_text_whatever_it_holds(source):
    docs = docstrings.Docs('Say """ and \\N here.', {"a": "Any value."}, "The same.")
    exec(rewriting.with_docstring(source, "f", docs), namespace := {})
    assert namespace["f"](3) == 3
    assert docstrings.parse(namespace["f"].__doc__, ["a"]) == docstrings.Docs("Say ''' and \\N here.", {"a": "Any value."}, "The same.")  # fmt: skip


@pytest.mark.parametrize(
    ("text", "answer"),
    [("Yes!", True), ("ok, go ahead", True), ("no thanks", False), ("yes, but rename it", None), ("not sure", None)],
)
def test_only_a_plain_yes_is_consent(text, answer):
    assert yes_or_no(text) is answer


def test_terminal_escapes_are_shown_and_not_obeyed():
    assert printable("a\x1b]0;x\x07\r\x9b\u202e\tb\n") == "a\\u001b]0;x\\u0007\\u000d\\u009b\\u202e\tb\n"


@pytest.mark.parametrize(("choices", "read"), [("-1, 0, 1", {"enum": [-1, 0, 1]}), ("Size.BIG, 'none'", {})])
def test_no_choice_of_a_declared_result_is_dropped(choices, read):
    assert results.of_annotation(ast.parse(f"Literal[{choices}]", mode="eval").body) == [read]
