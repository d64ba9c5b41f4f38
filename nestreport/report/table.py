"""A table holds values, so that one definition serves the page and the DataFrame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from nestreport.report.text import Text, breadth, spans, strong
from nestreport.words.rounding import ABSENT

# Widths are in digits of a table's type.
LINE = 100
PADDING = 2.4
AIR = 1.3


@dataclass(frozen=True)
class Column:
    key: str | None  # in the DataFrame; None for print only
    header: str | None  # on the page; None for the DataFrame only
    values: Sequence[Any]
    show: Callable[[Any], Text] = str
    numeric: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    caption: Text
    all_columns: list[Column]
    picked: Sequence[int]  # the rows on the page
    footnote: Text = ""

    @property
    def printed(self) -> bool:
        return bool(self.caption)

    @property
    def length(self) -> int:
        return len(self.all_columns[0].values)

    @cached_property
    def columns(self) -> list[Column]:
        """Those printed. A column without a single value is left out."""
        return [
            column
            for column in self.all_columns
            if column.header is not None and any(value is not None for value in column.values)
        ]

    @property
    def has_header(self) -> bool:
        return any(column.header for column in self.columns)

    @property
    def is_short(self) -> bool:
        """Whether to keep it on one page."""
        room = [LINE * share for share in self.widths]
        lines = sum(
            max(
                sum(1 + line // width for line in _lines(cell))
                for cell, width in zip(row, room, strict=True)
            )
            for row in self.rows
        )
        return lines <= 14

    @cached_property
    def rows(self) -> list[list[Text]]:
        return [
            [ABSENT if (value := c.values[row]) is None else c.show(value) for c in self.columns]
            for row in self.picked
        ]

    @cached_property
    def insets(self) -> list[bool]:
        """Whether each column is text that follows numbers, and so is set in a little."""
        return [False, *(left.numeric > right.numeric for left, right in pairwise(self.columns))]

    @cached_property
    def widths(self) -> list[float]:
        """Each column's share of the line. Numbers never wrap, and long text gives way first."""
        needed, cells, wanted = [], [], []
        for position, column in enumerate(self.columns):
            longest = max(line for row in self.rows for line in _lines(row[position]))
            header = column.header or ""
            word = max((_lines(strong(word))[0] for word in header.split()), default=0)
            padding = PADDING + 1.6 * self.insets[position]
            needed.append(max(word, longest if column.numeric else min(longest, 10)) + padding)
            cells.append(max(needed[-1], min(longest, LINE) + padding))
            wanted.append(max(cells[-1], _lines(strong(header))[0] + padding))
        if (total := sum(wanted)) < LINE:  # air, but not so much that the eye loses its row
            scale = LINE if total * AIR > 0.8 * LINE else max(total * AIR, 0.45 * LINE)
            return [(width + (scale - total) / len(wanted)) / LINE for width in wanted]
        widths = _widened(_widened(needed, cells), wanted)
        return [width / sum(widths) for width in widths]


def _widened(widths: list[float], wanted: list[float]) -> list[float]:
    """Share out what is left of the line, meeting small wants in full."""
    widths = list(widths)
    waiting = sorted(range(len(widths)), key=lambda k: wanted[k] - widths[k])
    for done, position in enumerate(waiting):
        claims = [max(wanted[k] - widths[k], 1e-9) ** 0.5 for k in waiting[done:]]
        share = (LINE - sum(widths)) * claims[0] / sum(claims)
        widths[position] += max(min(wanted[position] - widths[position], share), 0)
    return widths


def _width(letter: str) -> float:
    if letter in "fijlrt .,:;()[]’-\xa0":
        return 0.65
    return 1.5 if letter.isupper() or letter in "mw%−<=+≤≥" else breadth(letter)


def _lines(text: Text) -> list[float]:
    """The length of each line, before any wrapping."""
    lines = [0.0]
    for kind, words in spans(text):
        if kind == "break":
            lines.append(0)
        elif kind == "ref":
            lines[-1] += 10
        else:
            length = breadth(words) if kind == "code" else sum(map(_width, words))
            lines[-1] += length * (1.1 if kind == "strong" else 1)
    return lines
