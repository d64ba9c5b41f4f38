"""A worksheet as text cells, so that it is laid out and typed by the same rules as a CSV file."""

import re
import warnings
from contextlib import closing
from datetime import datetime, time, timedelta
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel

from nestreport.data.grid import Grid
from nestreport.data.labels import spell
from nestreport.data.numbers import EITHER, fitting_marks
from nestreport.data.request import Request, fold, option, toml
from nestreport.errors import DataError, listing

# What openpyxl does not tell when it streams a sheet's values.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_HIDDEN = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"[^>]*(?<!/)>')
_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[\w:]+>)\s*"
    rb"(?:<(?:\w+:)?v\b[^>/]*>([^<]*))?"
)
_LITERAL = re.compile(
    r'"[^"]*"|\\.|\[(?![hms]+\])[^]]*\]'
)  # in a number format: text, colour, locale


def read_worksheet(path: Path, request: Request) -> Grid:
    comma = request.options.decimal == ","  # meant for numbers typed as text; the rest must match
    numeric: set[int] = set()
    either: dict[int, list[tuple[int, int, str]]] = {}
    clocks: dict[int, dict[str, str]] = {}

    def text(line: int, column: int, cell: Any) -> str:
        value = cell.value
        if isinstance(value, datetime | time | timedelta) and _is_duration(cell.number_format):
            days = spell(to_excel(value, book.epoch))
            days = days.replace(".", ",") if comma else days
            shown = days if isinstance(value, timedelta) else spell(value)
            clocks.setdefault(column, {})[shown] = days
            numeric.add(column)
            return shown
        if isinstance(value, str):
            if not request.options.decimal and EITHER.fullmatch(value) and fitting_marks(value)[1:]:
                fault = (
                    f"has the text {toml(value)}, which can be read in two ways. Make it a number, "
                    f"or set {option('decimal', '.')} or {option('decimal', ',')}."
                )
                either.setdefault(column, []).append((line, line, fault))
            return value
        if not isinstance(value, float) or value.is_integer():
            return spell(value)
        numeric.add(column)
        return spell(value).replace(".", ",") if comma else spell(value)

    with warnings.catch_warnings(action="ignore"):  # about styles and validation rules
        reader = ExcelReader(path, read_only=True, data_only=True)
        reader.read()
        with closing(book := reader.wb):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs store too small a size
            sheet = _choose(book.worksheets, request)
            rows = (
                (line, [text(line, *cell) for cell in enumerate(row)])
                for line, row in enumerate(sheet.rows, 1)
            )
            grid = Grid(rows, separator=None)
            parts = {entry.name: part.target for entry, part in reader.parser.find_sheets()}
            xml = reader.archive.read(parts[sheet.title])
    grid.numeric, grid.either, grid.clocks = numeric, either, clocks
    grid.day_1970 = round(to_excel(datetime(1970, 1, 1), book.epoch))
    _mark_merged(grid, xml)
    _mark_uncalculated(grid, xml, path)
    request.note("worksheet", title=toml(sheet.title), sheets=len(book.worksheets))
    if hidden := len(_HIDDEN.findall(xml)):
        request.note("hidden_rows", rows=hidden)
    return grid


@cache
def _is_duration(number_format: str) -> bool:
    """Whether it shows hours, minutes or seconds, and no date."""
    letters = set(_LITERAL.sub("", number_format.lower()))
    return bool(letters & set("hs[")) and not letters & set("dy")


def _mark_merged(grid: Grid, xml: bytes) -> None:
    """Only the first of merged cells holds their value; the rest would pass for missing."""
    widest = int(grid.widths.max(initial=0))
    for area in map(bytes.decode, _MERGED.findall(xml)):
        left, top, right, bottom = range_boundaries(area)
        if top > len(grid.lines) or not any(grid.row(top - 1)[left - 1 : left]):
            continue
        fault = f"is part of the merged cells {area}. Unmerge them, and give each row its value."
        for column in range(left, min(right, widest) + 1):
            grid.faults.setdefault(column - 1, []).append((top + (column == left), bottom, fault))


def _mark_uncalculated(grid: Grid, xml: bytes, path: Path) -> None:
    """Programs that write formulas but cannot calculate them save no value, or 0 for all."""
    formulas = _FORMULA.findall(xml)
    placeholders = False
    if formulas and all(value in (b"", b"0") for _, value in formulas):
        with ZipFile(path) as archive:
            books = (name for name in archive.namelist() if name.endswith("workbook.xml"))
            placeholders = any(b'fullCalcOnLoad="1"' in archive.read(name) for name in books)
    fault = (
        "has a formula that was never calculated. Open the workbook in a spreadsheet program, "
        "recalculate it and save it."
    )
    for attributes, value in formulas:
        unsaved = not value and b't="str"' not in attributes  # which marks a result of ""
        if (placeholders or unsaved) and (cell := re.search(rb'\br="(\w+)"', attributes)):
            column, line, *_ = range_boundaries(cell[1].decode())
            grid.faults.setdefault(column - 1, []).append((line, line, fault))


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
