"""Find the table in a grid: its header, and the rows that are data."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from nestreport.data.grid import Grid
from nestreport.data.numbers import fitting_marks, shown_mark
from nestreport.data.request import Request, fold, option, toml
from nestreport.data.table import Rows
from nestreport.data.totals import without_totals
from nestreport.errors import DataError

_TOP = 60  # filled rows searched for the header
_FOOTNOTE = re.compile(r"[#`*†©]|___|(sources?|(foot)?notes?)\b|\(\d+ rows", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Layout:
    headers: list[str]
    header_line: int
    rows: Rows


def find_layout(grid: Grid, request: Request) -> Layout:
    filled = np.flatnonzero(grid.is_filled)
    if not len(filled):
        raise DataError("The file is empty.")
    header, last = _given_header(grid, request) or (_find_header(grid, filled, request),) * 2
    headers = [
        unicodedata.normalize("NFC", " ".join(name.splitlines())) for name in grid.row(header)
    ]
    if header or last:
        others = int(np.count_nonzero(filled <= last)) - 1
        request.note("header", line=grid.line(header), skipped=others)
    rows = filled[filled > last]
    if len(rows) and len(headers) == 1 == grid.widths[rows].max():
        _refuse_unsplit(headers[0], request)
        rows = np.arange(last + 1, rows[-1] + 1)  # here an empty row is a missing value
    elif len(rows):
        if empty := int(rows[-1] - last - len(rows)):
            request.note("empty_rows", rows=empty)
        rows = _without_repeated_headers(
            grid, _without_footnotes(grid, rows, request), header, request
        )
    if not len(rows):
        raise DataError(f"There are no data below the column names on {grid.line(header)}.")
    headers = _widen(grid, rows, headers, request)
    return Layout(headers, int(grid.lines[header]), without_totals(grid, rows, request))


def _given_header(grid: Grid, request: Request) -> tuple[int, int] | None:
    """The row of names, and the last row before the data."""
    given = request.options.header
    if given is None:
        return None
    lines = given if isinstance(given, list) else [given]
    rows = np.searchsorted(grid.lines, [lines[0], max(lines)], side="right") - 1
    if max(lines) > grid.lines[-1] or not grid.is_filled[rows[0]]:
        raise DataError(f"{option('header', given)} points to an empty line. Lines count from 1.")
    return int(rows[0]), int(rows[1])


def _find_header(grid: Grid, filled: Rows, request: Request) -> int:
    """Among the top rows that are too wide for titles, the one naming the study's columns."""
    top = {int(row): grid.row(row) for row in filled[:_TOP]}
    sizes = {row: len(cells) - cells.count("") for row, cells in top.items()}
    usual = Counter(sorted(sizes.values(), reverse=True)).most_common(1)[0][0]
    # R and pandas leave the first name blank, above their row numbers.
    wide = [row for row in top if 2 * sizes[row] + (not top[row][0]) > usual]
    wide = [row for row in wide if sizes[row] > 1 or usual == 1 or not top[row][0]]

    def numbers(row: int) -> int:
        """How many cells are numbers, unless they are years in order, which name columns."""
        cells = [cell for cell in top[row] if fitting_marks(cell)]
        steps = np.diff([int(cell) for cell in cells if _YEAR.fullmatch(cell)])
        are_years = len(steps) == len(cells) - 1 > 1 and ((steps > 0).all() or (steps < 0).all())
        return 0 if are_years else len(cells)

    named = {fold(name) for name in request.named}
    found = {row: len(named.intersection(map(fold, top[row]))) for row in wide}
    best = max(wide, key=lambda row: (found[row], sizes[row] > 1))
    if found[best] > 1 or (found[best] and (best == wide[0] or not numbers(best))):
        return best
    # Details of an export end at an empty row; names of column groups leave gaps or repeat.
    header = wide[0]
    for row in wide[1:10]:
        names = len(set(top[row]) - {""})
        follows = row - 1 not in top or len(set(top[header]) - {""}) < names - 1
        if (
            follows
            and names >= usual - 1
            and not numbers(row)
            and row + 1 in top
            and numbers(row + 1)
        ):
            return row
    if 2 * numbers(header) > sizes[header]:
        unsplit = ",".join(top[header])
        if grid.separator == "," and sizes.get(header - 1) == 1 and fitting_marks(unsplit):
            raise DataError(
                f"There is one column name, but {grid.line(header)} is {toml(unsplit)}. Set "
                f"{option('separator', ';')} if that is one number, or else name every column."
            )
        raise DataError(
            f"The table starts on {grid.line(header)} with numbers, not column names. Add a row of "
            f"names, or set {option('header', int(grid.lines[header]))} if these are the names."
        )
    return header


