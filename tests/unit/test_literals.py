import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolkiln.chat.reading.examples import literals
from toolkiln.chat.reading.examples.given import from_json


def read(text, **options):
    """A reading that the user would be asked about ends in a question mark."""
    return [found.as_call("f") + "?" * bool(found.doubt or found.unread) for found in literals.find(text, **options)]


@pytest.mark.parametrize(
    ("text", "examples"),
    [
        ("Convert it; 100 should give 212. Publish it", ["f(100) gives 212"]),
        ("Convert it. -40 -> -40, 0 => 32 and 37 gives 98.6°F.", ["f(-40) gives -40", "f(0) gives 32", "f(37) gives 98.6"]),
        ("Add them, e.g. 2 and 3 gives 5", ["f(2, 3) gives 5"]),
        ("Add them. add(1, b=2) == 3", ["f(1, b=2) gives 3"]),
        ("Add them. `add(1, 2)` should return `3`", ["f(1, 2) gives 3"]),
        ("ship(kg=4.0, express=false) gives 8.0.", ["f(kg=4.0, express=false) gives 8.0"]),
        ('cut(text="a (b), c") gives ["a", "c"].', ['f(text="a (b), c") gives ["a", "c"]']),
        ("Add them. Test with a=1 b=2", ["f(a=1, b=2)"]),
        ("Add them. a=1, b=2 -> 3; a=2 b=2 expect=4", ["f(a=1, b=2) gives 3", "f(a=2, b=2) gives 4"]),
        ("Try it with day=2031-01-31 and name='Ada L'.", ['f(day="2031-01-31", name="Ada L")']),
        ('Test it with {"a": [1, null], "b": true}, expecting null', ["f(a=[1, null], b=true) gives null"]),
        ('[{"input": {"a": 1}, "expect": 2}, {"input": {"a": 2}}]', ["f(a=1) gives 2", "f(a=2)"]),
        ("Reverse text: “abc” should give “cba”", ['f("abc") gives "cba"']),
        ('Slug it. "A B" gives a-b.', ['f("A B") gives "a-b"']),
        ('Shout it. "a b" should give A B', ['f("a b") gives "A B"']),
        ("Price it. net=1000 gives $1,190.50", ["f(net=1000) gives 1190.5"]),
        ("Rates are DE=19 FR=20. Round to 2 decimals", []),
        ('The API returns {"plan": "pro"} for each customer(s)', []),
        ("Division by 0 returns 0", []),
        ("1.50 in DE must give 0.29", []),
        ("Try it with 70 kilos and 175 cm", []),
        ("For weight 70, 175 gives 22.9", []),
        ("GET https://a.example/?page=1&n=2 returns JSON", []),
        ("Shipping: 5 is the base price, and 2 is added per kg", []),
        ("Convert miles. 1 mile = 1.609 km", []),
    ],
)  # fmt: skip
def test_examples_in_a_request(text, examples):
    assert read(text) == examples


@pytest.mark.parametrize(
    "ending",
    [
        ". It should give 3.", ", the result should be 3", ". The answer is 3", ". Expected: 3", " (expect 3)",
        " result=3", " output=3", "\nExpected output: 3", " should be equal to 3", " gives exactly 3", " gives **3**",
        " is supposed to give 3", " and I expect 3, then publish it", ". Result: 3", " gives 3, rounded to 2 decimals",
        " gives 3. Publish it and give it to the 'maths' agent", " gives 3 apples", "\xa0should\xa0give\xa03",
    ],
)  # fmt: skip
def test_ways_to_give_the_result(ending):
    assert read(f"Add them. Test with a=1 b=2{ending}") == ["f(a=1, b=2) gives 3"]


@pytest.mark.parametrize(
    "text",
    [
        *(f"Square it. 2 gives 4{joint} 3 gives 9" for joint in (" but", ", while", " or", " (and", ".", ",", " and also")),
        "Square it. If the input is 2 the result is 4, and if the input is 3 it should give 9",
        "Square it. Examples:\n1. 2 gives 4\n2. 3 gives 9", "Square it. Examples: 1) 2 -> 4; 2) 3 -> 9",
        "Square it.\n- `2` → `4`\n- `3` → `9`", "Square it.\nInput: 2\nOutput: 4\nInput: 3\nOutput: 9",
    ],
)  # fmt: skip
def test_ways_to_give_a_second_example(text):
    assert read(text) == ["f(2) gives 4", "f(3) gives 9"]


