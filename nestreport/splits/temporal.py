"""Schemes that split by period."""

import math
from bisect import bisect_left
from itertools import count
from typing import Self

import numpy as np

from nestreport.data.table import Rows
from nestreport.errors import StudyError, counted
from nestreport.spec.schemes import BlockedSpec, RollingOriginSpec
from nestreport.splits.dealing import deal_groups
from nestreport.splits.layout import Layout
from nestreport.splits.rows import Partition, RowSet, Split
from nestreport.splits.scheme import Request, Scheme, Structure, refuse_too_many

BY_PERIOD = "periods"
MOST_ORIGINS = 250  # by default


def by_period(request: Request) -> RowSet:
    """The rows, in blocks that are periods. Every loop shares one such partition if it can."""
    if request.rows.partition.name == BY_PERIOD:
        return request.rows
    periods, rows = request.layout.require_periods(), request.rows.rows()
    name = BY_PERIOD if request.name == "outer" else request.name
    return Partition(name, request.layout.n_rows, rows, periods.codes[rows]).whole()


def within(rows: RowSet, start: int, stop: int) -> RowSet:
    """The periods of `rows` from `start` up to `stop`."""
    low, high = bisect_left(rows.blocks, start), bisect_left(rows.blocks, stop)
    if low < high and rows.is_span:
        return rows.partition.span(rows.blocks[low], rows.blocks[high - 1])
    return RowSet(rows.partition, rows.blocks[low:high])


def _widened(step: int, n_periods: int) -> int:
    """A multiple of `step` at which a limited number of origins covers a third of the periods."""
    least = math.ceil(n_periods / (3 * MOST_ORIGINS * step))
    # A step of 7 or 24 would test one weekday, or one hour, and no other.
    return step * next(times for times in count(least) if times < 5 or math.gcd(times, 210) == 1)


class RollingOrigin(RollingOriginSpec, Scheme):
    """Train on the past and test on the next block of periods, at each of several origins.

    Args:
        origins: How many blocks; by default, enough to cover the last third of the periods.
        horizon: The periods in a test block; by default 1.
        gap: Unused periods between training and its block; by default none.
        step: The distance between blocks. By default they lie end to end, or further apart if that
            would take over 250 of them.
        window: Train on only this many latest periods.
        group_folds: Also hold groups out, this many ways at each origin.

    Examples:
        >>> splits = nr.RollingOrigin(2, gap=1).split(range(5))
        >>> [(train.tolist(), test.tolist()) for train, test in splits]
        [([0, 1], [3]), ([0, 1, 2], [4])]
    """

    @property
    def _step(self) -> int:
        return self.step or self.horizon

    @property
    def is_random(self) -> bool:
        return bool(self.group_folds)

    def with_defaults(self, layout: Layout) -> Self:
        if self.step or self.origins:
            return self.model_copy(update={"step": self._step})
        step = _widened(self.horizon, len(layout.require_periods().labels))
        return self.model_copy(update={"step": step})

    def as_outer(self, request: Request) -> Self:
        periods = request.layout.require_periods().codes[request.rows.rows()]
        return self.model_copy(update={"origins": self._origins(int(np.ptp(periods)) + 1)})

    def default_inner(self, request: Request) -> Scheme:
        n_periods = len(request.layout.require_periods().labels)
        step = self.horizon if self.step == _widened(self.horizon, n_periods) else self._step
        step = _widened(step, min(self.window or n_periods, n_periods))
        return self.model_copy(update={"origins": None, "step": step})

    def promises(self) -> frozenset[Structure]:
        return frozenset({"later", "groups"} if self.group_folds else {"later"})

    def _origins(self, n_periods: int) -> int:
        beyond_first_block = max(math.ceil(n_periods / 3) - self.horizon, 0)
        return self.origins or 1 + math.ceil(beyond_first_block / self._step)

    def make(self, request: Request) -> list[Split]:
        rows = by_period(request)
        first, last = rows.blocks[0], rows.blocks[-1]
        origins = self._origins(last - first + 1)
        needed = 1 + self.gap + self.horizon + (origins - 1) * self._step
        if needed > last - first + 1:
            raise StudyError(
                f"needs at least {needed:,} periods for {counted(origins, 'origin')} with horizon "
                f"{self.horizon}, step {self._step} and gap {self.gap}, but has "
                f"{last - first + 1:,}. Use fewer origins, or a shorter horizon, step or gap."
            )
        refuse_too_many(origins * (self.group_folds or 1))
        sides = self._sides(request, rows)
        splits: list[Split] = []
        for start in range(last - needed + 2 + self.gap, last - self.horizon + 2, self._step):
            origin = start - 1 - self.gap
            earliest = origin + 1 - self.window if self.window else first
            for training_side, test_side in sides:
                train = within(training_side, earliest, origin + 1)
                test = within(test_side, start, start + self.horizon)
                if test.blocks:  # else every row of the block was excluded
                    splits.append(Split(train, test, origin, fold=len(splits)))
        return splits

    def _sides(self, request: Request, rows: RowSet) -> list[tuple[RowSet, RowSet]]:
        """The rows open to training and to testing, for each way of holding groups out."""
        if not self.group_folds:
            return [(rows, rows)]
        layout, positions = request.layout, rows.rows()
        groups, periods = layout.require_groups().codes[positions], layout.require_periods().codes
        folds = deal_groups(groups, self.group_folds, None, request.stream)

        def side(name: str, chosen: Rows) -> RowSet:
            partition = Partition(f"{request.name} {name}", layout.n_rows, chosen, periods[chosen])
            return partition.whole()

        return [
            (
                side(f"not {fold}", positions[folds != fold]),
                side(f"{fold}", positions[folds == fold]),
            )
            for fold in range(self.group_folds)
        ]


class Blocked(BlockedSpec, Scheme):
    """Contiguous blocks of periods held out in turn.

    Training includes later periods, so this does not estimate forecast accuracy.

    Args:
        folds: How many blocks; by default 5.
        gap: Unused periods on both sides of a block; by default none.

    Examples:
        >>> [train.tolist() for train, _ in nr.Blocked(folds=3, gap=1).split(range(6))]
        [[3, 4, 5], [0, 5], [0, 1, 2]]
    """

    def promises(self) -> frozenset[Structure]:
        return frozenset({"gap"})

    def make(self, request: Request) -> list[Split]:
        rows = by_period(request)
        if self.folds > len(rows.blocks):
            raise StudyError(
                f"has {self.folds:,} folds but only {counted(len(rows.blocks), 'period')}. "
                "Use fewer folds."
            )
        splits = []
        for fold, block in enumerate(np.array_split(rows.blocks, self.folds)):
            start, stop = int(block[0]), int(block[-1]) + 1
            before, after = within(rows, 0, start - self.gap), within(rows, stop + self.gap, 2**63)
            train = RowSet(rows.partition, before.blocks + after.blocks)
            splits.append(Split(train, within(rows, start, stop), fold=fold))
        return splits
