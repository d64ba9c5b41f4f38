"""A worksheet as text cells, so that it is laid out and typed by the same rules as a CSV file."""

import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl

from nestreport.data.grid import Grid
from nestreport.data.labels import spell
from nestreport.data.request import Request, fold, option, toml
from nestreport.errors import DataError, listing


def read_worksheet(path: Path, request: Request) -> Grid:
    comma = request.options.decimal == ","  # meant for numbers typed as text; the rest must match
    numeric = set()

    def text(column: int, value: object) -> str:
        if not isinstance(value, float) or value.is_integer():
            return spell(value)
        numeric.add(column)
        return spell(value).replace(".", ",") if comma else spell(value)

    with warnings.catch_warnings(action="ignore"):  # about styles and validation rules
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs store too small a size
            sheet = _choose(book.worksheets, request)
            rows = ([text(*cell) for cell in enumerate(row)] for row in sheet.values)
            grid = Grid(enumerate(rows, 1), separator=None)
    grid.numeric = numeric
    among = f", one of {len(book.worksheets)}" if book.worksheets[1:] else ""
    request.note(f"The data were read from the Excel worksheet {toml(sheet.title)}{among}.")
    return grid


def _choose(sheets: list[Any], request: Request) -> Any:
    """The sheet asked for, or else the first visible one with most of the study's columns."""
    if name := request.options.sheet:
        for sheet in sheets:
            if fold(sheet.title) == fold(name):
                return sheet
        raise DataError(
            f"{option('sheet', name)} names no worksheet. The workbook has "
            f"{listing((toml(sheet.title) for sheet in sheets), 20)}."
        )
    named = {fold(name) for name in request.named}

    def merit(sheet: Any) -> tuple[bool, int, bool]:
        rows = sheet.iter_rows(max_row=50, values_only=True)
        top = [{fold(spell(value)) for value in row} - {""} for row in rows]
        found = max((len(row & named) for row in top), default=0)
        return sheet.sheet_state == "visible", found, any(len(row) > 1 for row in top)

    return max(sheets, key=merit)
