import pytest

from tests.support.languages import ts_tool
from toolkiln import Refused
from toolkiln.languages.javascript import screening, signatures

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
ABOVE = """
const SIZES = ["s", "m"] as const, RATES = { DE: 19, FR: 20 };
enum Colour { Red = "red", Blue = "blue" }
interface Named { name: string }
interface Tree extends Named { children?: Tree[] }
"""


def schema_of(source):
    reading = screening.read(source)
    return signatures.read(reading.module, reading.entry).schema


def closed(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required), "additionalProperties": False}


@pytest.mark.parametrize(
    ("written", "schema"),
    [
        ("readonly string[]", {"type": "array", "items": TEXT}),
        ("Array<1 | -2>", {"type": "array", "items": NUMBER | {"enum": [1, -2]}}),
        ("string | null", {"anyOf": [TEXT, {"type": "null"}]}),
        ("(typeof SIZES)[number]", TEXT | {"enum": ["s", "m"]}),
        ("keyof typeof RATES", TEXT | {"enum": ["DE", "FR"]}),
        ("Colour", TEXT | {"enum": ["red", "blue"]}),
        ("[string, number?]", {"type": "array", "prefixItems": [TEXT, NUMBER], "minItems": 1, "maxItems": 2}),
        ("Record<string, number>", {"type": "object", "additionalProperties": NUMBER}),
        ("Partial<Named>", closed(name=TEXT)),
        ("Omit<Tree, 'children'> & { n?: number }", closed(["name"], name=TEXT, n=NUMBER)),
        ("Named['name']", TEXT),
        ("unknown", {}),
    ],
)
def test_a_type_becomes_json_schema(written, schema):
    assert schema_of(f"{ABOVE}export function f(a: {written}, b: number) {{}}")["properties"]["a"] == schema


def test_jsdoc_gives_types_to_javascript():
    schema = schema_of("""
    /**
     * @typedef {Object} Line
     * @property {number} price - In cents, as told to ops@example.com.
     */

    /**
     * @param {Object} order
     * @param {Array.<Line>} order.lines What was bought.
     * @param {?string} [order.note=none]
     * @param {object} order.address
     * @param {string} order.address.city
     */
    export function f(order) {}
    """)
    line = closed(["price"], price=NUMBER | {"description": "In cents, as told to ops@example.com."})
    lines = {"type": "array", "items": {"$ref": "#/$defs/Line"}, "description": "What was bought."}
    fields = {"lines": lines, "note": {"anyOf": [TEXT, {"type": "null"}]}, "address": closed(["city"], city=TEXT)}
    assert schema == closed(["lines", "address"], **fields) | {"$defs": {"Line": line}}


def test_a_fields_comment_describes_it():
    fields = "{\n  /** One. */ a: string;\n  b: string; // Two.\n  c: string;\n  // Four.\n  d: string;\n}"
    found = schema_of(f"type Input = {fields}\nexport function f(input: Input) {{}}")["properties"]
    assert [part.get("description") for part in found.values()] == ["One.", "Two.", None, "Four."]


DOUBLING = (
    "".join(f"type T{n} = {{ a: Partial<T{n + 1}>; b: Partial<T{n + 1}> }};" for n in range(40)) + "type T40 = {};"
)


@pytest.mark.parametrize("written", ["() => void", "Imported", "RegExp", "T0"])
def test_a_type_that_json_cannot_carry_is_refused(shared_shop, written):
    with pytest.raises(Refused, match="line 2: toolkiln cannot tell what JSON stands for"):
        shared_shop.tools.add(f"{DOUBLING}\nexport function f(a: {written}, b: number) {{}}")


def test_values_are_converted_and_checked_at_any_depth(shared_shop):
    parameters = "day: Date, tree: Tree, ids: Set<bigint>, n = 0"
    shared_shop.tools.add(
        ts_tool("return [day.getTime(), tree, ids.has(2n ** 60n + 1n)]", parameters=parameters, above=ABOVE)
    )
    good = {"day": "1970-01-02", "tree": {"name": "a", "children": [{"name": "b"}]}, "ids": [2**60 + 1]}
    assert shared_shop.tools.test("probe", good).result == [86_400_000, good["tree"], True]
    for wrong, words in [
        ({"day": "2031-02-30"}, "day should be a real date"),
        ({"day": "03/01/2031"}, "day should be a real date"),
        ({"tree": {"name": "a", "children": [{"nmae": "b"}]}}, "tree.children[0].nmae is not a known key"),
        ({"n": 2**60 + 1}, "n should have at most 15 digits"),
    ]:
        assert words in shared_shop.tools.test("probe", good | wrong).error


def test_a_keyword_that_would_go_unchecked_is_refused(shared_shop):
    source = 'import { tool, jsonSchema } from "ai";\nexport const f = tool({ inputSchema: jsonSchema(%s), execute: (a) => a });'
    assert shared_shop.tools.add(source % '{ properties: { a: { type: "string" } } }').input_schema["properties"] == {
        "a": TEXT
    }
    with pytest.raises(Refused, match="uses `not`"):
        shared_shop.tools.add(source % '{ properties: { a: { not: { type: "string" } } } }')
