"""Edge inputs to ask about, and existing tools to point out."""

import pytest

from tests.support.tools import tool
from toolkiln.domain.runs import Case
from toolkiln.services.library import edge_inputs, likeness

SHIPPING = "if weight > HEAVY:\n    return 9\nreturn 5 + 0 / len(zone) if len(zone) <= 3 and weight % 2 != 7 else 6"
GOOD = Case.of({"weight": 2, "zone": "eu"}, 5)


def draft(shop, body):
    return shop.services.authoring.prepare(tool(body, parameters="weight: float, zone: str", above="HEAVY = 20"))


def test_edge_inputs_change_one_parameter_and_take_boundaries_from_the_code(shop):
    found = edge_inputs.inputs(draft(shop, SHIPPING), GOOD.input)
    assert [(edge.side, *edge.input.values()) for edge in found] == [
        ("boundary", 20, "eu"), ("empty", 2, ""), ("negative", -2, "eu"), ("boundary", 2, "eue"), ("zero", 0, "eu"),
    ]  # fmt: skip


def test_the_weightiest_results_come_first_and_nothing_is_saved(shop):
    found = shop.services.proof.try_edges(draft(shop, SHIPPING), cases=[GOOD], most=2)
    assert [f"{run.as_call} gives {run.outcome}" for run in found] == [
        'probe(weight=2, zone="") gives error: ZeroDivisionError: division by zero',
        'probe(weight=20, zone="eu") gives 5.0',
    ]
    assert shop.tools.list() == []
    assert {row.action for row in shop.audit.list(limit=5)} == {"compare"}


def test_a_deliberate_refusal_or_a_settled_input_is_no_question(shop):
    careful = draft(shop, "if not zone:\n    raise ValueError('no zone')\nreturn 5")
    [asked] = shop.services.proof.try_edges(careful, cases=[GOOD])
    assert asked.input["weight"] == -2
    assert shop.services.proof.try_edges(careful, cases=[GOOD, Case.of(asked.input, 5)]) == []


LIBRARY = {
    "validate_iban": "Check whether an IBAN is valid.",
    "vat": "Calculate the VAT on a net amount for a country.",
    "word_count": "Count the words in a text.",
    "miles_to_km": "Convert miles to km.",
    "customer_lookup": "Look up a customer by email in the CRM.",
    "add": "Add two whole numbers.",
}


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("do we already have something that checks IBANs? if not make one", ["validate_iban"]),
        ("I need a VAT tool. net amount + country, DE 19, FR 20", ["vat"]),
        ("look up a customer by email in our CRM, GET {base}/customers", ["customer_lookup"]),
        ("make a tool that counts words", ["word_count"]),
        ("convert miles to km", ["miles_to_km"]),
        ("convert km to miles", []),
        ("generate a random IBAN", []),
        ("count the vowels in a word", []),
        ("add business days to a date", []),
        ("check a VAT number", []),
        ("delete a customer in the CRM", []),
        ("make a tool", []),
    ],
)
def test_likeness_raises_few_false_alarms(request_, expected):
    assert [name for name, text in LIBRARY.items() if likeness.score(request_, name, f"{name} {text}")] == expected


def test_similar_tools_come_from_the_library(shop):
    for name in ("validate_iban", "word_count"):
        shop.tools.add(tool("return 1", name=name))
    assert [found.name for found in shop.tools.similar("something that checks IBANs")] == ["validate_iban"]
    assert shop.tools.similar("") == shop.tools.similar("% _ \0") == []