def _refuse_unsplit(header: str, request: Request) -> None:
    words = set(re.findall(r"[\w.]+", header))
    if (
        fold(header) not in map(fold, request.named)
        and len(words) > 1
        and words & request.named.keys()
    ):
        raise DataError(
            f"The file has a single column, {toml(header[:60])}. If something other than a comma, "
            "semicolon, tab or bar separates its columns, name it, as in "
            f"{option('separator', ' ')}."
        )


def _without_footnotes(grid: Grid, rows: Rows, request: Request) -> Rows:
    """Leave out last rows of one text cell that follow an empty row or start like a note.

    Below such a row, a key to symbols or numbered notes may fill two cells.
    """
    end, has_key = len(rows), False
    for at in range(len(rows) - 1, max(len(rows) - _TOP, 0), -1):
        first, *others = (cell for cell in grid.row(rows[at]) if cell)
        is_key = len(others) == 1 and (len(first) <= 3 or first.endswith(":"))
        if fitting_marks([first, *others][-1]) or (others and not is_key):
            break
        has_key, is_apart = has_key or is_key, rows[at] - rows[at - 1] > 1
        is_note = bool(_FOOTNOTE.match(first)) and (is_apart or not has_key)
        is_title = first.endswith(":") or (" " in first and not others)
        if is_note or (is_apart and is_title):
            end = at
    if end < len(rows):
        request.note("footnotes", line=grid.line(rows[end]))
    return rows[:end]


def _without_repeated_headers(grid: Grid, rows: Rows, header: int, request: Request) -> Rows:
    repeats = rows
    for column, name in enumerate(grid.row(header)):
        if len(repeats):
            repeats = repeats[np.asarray(pc.equal(grid.column(repeats, column), name))]
    if not len(repeats):
        return rows
    request.note("repeated_header", lines=map(grid.line, repeats))
    return np.setdiff1d(rows, repeats)


def _widen(grid: Grid, rows: Rows, headers: list[str], request: Request) -> list[str]:
    """Give every column with data a header, if only a blank one, or stop at a row that spills."""
    widths = grid.widths[rows]
    spills = np.zeros(len(rows), bool)
    for row in np.flatnonzero(widths > len(headers)):
        start = grid.starts[rows[row]]
        spills[row] = grid.has_text[start + len(headers) : start + widths[row]].any()
    if not grid.separator:
        return headers + [""] * int(widths.max() - len(headers)) if spills.any() else headers
    if spills.any():
        if (widths == len(headers) + 1).all() and _has_row_names(grid, rows):
            return ["", *headers]
        row = rows[np.argmax(spills)]
        raise DataError(
            f"{str(grid.line(row)).capitalize()} has {grid.widths[row]} cells, but the header has "
            f"{len(headers)}. Put quotation marks round any cell that contains "
            f"{toml(grid.separator)}. If the file is laid out otherwise, set `[read] separator` or "
            "`[read] header`."
        )
    short = rows[widths <= max(at for at, name in enumerate(headers) if name)]
    if len(short):
        request.note("short_rows", rows=len(short), line=grid.line(short[0]))
    return headers


def _has_row_names(grid: Grid, rows: Rows) -> bool:
    """Whether a cell too many in every row is R's row name, and no unquoted decimal comma."""
    distinct = pc.count_distinct(grid.column(rows, 0)).as_py() == len(rows) > 1
    top = (cell for row in rows[:_TOP] for cell in grid.row(row))
    return bool(distinct and (grid.separator != "," or shown_mark(top) == "."))
