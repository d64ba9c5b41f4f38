"""Columns in sorted order, from which every summary of a distribution is read."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows, Table


class SortedColumns:
    """Sorting is most of a summary's cost, so a column is sorted once over the `usual` rows.

    Missing values come last.
    """

    def __init__(self, table: Table, usual: Rows) -> None:
        self.table, self._usual = table, usual
        self._held: dict[str, Floats] = {}

    def of(self, name: str, rows: Rows) -> Floats:
        if rows is not self._usual and not np.array_equal(rows, self._usual):
            return self._sort(name, rows)
        if name not in self._held:
            self._held[name] = self._sort(name, rows)
        return self._held[name]

    def in_two(
        self, names: Iterable[str], first: Rows, second: Rows
    ) -> Iterator[tuple[str, Floats, Floats]]:
        """Each column, in each of two sets of rows."""
        make_usual = np.array_equal(np.sort(np.concatenate([first, second])), self._usual)
        for name in names:
            both = self._sort(name, first), self._sort(name, second)
            if make_usual:
                self._held[name] = merged = np.concatenate(both)
                merged.sort(kind="stable")  # which finds the two runs, and only merges them
            yield name, *both

    def _sort(self, name: str, rows: Rows) -> Floats:
        values = self.table[name].values.take(rows)
        values.sort()
        return values


def known(ordered: Floats) -> Floats:
    return ordered[: ordered.searchsorted(np.nan)]


def firsts(ordered: Floats) -> NDArray[np.bool_]:
    """Flags the first of each run of equal values."""
    flags = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=flags[1:])
    return flags


def commonest(ordered: Floats, most: int) -> tuple[Floats, Rows]:
    """So many distinct values, in their order, and how often each occurs."""
    starts = firsts(ordered).nonzero()[0]
    counts = np.diff(starts, append=len(ordered))
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    return ordered[starts[kept]], counts[kept]


def quartiles(ordered: Floats) -> list[float]:
    """As R's `quantile` interpolates them."""
    found = []
    for quarter in 1, 2, 3:
        at, rest = divmod(quarter * (len(ordered) - 1), 4)
        low, high = ordered[at : at + 2].tolist()
        found.append(low + (high - low) * rest / 4)
    return found
