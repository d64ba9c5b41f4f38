"""A seeded sample of the predictors as one block, in which checks screen for suspects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.families.base import Side
from nestreport.splits.stream import Stream
from nestreport.words import Message, say

MOST_ROWS, FEWEST_ROWS, CELLS = 2000, 200, 50_000
CONTINUOUS = 20  # a continuous column has more distinct values than this


def spread(rows: Rows, count: int, stream: Stream) -> Rows:
    """One row at random from each of `count` equal stretches; all of them if there are fewer."""
    if len(rows) <= count:
        return rows
    edges = np.arange(count + 1) * len(rows) // count
    return rows[edges[:-1] + (stream.uniform(count) * (edges[1:] - edges[:-1])).astype(np.intp)]


def block_of(columns: Sequence[Column], rows: Rows) -> Floats:
    """Shape (columns, rows), for ascending rows."""
    if not columns:
        return np.empty((0, len(rows)))
    if (n_rows := len(columns[0].values)) > 2 * len(rows):
        return np.concatenate([column.values[rows] for column in columns]).reshape(-1, len(rows))
    whole = np.concatenate([column.values for column in columns]).reshape(-1, n_rows)
    return whole if n_rows == len(rows) else whole.take(rows, axis=1)


def count_distinct(block: Floats) -> Rows:
    """In each column of a block, missing values aside."""
    ordered = np.sort(block, axis=1)
    return 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Predictors:
    """The columns that some candidate reads, lags included."""

    names: list[str]
    columns: list[Column]
    imputed: dict[str, int]
    targets: list[Side]
    used: Rows
    stream: Stream

    @cached_property
    def rows(self) -> Rows:
        """The sample. A quarter of it is kept for rare classes, which chance would miss."""
        count = min(max(CELLS // max(len(self.names), 1), FEWEST_ROWS), MOST_ROWS)
        binary = [target.values[self.used] > 0 for target in self.targets if target.is_binary]
        if len(self.used) <= count or not binary:
            return spread(self.used, count, self.stream)
        rare = [self.used[flags if 2 * flags.sum() < len(flags) else ~flags] for flags in binary]
        parts = [spread(rows, count // 4 // len(rare), self.stream.child("rare")) for rows in rare]
        return np.unique(np.concatenate([spread(self.used, count * 3 // 4, self.stream), *parts]))

    @cached_property
    def block(self) -> Floats:
        return block_of(self.columns, self.rows)

    @cached_property
    def places(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @property
    def scope(self) -> Message:
        rows = len(self.rows)
        return say("checks.rows_screened", rows=rows, sampled=rows < len(self.used))
