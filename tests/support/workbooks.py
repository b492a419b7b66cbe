"""Real xlsx files."""

import io

import openpyxl


def workbook(hidden=(), formats=None, **sheets):
    """Each sheet is a list of rows. `formats` maps cells of the last one to number formats."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()
