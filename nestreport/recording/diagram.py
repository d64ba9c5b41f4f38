"""The actual splits, reduced to what a picture of them needs."""

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Rows
from nestreport.planning.plan import Plan
from nestreport.record.descriptions import Diagram, Strip
from nestreport.splits.rows import RowSet, Split

MOST_STRIPS = 12
MOST_TICKS = 6


def _thinned(splits: list[Split]) -> list[Split]:
    first_repeat = [split for split in splits if split.repeat == 0]
    return [first_repeat[at] for at in _spread(len(first_repeat), MOST_STRIPS)]


def _spread(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()  # type: ignore[no-any-return]


def _runs(member: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.diff(member, prepend=False, append=False).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def diagram(plan: Plan) -> Diagram:
    layout, rows = plan.problem.sample.layout, plan.problem.rows
    in_time = layout.periods if plan.keeps & {"later", "gap"} else None
    by_group = layout.groups if "groups" in plan.keeps & plan.inner_keeps else None
    axis = in_time or by_group
    unit_of_row: Rows = axis.codes if axis else np.arange(layout.n_rows)
    units = np.bincount(unit_of_row[rows]).nonzero()[0]
    if in_time:
        units = np.arange(units[0], units[-1] + 1)

    def members(row_set: RowSet) -> NDArray[np.bool_]:
        reached = np.zeros(units.max() + 1, bool)
        reached[unit_of_row.take(row_set.rows())] = True
        return reached[units]

    outer = _thinned(plan.splits)
    opened = len(outer) - 1 if in_time else 0
    inner = _thinned(plan.searches[outer[opened].fold]) if plan.searches else []
    if not in_time:
        # Side by side go the units that the same folds test, so that folds read as bands.
        units = units[np.lexsort([~members(split.test) for split in reversed([*outer, *inner])])]

    def strip(split: Split) -> Strip:
        return Strip(
            label=str(split.fold),
            train=_runs(members(split.train)),
            test=_runs(members(split.test)),
        )

    return Diagram(
        unit="period" if in_time else "group" if by_group else "row",
        length=len(units),
        ticks=[(at, in_time.labels[units[at]]) for at in _spread(len(units), MOST_TICKS)]
        if in_time
        else [],
        outer=[strip(split) for split in outer],
        opened=opened,
        inner=[strip(split) for split in inner],
    )
