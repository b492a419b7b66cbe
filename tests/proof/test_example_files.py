import io
import json
from datetime import date

import openpyxl
import pytest

from tests.support.tools import ADD, collect, tool
from tests.support.workbooks import workbook
from toolkiln import ToolkilnError, Workshop
from toolkiln.services.library import example_files

INVOICE = tool(
    "return net",
    parameters="net: Decimal, code: str, due: date, paid: bool = False",
    above="from datetime import date\nfrom decimal import Decimal",
).replace("False):", "False) -> Decimal:")
CLEAN = [
    {"input": {"net": 1234.5, "code": "007", "due": "2031-03-27", "paid": True}, "expect": 1234.5},
    {"input": {"net": -1.125, "code": "Zoë", "due": "2031-04-05"}, "expect": 1000},
]
HEADER = "net,code,due,paid,expect\n"


@pytest.fixture(scope="module")
def invoice(warm_shop):
    return warm_shop.services.authoring.prepare(INVOICE)


def read(data, revision):
    return [row.case.as_keywords() for row in example_files.read(data, revision, "cases")]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CLEAN, indent=2),
        "\ufeff" + json.dumps({"examples": CLEAN}),
        "\r\n\r\n".join(map(json.dumps, CLEAN)),
        json.dumps([{**case["input"], "Expected": case["expect"]} for case in CLEAN]),
        "// by hand\n"
        + json.dumps(CLEAN)
        .replace("2031-03-27", "27/03/2031")
        .replace("2031-04-05", "05/04/2031")
        .replace("true", '"TRUE"'),
        f"```json\n{json.dumps(CLEAN)}\n```\n",
        HEADER + "1234.5, 007 ,2031-03-27,true,1234.5\n-1.125,Zoe\u0308,2031-04-05,,1000",
        '\ufeffsep=;\r\nNet;Code;Due;Paid;Expected result\r\n1.234,5;="007";27.03.2031;WAHR;1.234,5\r\n-1,125;Zoë;5.4.2031;;1.000\r\n',
        'Cases, March,,,\n,,,,\nNET,CODE,DUE,PAID,EXPECT,Note\n"$1,234.5",007,3/27/2031,TRUE,"1,234.5",big\n\n(1.125),Zoë,4/5/2031,,"1,000",\n,,,,\n',
        "\tdue\tnet\tcode\tpaid\texpect\t\r0\t27/03/2031 00:00\t1\u202f234,5\t007\tyes\t1234,50 €\t\r1\t05/04/2031\t\u22121,125\tZoë\t\t1'000\t",
        'net, code, due, paid, expect\n1234.5, "007", 27 Mar 2031, 1, 1234.5\n-1.125, Zoë , "April 5, 2031", , 1e3',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_examples(invoice, text):
    assert read(text.encode(), invoice) == CLEAN


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("net;code;due;expect\n1.234;a;2031-01-01;2", r'line 2, column net: "1.234" can mean 1234 or 1.234'),
        (HEADER + '1,a,2031-01-01,,"1,234"', "column expect.*can mean 1234 or 1.234"),
        (HEADER + "1,a,01/02/2031,,1", "day or the month first"),
        (HEADER + "1,a,27/03/31,,1", "two-digit year"),
        (HEADER + "1,a,47934,,1", "day number"),
        (HEADER + "19%,a,2031-01-01,,1", "percentage"),
        (HEADER + "1,a,2031-01-01,,1\n1,50,a,2031-01-01,,1", "line 3: .*under no heading"),
        (HEADER + "1,a,2031-01-01,maybe,1", "not true or false"),
        (HEADER + "1,a,2031-01-01,,", "column expect: the cell is empty"),
        (HEADER + "1,a,2031-01-01", "no expected value"),
        (HEADER + '1,"a,2031-01-01,,1\n2,b,2031-01-01,,2', "line 2: this is not CSV"),
        (HEADER + "1,a,2031-01-01,,1\n1.0,a,2031-01-01,,2", "line 3: it expects 2, but line 2 expects 1"),
        (HEADER + "".join(f"{n},a,2031-01-01,,1\n" for n in range(1001)), "limit of 1,000 examples"),
        ("net,code,due,payd,expect\n", "Did you mean paid"),
        (HEADER + "\n" * 60_000 + "1", "limit of 50,000 lines"),
        ("net,due,expect\n", "no column for code"),
        ("1,a,2031-01-01,,1", "no header row"),
        (HEADER.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04", "workbook"),
        (json.dumps(CLEAN[0]) + '\n{"input": {}, }', "line 2: this is not JSON"),
        (json.dumps([CLEAN[0], {"input": {"net": 1}}]), "item 2: code is required"),
        ('{"expect": 1, "expect": 2}', "twice"),
        ("[" * 100_000, "nested past"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else None,
)
def test_an_ambiguous_or_broken_file_names_the_cause(invoice, data, message):
    with pytest.raises(ToolkilnError, match=f"{message}.*Nothing was imported"):
        read(data, invoice)


@pytest.mark.parametrize(
    ("returns", "cell", "expected"),
    [
        ("str", "1.50", "1.50"), ("str", "", ""), ("str", '" a "', " a "), ("'str | None'", "", None), ("int", "12.0", 12), ("bool", "FALSE", False),
        ("Optional[date]", "27.03.2031", "2031-03-27"), ("datetime", "3/27/2031 4:30 PM", "2031-03-27T16:30:00"),
        ("list[int]", "[1]", [1]), ("Literal['Low', 'High']", "HIGH", "High"), ("Any", "007", "007"), ("Any", "2.5", 2.5),
    ],
)  # fmt: skip
def test_expect_takes_the_return_type(invoice, returns, cell, expected):
    revision = invoice.model_copy(update={"code": invoice.code.replace("-> Decimal", f"-> {returns}")})
    assert repr(read(f"{HEADER}1,a,2031-01-01,,{cell}", revision)[0]["expect"]) == repr(expected)


def test_a_workbook_gives_the_same_examples_from_whichever_sheet_holds_them(invoice):
    rows = [
        ["Cases"],
        ["Net", "Code", "Due", "Paid", "Expect"],
        ["1.234,5", "007", date(2031, 3, 27), True, 1234.5],
        [],
        [-1.125, " Zoe\u0308 ", "5.4.2031", None, 1000],
    ]
    assert read(workbook(Cover=[["Read me"]], Old=rows[:3], Cases=rows, hidden=["Old"]), invoice) == CLEAN


def test_a_workbook_is_read_as_it_is_shown(invoice):
    rows = [
        ["net", "code", "due", "expect"],
        [1, 1067, "2031-01-01", 5],
        [2, None, "2031-01-02"],
        [3, "x", "2031-01-03", 6],
    ]
    book = openpyxl.load_workbook(io.BytesIO(workbook(Cases=rows, formats={"A2": "00", "B2": "00000"})))
    for cells in ("B2:B3", "D2:D3"):
        book["Cases"].merge_cells(cells)
    book.save(saved := io.BytesIO())
    found = [(row["input"]["net"], row["input"]["code"], row["expect"]) for row in read(saved.getvalue(), invoice)]
    assert found == [(1, "01067", 5), (2, "01067", 5), (3, "x", 6)]


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        ("=1+1", {}, "sheet 'Cases', row 2, column net: it is a formula with no saved result"),
        ("1.234", {}, "can mean 1234 or 1.234"),
        (0.19, {"formats": {"A2": "0%"}}, "percentage"),
        (1, {"More": [["net", "code", "due", "expect"]]}, "the sheets 'More' and 'Cases' both hold examples"),
    ],
)
def test_a_workbook_that_could_be_misread_names_the_cause(invoice, net, options, message):
    with pytest.raises(ToolkilnError, match=message):
        read(workbook(**options, Cases=[["net", "code", "due", "expect"], [net, "a", "2031-01-01", 1.5]]), invoice)


