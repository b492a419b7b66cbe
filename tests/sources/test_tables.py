import io
import zipfile
from datetime import date

import pytest

from tests.support.workbooks import workbook
from toolkiln_sandbox.sources import Unreadable, formats
from toolkiln_sandbox.sources.outline import Outline

SALES = "Umsatz März;;;\r\n\r\nDatum;Kunde;Betrag;St\r\n01.03.2031;Müller;1.234,50;A\r\n\r\n14.03.2031;Größe AG;7,5;B\r\nSumme;;1.242,00;\r\n"


@pytest.mark.parametrize(("codec", "said"), [("utf-8", "utf-8."), ("utf-8-sig", "utf-8-sig."), ("utf-16", "utf-16."), ("cp1252", "windows-1252 (a guess")])  # fmt: skip
def test_a_table_as_a_spreadsheet_saves_it_says_how_to_read_it(look, codec, said):
    digest = look("sales.csv", SALES.encode(codec), room=1600)
    assert f"separator ';', encoding {said}" in digest
    assert "header is line 3" in digest
    assert "rows of data: 2" in digest
    assert '"Datum": date %d.%m.%Y' in digest
    assert "\"Betrag\": number, decimal comma, thousands mark '.'" in digest
    assert '"Müller", "Größe AG"' in digest
    assert "totals, not data (1), as line 7" in digest
    assert "Empty lines among the data" in digest


@pytest.mark.parametrize("name", ["Leë Vôgé-Vuçmävâ", "Fure 👩‍🔧 ✅", "贿者蔡锅"])
def test_utf_8_is_never_taken_for_another_encoding(look, name):
    assert name in look("a.csv", f"id,name\n1,{name}\n")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a;b\nx;1.234\ny;2.500", 'AMBIGUOUS: "1.234" can mean 1234 or 1.234'),
        (
            "a;b\n1,5;1.234\n2,5;2.500",
            "whole number, decimal comma (judging only by other columns), thousands mark '.'",
        ),
        ("a;b\nx;1,5\ny;2.5", "AMBIGUOUS: it mixes decimal marks"),
        ("a,b\nx,01/02/2031\ny,03/04/2031", "AMBIGUOUS: no day is past 12"),
        ("a,b\nx,13/02/2031\ny,03/14/2031", "AMBIGUOUS: it has both"),
        ("a,b\nx,1/2/31 4:30 PM\ny,3/14/31 5:00 AM", "date %m/%d/%y with a time"),
        ("a,b\nx,1.5\ny,n/a\nz,2", 'BUT also "n/a"'),
        ("a,b\nx,(1.5)\ny,$2", 'with signs as in "$2", "(1.5)"'),
        ("a,b\nx,01234\ny,99501", "leading zeros"),
        ("1,5;2,5\n3,5;4,5\n5,5;6,5", "separator ';'"),
        ("1,x\n2,y", "may be data, with no header"),
        ("a,b\nx,1\ny,1,5\nz,2", "more cells than the header, left out below (1), as line 3"),
        ("a,b\nx,1\na,b\ny,2", "the header is repeated"),
        ('a,b\nx,"1\ny,2', "line 2 has broken quotes"),
        ("sep=|\na|b\nx|1", "header is line 2"),
        ("Exported,2031-01-01\na,b,c\nx,1,2\ny,3,4", "header is line 2"),
        (",a,b\n0,x,1\n1,y,2", "header is line 1"),
        ("a, b\nx, 1", "skipinitialspace"),
        ("a,b,c\nTotal Ltd,1,2\nx,3,4", "rows of data: 2"),
        ("a,b,c\nx,1,2\nSource: the shop,,", "footnotes"),
        ("name\nAda\nGrace", '"name": text; values "Ada", "Grace"'),
    ],
)
def test_what_could_be_misread_is_said(look, text, said):
    assert said in look("a.csv", text)


def test_a_table_is_found_by_its_contents_and_prose_is_not_one(look):
    assert "separator '\\t'" in look("a.txt", "a\tb\n1\t2\n3\t4\n")
    assert "Text, encoding" in look("a.txt", "Dear Ada,\n\nOrders over 50 ship free, always.\nOthers pay 5.\n")


def test_a_huge_table_is_sampled_up_to_its_end():
    class Counted(io.BytesIO):
        taken = 0

        def read(self, size=-1):
            self.taken += len(data := super().read(size))
            return data

    note = "n" * 100
    rows = [f"7,{state},{note}\n" * 60_000 for state in ("old", "middle", "new")]
    file, out = Counted(f"id,state,note\n{''.join(rows)}Total,,\n".encode()), Outline()
    formats.describe(out, file, ".csv", "", "")
    digest = out.fitted(6000)
    assert file.taken < len(file.getvalue()) / 10
    assert "about 180,000 rows" in digest or "about 190,000 rows" in digest
    assert all(word in digest for word in ("sample", '"old"', '"middle"', '"new"', "totals"))


def test_every_sheet_is_described(look):
    data = [["Stock"], [], ["sku", "since", "rate", "price", "twice"], ["a", date(2031, 3, 1), 0.19, "1,5", "=C4*2"]]
    digest = look("a.xlsx", workbook(Cover=[["Read me"]], Old=[], Data=data, hidden=["Old"], formats={"C4": "0%"}))
    assert 'Sheet "Old" (hidden): empty' in digest
    assert 'Sheet "Data":\nThe header is row 3' in digest
    assert '"since": datetime cells' in digest
    assert '"rate": number cells shown as percentages' in digest
    assert '"price": text that spells a number, decimal comma' in digest
    assert '"twice": formula with no saved result' in digest


def test_the_sheet_and_the_column_that_bear_on_the_request_get_the_room(look):
    wide = [[f"field_{n}" for n in range(80)], list(range(80))]
    digest = look("a.xlsx", workbook(One=wide, Two=[[*wide[0], "refund"], [*wide[1], 5]]), "sum of refunds", 1600)
    assert '"refund": number' in digest
    assert "left out" in digest


@pytest.mark.parametrize(("part", "size", "said"), [("xl/sharedStrings.xml", 30_000_000, "unpacks to"), ("xl/worksheets/sheet1.xml", 30_000_000, "unpacks to"), ("a.txt", 1, "an archive")])  # fmt: skip
def test_a_zip_bomb_and_a_plain_archive_are_refused(look, part, size, said):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(part, b" " * size)
    with pytest.raises(Unreadable, match=said):
        look("a.xlsx", file.getvalue())
