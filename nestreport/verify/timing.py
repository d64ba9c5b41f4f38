"""The audit's check of lags, made apart from the code that built them and planned the splits."""

import numpy as np
import pandas as pd

from nestreport.formula import Lag
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import lags_of
from nestreport.words import Message, say


def check_lags(plan: Plan) -> tuple[bool, Message | None]:
    """Whether the lags are sound, and a message on them if there are any."""
    problem = plan.problem
    lags = [lag for lag in lags_of(plan.all_models) if lag.periods]
    if not lags:
        return True, None
    for lag in lags:
        if row := _first_miscopied(plan, lag):
            return False, say(
                "audit.lag_miscopied", row=row, lag=lag.name, column=lag.column, periods=lag.periods
            )
    ahead = _furthest_ahead(plan)
    short = [lag for lag in lags if lag.periods < ahead]
    unknown = [lag.name for lag in short if lag.column in problem.response.columns]
    if unknown and not plan.study.recursive:
        return False, say("audit.lags_unknown", lags=unknown)
    of_response = any(lag.column in problem.response.columns for lag in lags)
    assumed = [lag.name for lag in short if lag.name not in unknown]
    facts = {"of_response": of_response, "assumed": assumed, "recursive": bool(unknown)}
    return True, say("audit.lags_sound", lags=len(lags), **facts)


def _first_miscopied(plan: Plan, lag: Lag) -> int | None:
    """A row's number, from 1."""
    layout, table, rows = plan.problem.sample.layout, plan.problem.sample.table, plan.problem.rows
    periods = layout.require_periods().codes
    groups = layout.groups.codes if layout.groups else np.zeros_like(periods)
    placed = (periods >= 0) & (groups >= 0)
    by_place = pd.Series(table[lag.column].values, [groups, periods])[placed]
    earlier = pd.MultiIndex.from_arrays([groups[rows], periods[rows] - lag.periods])
    wanted = by_place.reindex(earlier).to_numpy()
    wrong = ~np.isclose(table[lag.name].values[rows], wanted, rtol=0, atol=0, equal_nan=True)
    return int(rows[wrong][0]) + 1 if wrong.any() else None


def _furthest_ahead(plan: Plan) -> float:
    """The most periods between what is known and what is predicted, over both loops."""
    if plan.study.lead:
        return plan.study.lead
    periods = plan.problem.sample.layout.require_periods().codes
    steps = [
        periods[split.test.mask()].max() - split.origin if split.origin is not None else np.inf
        for split in [*plan.splits, *plan.inner_splits]
    ]
    return float(max(steps))