def test_a_row_may_expect_an_error(invoice):
    rows = read(
        "net,code,due,expect,Expect error\n1,a,2031-01-01,,too low\n2,a,2031-01-01,,TRUE\n3,a,2031-01-01,3,", invoice
    )
    assert [(row.get("expect"), row.get("expect_error")) for row in rows] == [
        (None, "too low"),
        (None, True),
        (3, None),
    ]


def test_a_value_that_only_the_tool_can_refuse_also_stops_the_import(shop):
    shop.tools.add(ADD)
    rows = [{"a": 1, "b": 2, "expect": 3}, {"a": [1], "b": 2, "expect": 3}]
    with pytest.raises(ToolkilnError, match=r"item 2: Bad arguments: a should be a valid integer"):
        shop.tools.test_examples("add", json.dumps(rows))
    assert shop.tools.examples("add") == []
    assert [run.passed for run in shop.tools.test_examples("add", json.dumps(rows[:1]))] == [True]
    assert shop.tools.publish("add").live_version == 1


async def test_many_examples_report_their_progress_wherever_they_are_run(home):
    rows, reports = [{"a": number, "b": 1, "expect": number + 1} for number in range(21)], []
    progress = [f"Testing the examples of add: {done} of 21" for done in (0, 10, 20)]
    with Workshop(home, progress=reports.append) as shop:
        shop.tools.add(ADD)
        shop.tools.test_examples("add", json.dumps(rows[:2]))
        assert reports == []
        shop.tools.test_examples("add", json.dumps(rows))
        shop.tools.test_examples("add")
        shop.tools.add(ADD.replace("a + b", "b + a"))
        shop.tools.publish("add")
        assert reports == progress * 3
        assert [
            event.text for event in await collect(shop.chat.send("/test add")) if event.type == "progress"
        ] == progress
