"""What a set of rows holds."""

import numpy as np

from nestreport.data.table import Rows
from nestreport.families.catalogue import family_of
from nestreport.metrics.outcomes import Outcomes
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import Problem
from nestreport.record.results import Extent
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Layout
from nestreport.splits.rows import Split


def extent(problem: Problem, rows: Rows, split: Split | None = None) -> Extent:
    """With a split, only the events that it knows are counted."""
    sample = problem.sample.known_in(split) if split else problem.sample
    return extent_of(problem.study, sample.layout, sample.outcomes, rows)


def extent_of(study: StudySpec, layout: Layout, outcomes: Outcomes | None, rows: Rows) -> Extent:
    events = None if outcomes is None else family_of(study).events(outcomes)
    periods = np.bincount(layout.periods.codes[rows] if layout.periods else rows[:0]).nonzero()[0]
    return Extent(
        rows=len(rows),
        events=None if events is None else round(float(events[rows].sum()), 6),
        groups=int(np.count_nonzero(np.bincount(layout.groups.codes[rows])))
        if layout.groups
        else None,
        periods=len(periods) or None,
        first=layout.periods.labels[periods[0]] if layout.periods else None,
        last=layout.periods.labels[periods[-1]] if layout.periods else None,
    )


def held_out_label(plan: Plan, split: Split) -> str | None:
    """The one group or predefined fold that a split tests, if the scheme goes by them."""
    layout = plan.problem.sample.layout
    column = layout.fold_columns.get(getattr(plan.outer, "column", "")) or (
        "groups" in plan.keeps and layout.groups
    )
    if not column:
        return None
    codes = column.codes[split.test.mask()]
    return column.labels[codes[0]] if (codes == codes[0]).all() else None