@pytest.mark.parametrize(
    ("text", "examples"),
    [
        ("text=hello world gives 2", ['f(text="hello world") gives 2']),
        ("city=New York days=2 gives 5", ['f(city="New York", days=2) gives 5']),
        ("try city=Oslo and publish it", ['f(city="Oslo")']),
        ("'abc' gives cba then publish it", ['f("abc") gives "cba"']),
        ("'ab' gives ba and 'cd' gives dc", ['f("ab") gives "ba"', 'f("cd") gives "dc"']),
        ("0 gives an empty list, 1 gives empty string", ["f(0) gives []", 'f(1) gives ""']),
        ("10 gives 1,000", ["f(10) gives 1000"]),
        ("100°C gives 212F, 0 °C gives 32 °F", ["f(100) gives 212", "f(0) gives 32"]),
        ("3,4 gives 7", ["f(3, 4) gives 7"]),
        ("4 gives 2 but -1 should raise an error", ["f(4) gives 2", "f(-1) raises an error"]),
        ("f(0) -> ValueError, f(1) -> 1", ['f(0) raises an error that says "ValueError"', "f(1) gives 1"]),
        ('-1 should fail with "too low, sorry". 1 gives 1', ['f(-1) raises an error that says "too low, sorry"', "f(1) gives 1"]),
        ("email=a@b.io should have plan=pro and seats=3", ['f(email="a@b.io") gives a result with {"plan": "pro", "seats": 3}']),
        ('n=1 should contain {"a": [1]}, n=2 should have a=2, n=3 gives 4', ['f(n=1) gives a result with {"a": [1]}', 'f(n=2) gives a result with {"a": 2}', "f(n=3) gives 4"]),
        ("n=1 should have city=New York", ['f(n=1) gives a result with {"city": "New"}?']),
        ("city=New York just has to run", ['f(city="New York") runs with no error']),
        ("6 just has to run, and 0 shouldn't crash", ["f(6) runs with no error", "f(0) runs with no error"]),
        ("7 is prime", ['f(7) gives "prime"?']),
        ("'World' gives Hello, World!", ['f("World") gives "Hello, World!"?']),
        ("3 gives 1, 2, 3", ["f(3) gives [1, 2, 3]?"]),
        ("1 gives approximately 3.14", ["f(1) gives 3.14?"]),
        ("1 gives 1,234", ["f(1) gives 1234?"]),
        ("1 gives 50%", ["f(1) gives 50?"]),
        ("1 gives 3 million", ["f(1) gives 3?"]),
        ("1 gives 3 or 4", ["f(1) gives 3?"]),
        ("65 gives 1 hour 5 minutes", ["f(65) gives 1?"]),
        ("'abc' gives 'cba' and xyz gives zyx", ['f("abc") gives "cba"?']),
        ("1.50 in DE must give 0.29. f(1, 'FR') gives 0.2", ['f(1, "FR") gives 0.2?']),
        ("2 gives 4. A side of 3 metres should give 9", ["f(2) gives 4?"]),
        ("Test with a=1 b=2. I am hoping to see 3", ["f(a=1, b=2)?"]),
        ("Test with n=3, which gives a list of three", ["f(n=3)?"]),
    ],
)  # fmt: skip
def test_a_reading_is_right_or_is_asked_about(text, examples):
    assert read(f"Make a tool. {text}") == examples


def test_plain_requests_are_read_with_no_question():
    lines = [line for path in Path(__file__).parents[1].glob("evals/*.jsonl") for line in path.read_text().splitlines()]
    assert lines
    for request in map(json.loads, lines):
        shown = [from_json(case).as_call("f") for case in request["shown"]]
        assert read(request["message"], tool=request["name"]) == shown


@pytest.mark.parametrize("piece", ["1 ", "1, ", "“a ", '\\" ', "[ ", "a=b ", "1,", "f("])
@pytest.mark.slow
def test_a_long_message_is_read_to_its_end(piece):
    assert read(f"Count {piece * 10_000}. So f(2) gives 4")[-1].startswith("f(2) gives 4")


@pytest.mark.parametrize(("returns", "expected"), [("float", 1000), ("str", "$1,000")])
def test_a_tool_that_returns_text_must_spell_it_as_the_user_did(shared_shop, returns, expected):
    draft = shared_shop.services.authoring.prepare(f"def f(n: int) -> {returns}: pass")
    assert literals.find("1000 gives $1,000")[0].bind(draft).expect == expected


@pytest.mark.parametrize(
    ("text", "examples"),
    [("5", ["f(5)"]), ("3, 4", ["f(3, 4)"]), ('{"a": 1}', ["f(a=1)"]), ("a=1\na=2", ["f(a=1)", "f(a=2)"]), ("f() gives 1", ["f() gives 1"])],
)  # fmt: skip
def test_an_answer_needs_no_cue(text, examples):
    assert read(text, only_input=True) == examples


def test_a_value_keeps_its_spelling_for_a_text_parameter(shared_shop):
    draft = shared_shop.services.authoring.prepare("def f(version: str, zip: str | None, n: float): pass")
    [example] = literals.find("version=1.10 zip=01234 n=1.10", only_input=True)
    assert example.bind(draft).input == {"version": "1.10", "zip": "01234", "n": 1.1}


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*"f(){}[]'\"=,.:;\\ \n1-e", " gives ", "1e999", "a=", "None", "\0", "**", "try "]), max_size=16))  # fmt: skip
def test_any_text_can_be_read(pieces):
    for found in literals.find("".join(pieces), only_input=True):
        assert literals.Given.model_validate_json(found.model_dump_json()) == found
