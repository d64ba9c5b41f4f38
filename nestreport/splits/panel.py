"""Finding a row's past within its own group."""

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Rows
from nestreport.splits.layout import Layout


class Panel:
    """An index of rows by group and period. With a `season`, each season is a series apart."""

    def __init__(
        self, layout: Layout, sources: NDArray[np.bool_] | None = None, season: int = 1
    ) -> None:
        """Only rows among `sources` are ever found."""
        periods = layout.require_periods()
        groups = layout.series
        self._periods, self._span = periods.codes, len(periods.labels)
        season = min(season, self._span)
        series = groups if season == 1 else groups * season + periods.codes % season
        self._placed = (groups >= 0) & (periods.codes >= 0)
        self._starts = series * self._span
        rows = (self._placed if sources is None else self._placed & sources).nonzero()[0]
        keys = (self._starts + self._periods)[rows]
        order = np.argsort(keys, kind="stable")
        # A leading key below every other answers "none".
        self._keys = np.concatenate([[np.iinfo(np.intp).min], keys[order]])
        self._rows = np.concatenate([[-1], rows[order]])

    def repeated(self) -> tuple[int, int] | None:
        """Two rows with the same group and period, if there are any."""
        same = (self._keys[1:] == self._keys[:-1]).nonzero()[0]
        return (int(self._rows[same[0]]), int(self._rows[same[0] + 1])) if len(same) else None

    def latest(self, rows: Rows, through: Rows | int) -> Rows:
        """For each row, its series' last row in a period up to `through`; else -1."""
        starts = self._starts[rows]
        found = (
            np.searchsorted(self._keys, starts + np.minimum(through, self._span - 1), "right") - 1
        )
        return np.where(self._placed[rows] & (self._keys[found] >= starts), self._rows[found], -1)

    def earlier(self, periods: int) -> Rows:
        """For every row, its series' row exactly so many periods earlier; else -1."""
        wanted = self._periods - min(periods, self._span)
        found = self.latest(np.arange(len(wanted)), wanted)
        return np.where(self._periods[found] == wanted, found, -1)
