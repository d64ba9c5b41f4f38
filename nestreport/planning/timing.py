"""What `time` means in a study: its periods, and the defaults that follow from its series."""

import numpy as np

from nestreport.data.table import Table
from nestreport.metrics.forecast import Past
from nestreport.planning.sample import coded, panel_of
from nestreport.spec.study import StudySpec
from nestreport.splits.calendar import calendar_of
from nestreport.splits.layout import Coded, Layout

FORECASTERS = ("arima", "ets", "last_value")


def periods_of(study: StudySpec, table: Table) -> Coded | None:
    if study.time and study.periods != "observed" and (calendar := calendar_of(table[study.time])):
        return calendar.periods(table[study.time])
    return coded(table, study.time)


def past_of(study: StudySpec, layout: Layout) -> Past | None:
    """None unless a measure needs it."""
    if not layout.periods or "mase" not in [study.loss, *(study.metrics or [])]:
        return None
    return Past(panel_of(layout, "`mase`").earlier(1), layout.series)


def with_series_defaults(study: StudySpec, layout: Layout) -> StudySpec:
    """Each key is resolved only where it can change a number, and so a run's id."""
    if not layout.periods:
        return study
    periods, defaults = layout.periods.codes, dict[str, object]()
    if not np.bincount(periods[periods >= 0]).all():
        defaults["periods"] = "calendar"
    if layout.groups and "mase" in [study.loss, *(study.metrics or [])]:
        # A series that is held out whole has no training rows to scale it.
        are_new = study.outer and (
            "group" in study.outer.scheme
            or getattr(study.outer, "group_folds", None)
            or getattr(study.outer, "by", None) == "groups"
        )
        defaults["mase_scale"] = "pooled" if are_new else "series"
    if layout.groups:
        specs = [*study.models.values(), *study.benchmarks.values()]
        at_first = periods == 0
        has_late = len(np.unique(layout.series[at_first])) < len(layout.groups.labels)
        if has_late or any(spec.type in FORECASTERS for spec in specs):
            defaults["fallback"] = True
    unset = {key: value for key, value in defaults.items() if getattr(study, key) is None}
    return study.model_copy(update=unset)
