"""A single split."""

from typing import Self

import numpy as np

from nestreport.errors import StudyError, counted
from nestreport.spec.schemes import HoldoutSpec
from nestreport.splits.dealing import renumbered, shuffled_by_stratum
from nestreport.splits.layout import Layout
from nestreport.splits.rows import RowSet, Split
from nestreport.splits.scheme import Request, Scheme, Structure
from nestreport.splits.temporal import by_period, within


class Holdout(HoldoutSpec, Scheme):
    """One split, holding out rows, groups or the last periods.

    Args:
        fraction: The share held out; by default a quarter.
        by: By default "periods" in a study with `time`, else "groups" with `group`, else "rows".
        stratify: Whether to balance the response; by default, only classes.

    Examples:
        >>> [test.tolist() for _, test in nr.Holdout(0.25, by="periods").split(range(8))]
        [[6, 7]]
    """

    @property
    def is_random(self) -> bool:
        return self.by != "periods"

    def with_defaults(self, layout: Layout) -> Self:
        by = self.by or ("periods" if layout.periods else "groups" if layout.groups else "rows")
        if self.stratify and by == "periods":
            raise StudyError("holds out the last periods, so it cannot also `stratify`.")
        stratify = (
            layout.has_classes and by != "periods" if self.stratify is None else self.stratify
        )
        return self.model_copy(update={"by": by, "stratify": stratify})

    def promises(self) -> frozenset[Structure] | None:
        if self.by in (None, "rows"):
            return None
        return frozenset({"later" if self.by == "periods" else "groups"})

    def _held(self, count: int) -> int:
        held = max(int(self.fraction * count + 0.5), 1)
        if held >= count:
            raise StudyError(
                f"would hold out all of its {counted(count, str(self.by)[:-1])}. "
                "Use a smaller `fraction`."
            )
        return held

    def make(self, request: Request) -> list[Split]:
        if self.by == "periods":
            periods = by_period(request)
            first, stop = periods.blocks[0], periods.blocks[-1] + 1
            start = stop - self._held(stop - first)
            return [Split(within(periods, first, start), within(periods, start, stop), start - 1)]

        layout, rows = request.layout, request.rows.rows()
        units = renumbered(layout.require_groups().codes[rows] if self.by == "groups" else rows)
        count = int(units.max()) + 1
        strata = None
        if self.stratify:
            mean_stratum = np.bincount(units, layout.strata_of(rows)) / np.bincount(units)
            strata = np.unique(mean_stratum, return_inverse=True)[1]
        # Even steps along the sorted strata take the same fraction of each.
        held = self._held(count)
        steps = (2 * np.arange(held) + 1) * count // (2 * held)
        is_held = np.zeros(count, dtype=np.intp)
        is_held[shuffled_by_stratum(count, strata, request.stream)[steps]] = 1
        partition = request.partition(rows, is_held[units])
        return [Split(RowSet(partition, (0,)), RowSet(partition, (1,)))]
