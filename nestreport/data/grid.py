"""Text files and worksheets as rows of text cells, before any row is taken for the header."""

import csv
import io
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nestreport.data.request import Request, option
from nestreport.data.table import Rows
from nestreport.errors import DataError
from nestreport.spec.text import ENCODINGS, encoding_of
from nestreport.words import Message, say

# Commas last: on a tie, they are decimal marks between the real separators.
_SEPARATORS = "\t;|,"
_NAME_ENCODING = f"Save it as UTF-8, or name its encoding, as in {option('encoding', 'cp1250')}."
_PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
_BATCH = 500_000  # cells held as Python strings at one time


class Grid:
    """Rows of any length, with their cells trimmed and laid end to end in one array."""

    def __init__(self, rows: Iterable[tuple[int, list[str]]], separator: str | None) -> None:
        self.separator = separator  # None for a worksheet
        self.numeric: set[int] = set()  # columns in which a worksheet stores fractions as numbers
        # By column, cells that a worksheet shows otherwise than it stores: first and last row, why.
        self.faults: dict[int, list[tuple[int, int, str]]] = {}
        self.either: dict[int, list[tuple[int, int, str]]] = {}  # faults only among numbers
        self.clocks: dict[int, dict[str, str]] = {}  # by column: a time as shown, and in days
        self.day_1970 = 25_569  # as the workbook counts days
        lines, widths, batches = [], [], []
        batch: list[str] = []
        for line, row in rows:
            lines.append(line)
            widths.append(len(row) or 1)
            batch += row or [""]
            if len(batch) > _BATCH:
                batches.append(_trimmed(batch))
                batch = []
        # The extra last cell stands in for those past the end of a short row.
        self.cells = pa.concat_arrays([*batches, _trimmed([*batch, ""])])
        self.lines = np.array(lines, np.intp)
        self.widths = np.array(widths, np.intp)
        self.starts = np.cumsum(self.widths) - self.widths
        self.has_text = pc.not_equal(self.cells, "").to_numpy(zero_copy_only=False)
        self.is_filled = np.logical_or.reduceat(self.has_text, self.starts)

    def row(self, row: int) -> list[str]:
        cells: list[str] = self.cells.slice(self.starts[row], self.widths[row]).to_pylist()
        return cells

    def positions(self, rows: Rows, column: int) -> Rows:
        return np.where(column < self.widths[rows], self.starts[rows] + column, len(self.cells) - 1)

    def column(self, rows: Rows, column: int) -> pa.Array:
        return self.cells.take(self.positions(rows, column))

    def line(self, row: int) -> Message:
        return say("reading.line", number=self.lines[row], in_text=bool(self.separator))

    def place(self, row: int, column: int) -> str:
        if self.separator:
            return f"{self.line(row)}, column {column + 1}"
        from openpyxl.utils import get_column_letter

        return f"cell {get_column_letter(column + 1)}{self.lines[row]}"


def _trimmed(cells: list[str]) -> pa.Array:
    return pc.utf8_trim(pa.array(cells, pa.large_string()), _PADDING)


def read_delimited(path: Path, request: Request) -> Grid:
    raw = path.read_bytes()
    encoding = request.options.encoding or encoding_of(raw)
    # A new file follows the study's encoding, unless its own bytes show it to be Unicode.
    is_unicode = encoding == "utf_16" or (encoding == "utf_8" and b"\0" not in raw[:100])
    if not (request.options.encoding or is_unicode):
        encoding = request.wanted.earlier_encoding or encoding
    if encoding is None:
        raise DataError(f"The file is not UTF-8, UTF-16 or Windows-1252 text. {_NAME_ENCODING}")
    try:
        lines = io.TextIOWrapper(io.BytesIO(raw), encoding, newline="")
        top = [line.removeprefix("\ufeff") for line in islice(lines, 200)]
        if top and "\0" in top[0]:
            raise UnicodeError
        separator = request.options.separator or _separator(top)
        grid = Grid(_records(chain(top, lines), separator), separator)
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {ENCODINGS.get(encoding, encoding)} text. {_NAME_ENCODING}"
        ) from None
    request.note("text_file", encoding=ENCODINGS.get(encoding, encoding), separator=separator)
    return grid


def _separator(lines: list[str]) -> str:
    """The separator that splits the most lines into the same number of cells."""
    if lines and re.fullmatch(r'"[^"]*"( "[^"]*")+\s*', lines[0]):  # R's write.table
        return " "
    sample = lines[: max(bisect(list(accumulate(map(len, lines))), 1_000_000), 3)]

    def agreement(separator: str) -> int:
        widths: Counter[int] = Counter()  # in lines, of which a quoted cell may span several
        reader, read = csv.reader(sample, delimiter=separator, skipinitialspace=True), 0
        with suppress(csv.Error):  # a cell too long to be one
            for row in reader:
                widths[len(row)] += (reader.line_num - read) * bool("".join(row).strip())
                read = reader.line_num
        split = max((count for width, count in widths.items() if width > 1), default=0)
        return split if 4 * split > widths[1] else 0

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise DataError(
            f"A cell on line {line} opens a quotation mark that does not close at the end of the "
            'cell, or holds over 131,072 characters. Double any quotation mark inside a cell: "a '
            '""big"" one".'
        ) from None
