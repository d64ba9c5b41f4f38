"""Rows of totals, which would pass for data and outweigh all the rest."""

import re

import numpy as np
import pyarrow.compute as pc

from nestreport.data.grid import Grid
from nestreport.data.numbers import fitting_marks, parse_number
from nestreport.data.request import Request, option, toml
from nestreport.data.table import Rows
from nestreport.errors import DataError, listing

_TOTAL = r"((grand |sub-?)?totals?( .*)?|.* total|totale|totaal|sum|summe|gesamt):?"
_SUMMARY = re.compile(rf"{_TOTAL}|(mean|average|overall):?", re.IGNORECASE)
_Finding = tuple[Rows, str]  # the rows, and the evidence


def without_totals(grid: Grid, rows: Rows, request: Request) -> Rows:
    finding = (_labelled(grid, rows) or _unlabelled(grid, rows)) if len(rows) > 2 else None
    if finding is None:
        return rows
    totals, evidence = finding
    lines, choice = listing(map(grid.line, totals)), request.options.totals
    if choice is None:
        raise DataError(
            f"The data seem to include totals: {evidence}. Set {option('totals', 'drop')} to leave "
            f"out {lines}, or {option('totals', 'keep')} if all rows are data."
        )
    request.note("totals", lines=map(grid.line, totals), dropped=choice == "drop")
    return np.setdiff1d(rows, totals) if choice == "drop" else rows


def _labelled(grid: Grid, rows: Rows) -> _Finding | None:
    """A row at either end that says it is a summary, with any subtotals in the same column."""
    for at in (-1, -2, -3, 0):
        for column, cell in enumerate(grid.row(rows[at])):
            if not _SUMMARY.fullmatch(cell):
                continue
            cells = grid.column(rows, column)
            alike = np.flatnonzero(pc.equal(cells, cell))
            # A word that recurs is a level, as in total hip replacement, unless it sums its block.
            if len(alike) == 1 or (
                at == -1 and _summed_column(grid, rows[alike[-2] + 1 :]) is not None
            ):
                found = np.array(pc.match_substring_regex(cells, f"^{_TOTAL}$", ignore_case=True))
                found[alike] = True
                return rows[found], f"{grid.place(rows[at], column)} says {toml(cell)}"
    return None


def _unlabelled(grid: Grid, rows: Rows) -> _Finding | None:
    """A last row with a blank cell, whose numbers are the sums of those above."""
    if len(rows) < 5 or "" not in grid.row(rows[-1]):
        return None
    column = _summed_column(grid, rows)
    if column is None:
        return None
    return rows[-1:], f"{grid.place(rows[-1], column)} is the sum of the cells above it"


def _summed_column(grid: Grid, rows: Rows) -> int | None:
    """A column whose last cell sums the others, if at least half of the numeric ones do."""
    numeric = [column for column, cell in enumerate(grid.row(rows[-1])) if fitting_marks(cell)][:5]
    sums = [column for column in numeric if _is_sum(grid, rows, column)]
    return sums[0] if sums and 2 * len(sums) >= len(numeric) else None


def _is_sum(grid: Grid, rows: Rows, column: int) -> bool:
    total = grid.row(rows[-1])[column]
    mark = fitting_marks(total)[0]

    def values(rows: Rows) -> list[float]:
        return [parse_number(cell, mark) or 0.0 for cell in grid.column(rows, column).to_pylist()]

    (target,) = values(rows[-1:])
    if len(rows) > 1000 and max(map(abs, values(rows[:1000]))) >= abs(target) / 2:
        return False  # no larger than an ordinary cell: spare parsing a long column twice
    parts = values(rows[:-1])
    return sum(map(bool, parts)) > 1 and target != 0 and abs(sum(parts) / target - 1) < 1e-6
