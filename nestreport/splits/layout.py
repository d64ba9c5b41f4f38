"""What a scheme may know about the rows: their groups, periods, strata and fold labels."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.errors import StudyError


class Coded(NamedTuple):
    """A column as positions in its sorted `labels`; -1 where missing."""

    codes: Rows
    labels: list[str]

    def take(self, rows: Rows) -> "Coded":
        return Coded(self.codes[rows], self.labels)


@dataclass(frozen=True, eq=False)
class Layout:
    n_rows: int
    groups: Coded | None = None
    periods: Coded | None = None
    strata: Rows | None = None  # classes, event status, or quantile bins of the response
    has_classes: bool = False
    fold_columns: dict[str, Coded] = field(default_factory=dict)
    observed: Floats | None = None  # for the user's own splitter

    def require_groups(self) -> Coded:
        if self.groups is None:
            raise StudyError("holds groups out, so the study needs `group`, a column's name.")
        return self.groups

    def require_periods(self) -> Coded:
        if self.periods is None:
            raise StudyError("splits by period, so the study needs `time`, a column's name.")
        return self.periods

    @property
    def series(self) -> Rows:
        """Each row's group; without groups, all rows are one series."""
        return self.groups.codes if self.groups else np.zeros(self.n_rows, dtype=np.intp)

    def strata_of(self, rows: Rows) -> Rows:
        if self.strata is None:
            raise StudyError("is stratified, so it needs the response.")
        return self.strata[rows]

    def origin(self, train: Rows, test: Rows) -> int | None:
        """The last training period, if every test period comes after it."""
        if self.periods is None:
            return None
        last = int(self.periods.codes[train].max())
        return last if self.periods.codes[test].min() > last else None
