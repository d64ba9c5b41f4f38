"""Rows that the study could not use."""

import numpy as np

from nestreport.checks.codes import FEWEST_IN_GROUP
from nestreport.checks.evidence import Evidence, Mask
from nestreport.checks.rule import Finding, check, passed, percent, warn_if
from nestreport.errors import counted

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


@check(
    "Rows left out",
    "The estimate speaks only for rows like those kept. Recover the values or, for missing"
    ' predictors, try missing = "impute".',
)
def rows_lost(found: Evidence) -> Finding:
    data, read = found.data, len(found.data.used)
    if not data.excluded:
        return passed(f"Of {counted(read, 'row')}, none was left out.")
    due = data.used | ~_run_in(found)
    lost = due & ~data.used
    n_lost, n_due = int(lost.sum()), int(due.sum())
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in data.excluded.items())
    gone = read - len(data.rows)
    text = f"{gone:,} of {read:,} rows ({percent(gone / read)}) were left out ({reasons})."
    if n_due < read:
        text += f" Without the {read - n_due:,} that only start a series' lags, that is"
        text += f" {percent(n_lost / n_due)}."
    fault = n_lost > MOST_LOST * n_due
    if n_lost and (groups := data.sample.layout.groups):
        sizes, losses = (np.bincount(groups.codes + 1, flags)[1:] for flags in (due, lost))
        shares = np.where(losses >= FEWEST_IN_GROUP, losses / sizes, 0)
        if shares[worst := shares.argmax()] > MOST_LOST_IN_GROUP:
            fault = True
            text += f" `{found.study.group}` {groups.labels[worst]} lost {losses[worst]:,.0f} of"
            text += f" its {sizes[worst]:,.0f} rows."
    return warn_if(fault, text)
