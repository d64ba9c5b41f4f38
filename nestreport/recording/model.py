"""The final model, as plain data."""

from math import inf

import numpy as np

from nestreport.data.table import Rows, Table
from nestreport.models.fitted import Fitted
from nestreport.planning.plan import Plan
from nestreport.record.model import StoredModel


def _ranges(
    table: Table, names: list[str], rows: Rows | None = None
) -> dict[str, tuple[float, float]]:
    ends: list[tuple[str, float, float]] = []
    for run, values in table.stacked(
        [k for k in names if table[k].kind in ("number", "date")], rows
    ):
        lows, highs = (end.reduce(values, axis=1).tolist() for end in (np.fmin, np.fmax))
        ends += zip(run, lows, highs, strict=True)
    return {name: (low, high) for name, low, high in ends if -inf < low <= high < inf}


def stored_model(plan: Plan, final: Fitted) -> StoredModel:
    study, problem = plan.study, plan.problem
    table, terms = problem.sample.table, final.candidate.terms
    learner, limits = final.model.learner, final.limits
    looks_back = terms.lags or learner.uses_history or learner.needs_origin
    has_periods = looks_back or (limits and (limits.by_step or limits.scales))
    time = table[study.time] if study.time and has_periods else None
    names = [*terms.columns, *(lag.column for lag in terms.lags), study.exposure]
    names += [study.time, study.group] if time else []
    names += problem.response.columns if learner.uses_history else []
    imputed = list(scope.imputed) if (scope := final.model.scope) else None
    names += imputed or []
    groups = {name for one in terms.random_effects for name in one.columns} - {*terms.fixed_columns}
    unmeasured = {*terms.only_dated, *groups}
    measured = [name for name in terms.columns if name not in unmeasured]
    earlier = [*(lag.column for lag in terms.lags if lag.periods), *problem.response.columns]
    return StoredModel(
        model=final.model.name,
        kinds={name: table[name].kind for name in names if name},
        predictors=list(terms.columns),
        may_be_missing=sorted(terms.may_be_missing),
        imputed=imputed,
        lags=[(lag.column, lag.periods) for lag in terms.lags],
        periods=np.unique(time.values[~np.isnan(time.values)]).tolist() if time else [],
        period_levels=list(time.levels) if time else [],
        period_zone=time.zone if time else "",
        period_offsets=list(time.offsets) if time else [],
        zones={name: table[name].zone for name in names if name and table[name].zone},
        ranges=_ranges(table, measured, plan.final_rows.rows()) | _ranges(table, earlier),
        design=final.encoding.state(),
        fit=final.fit.state(),
        limits=limits,
    )
