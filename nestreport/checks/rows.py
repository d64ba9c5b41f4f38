"""Rows that the study could not use."""

import numpy as np

from nestreport.checks.codes import FEWEST_IN_GROUP
from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, passed, warn_if
from nestreport.data.table import Mask
from nestreport.words import say

MOST_LOST, MOST_LOST_IN_GROUP = 0.05, 0.2


def _run_in(found: Evidence) -> Mask:
    """The first rows of each series, which no lag could reach back from."""
    layout, models = found.data.sample.layout, found.fitting.models
    lags = [lag.periods for model in models for terms in model.terms for lag in terms.lags]
    if not lags or not layout.periods:
        return np.zeros(layout.n_rows, dtype=bool)
    periods = np.where(layout.periods.codes < 0, np.inf, layout.periods.codes)
    series = layout.groups.codes + 1 if layout.groups else np.zeros(layout.n_rows, dtype=np.intp)
    first = np.full(series.max() + 1, np.inf)
    np.minimum.at(first, series, periods)
    return periods < first[series] + max(lags)


@check
def rows_lost(found: Evidence) -> Finding:
    data, read = found.data, len(found.data.used)
    if not data.excluded:
        return passed(read=read, lost=0)
    due = data.used | ~_run_in(found)
    lost = due & ~data.used
    n_lost, n_due = int(lost.sum()), int(due.sum())
    worst_group = None
    if n_lost and (groups := data.sample.layout.groups):
        sizes, losses = (np.bincount(groups.codes + 1, flags)[1:] for flags in (due, lost))
        shares = np.where(losses >= FEWEST_IN_GROUP, losses / sizes, 0)
        if shares[worst := shares.argmax()] > MOST_LOST_IN_GROUP:
            worst_group = say(
                "checks.group_lost",
                group=found.study.group,
                label=groups.labels[worst],
                lost=int(losses[worst]),
                rows=int(sizes[worst]),
            )
    return warn_if(
        n_lost > MOST_LOST * n_due or worst_group,
        read=read,
        lost=read - len(data.rows),
        reasons=data.excluded,
        run_in=read - n_due,
        share_after_run_in=n_lost / n_due,
        worst_group=worst_group,
    )
