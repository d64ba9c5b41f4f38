"""Turn a grid of text cells into a Table."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nestreport.data import numbers
from nestreport.data.dates import parse_period
from nestreport.data.grid import Grid
from nestreport.data.infer import Source, read_text
from nestreport.data.layout import Layout, find_layout
from nestreport.data.request import ROW_NUMBERS, Field, Request, option
from nestreport.data.table import Column, Floats, Rows, Table
from nestreport.data.text import Text
from nestreport.errors import DataError


def read_grid(grid: Grid, request: Request) -> Table:
    layout = find_layout(grid, request)
    rows = layout.rows
    source = _source(grid, rows, request)
    if source.mark == ",":
        request.decimal = ","
        request.note("decimal_comma")
    columns = {}
    for at, name in request.name_columns(layout.headers, _idle(grid, layout, request)).items():
        field = Field(name, request, partial(_place, grid, rows, at))
        own = replace(source, mark=source.mark or ".") if at in grid.numeric else source
        cells = grid.column(rows, at)
        if at in grid.clocks and field.declared in (None, "number"):
            field.note("durations")
            cells = pa.array([grid.clocks[at].get(x, x) for x in cells.to_pylist()], cells.type)
        try:
            columns[name] = _read_cells(cells, field, own)
        except DataError as error:
            raise DataError(f"{error}{_units_hint(grid, layout, at)}") from None
        if name in request.doubts:
            request.doubts[name] += _units_hint(grid, layout, at)
        _refuse_faults(grid, rows, at, field, columns[name])
        field.refuse_infinite(columns[name].values)
    return Table(columns, len(rows))


def _refuse_faults(grid: Grid, rows: Rows, at: int, field: Field, column: Column) -> None:
    faults = grid.faults.get(at, [])
    if column.kind == "number" and at in grid.numeric:
        faults = faults + grid.either.get(at, [])
    lines = grid.lines[rows] if faults else rows
    for first, last, fault in faults:
        row = int(np.searchsorted(lines, first))
        if row < len(lines) and lines[row] <= last:
            field.doubt(DataError(f"In `{field.name}`, {field.locate(row)} {fault}"))
            return


def _place(grid: Grid, rows: Rows, column: int, row: int) -> str:
    return grid.place(rows[row], column)


def _idle(grid: Grid, layout: Layout, request: Request) -> list[int]:
    """Columns without a name that are empty, or come first and hold row numbers or row names."""
    idle, first = [], True
    for at, header in enumerate(layout.headers):
        if not ROW_NUMBERS.fullmatch(header):
            first = False
        elif not grid.has_text[grid.positions(layout.rows, at)].any():
            idle.append(at)
        elif first:
            first = False
            cells = grid.column(layout.rows, at)
            fractions = pc.any(pc.match_substring_regex(cells, r"^-?\d*[.,]\d+$")).as_py()
            if not fractions and request.leaves_out_row_numbers(at, header):
                idle.append(at)
    return idle


def _source(grid: Grid, rows: Rows, request: Request) -> Source:
    mark = request.options.decimal
    if mark is None and grid.separator:
        sample = grid.cells.slice(grid.starts[rows[0]], 5000).to_pylist()
        mark = numbers.shown_mark(sample)
        if mark == "," == grid.separator and numbers.shown_mark(c for c in sample if "," not in c):
            mark = "."
    expects_comma = grid.separator == ";" or request.wanted.earlier_decimal == ","
    return Source(
        mark=mark,
        point_is_decimal=grid.separator in (",", " ") and not expects_comma,
        expects_comma=expects_comma,
        day_1970=grid.day_1970,
    )


def _read_cells(cells: pa.Array, field: Field, source: Source) -> Column:
    words = field.missing_words(["NA"])
    values = None
    months = field.is_time and any(map(parse_period, cells[:20].to_pylist()))  # 2020.10
    if field.declared in (None, "number") and not field.is_identifier and not months:
        values = _plain_numbers(cells, field, source)
    if values is not None:
        if field.is_time and ((values > 30_000) & (values < 55_000)).all():  # 1982 to 2050
            field.note("possible_dates")
        return field.without_codes(Column("number", values))
    encoded = cells.dictionary_encode()
    text = Text(field, np.array(encoded.indices, np.intp), encoded.dictionary.to_pylist())
    if not all(map(str.isascii, text.texts)):
        text = text.respelled([unicodedata.normalize("NFC", label) for label in text.texts])
    return field.without_codes(read_text(text.without(words), source))


def _plain_numbers(cells: pa.Array, field: Field, source: Source) -> Floats | None:
    """Parse the usual column, of digits and blanks, exactly and without leaving Arrow."""
    absent = pc.is_in(cells, pa.array(["", *field.missing_words(["NA"])], cells.type))
    digits = pc.if_else(absent, None, cells) if absent.true_count else cells
    if source.mark == "," or (source.mark is None and not source.point_is_decimal):
        if pc.match_substring(digits, ".").true_count:
            return None
        if source.mark == ",":
            digits = pc.replace_substring(digits, ",", ".")
    with suppress(pa.ArrowInvalid):
        digits[:20].cast(pa.float64())  # failing on a whole column is slow
        values = np.array(digits.cast(pa.float64()), float)
        if absent.true_count:
            for word in pc.value_counts(cells.filter(absent)).to_pylist():
                field.count_missing(word["values"], word["counts"])
        field.count_missing("NaN", int(np.isnan(values).sum()) - absent.true_count)
        if any(re.match(r"0\d", cell or "") for cell in digits[:20].to_pylist()):
            field.note("leading_zeros")
        return values
    return None


def _units_hint(grid: Grid, layout: Layout, column: int) -> str:
    """Point out first rows, such as one of units, that hold no number above rows that do."""
    top = layout.rows[:30]
    numeric = (any(map(numbers.fitting_marks, grid.row(row))) for row in top)
    count = next((at for at, is_numeric in enumerate(numeric) if is_numeric), 1)
    if not count or not re.search(r"\d", "".join(grid.column(top[count:], column).to_pylist())):
        return ""
    lines = [layout.header_line, int(grid.lines[top[count - 1]])]
    extent = f"If {grid.line(top[count - 1])} is part of the header"
    return f" {extent}, set {option('header', lines)}."
