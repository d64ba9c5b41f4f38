"""The final model's forecast of the largest series, with its limits, for a fan chart."""

from dataclasses import replace

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.errors import DataError, FitError
from nestreport.evaluation.results import Evaluation
from nestreport.formula import Designer
from nestreport.inference.limits import scales_of, transformed_back, with_limits
from nestreport.metrics.outputs import MEAN, stacked
from nestreport.models.base import Features, Sample
from nestreport.models.fitted import rows_of
from nestreport.models.recursion import recursive
from nestreport.models.reduction import restore_encoding
from nestreport.planning.plan import Plan
from nestreport.planning.sample import log_exposure, with_lags
from nestreport.record.base import PROCEDURE
from nestreport.record.forecasts import Fan
from nestreport.splits.calendar import following
from nestreport.splits.layout import Coded
from nestreport.splits.panel import Panel

MOST_SERIES = 4
HORIZONS_SHOWN, FEWEST_SHOWN = 3, 24  # of the periods before the origin


def fans(evaluation: Evaluation) -> tuple[list[Fan], bool]:
    """And whether they are the final model's. One that needs inputs yet to come makes none."""
    plan, outer, sample = evaluation.plan, evaluation.outer, evaluation.plan.problem.sample
    if not plan.has_steps or Panel(sample.layout).repeated():
        return [], True
    series, shown = sample.layout.series, _largest(sample, plan.final_rows.rows())
    if final := _final_forecast(evaluation, shown):
        sample, rows, predicted = final
    else:
        last = outer.folds[-1].entries
        rows, predicted = outer.rows[last], outer.predicted[PROCEDURE][last]
        shown = _largest(sample, rows)
    own = (sample.layout.series[rows] == one for one in series[shown])
    return [_fan(plan, sample, rows[mask], predicted[mask]) for mask in own], bool(final)


def _largest(sample: Sample, rows: Rows) -> Rows:
    """Of those rows in the last of their periods, the ones with the largest responses."""
    periods = sample.layout.require_periods().codes[rows]
    latest = rows[periods == periods.max()]
    by_size: Rows = latest[np.argsort(-np.abs(sample.outcomes.observed[latest]), kind="stable")]
    return by_size[:MOST_SERIES]


def _extended(plan: Plan, latest: Rows, origin: int, reach: int) -> tuple[Sample, Rows]:
    """The series of these rows, with a row for each of the next periods; and those rows."""
    study, whole = plan.study, plan.problem.sample
    periods, series = whole.layout.require_periods(), whole.layout.series
    donors = np.repeat(latest, reach)
    wanted = np.tile(origin + 1 + np.arange(reach), len(latest))
    found = Panel(whole.layout).latest(donors, wanted)
    is_given = periods.codes[found] == wanted  # as a row without a response can be
    past = np.isin(series, series[latest]) & (periods.codes >= 0) & (periods.codes <= origin)
    sample = rows_of(whole, np.append(past.nonzero()[0], np.where(is_given, found, donors)))
    rows = past.sum() + np.arange(len(wanted))

    for name in sample.table.keys() - {study.group}:
        sample.table[name].values[rows[~is_given]] = np.nan
    sample.outcomes.observed[rows] = np.nan
    time, count = whole.table[str(study.time)], len(periods.labels)
    times = following(time, max(origin + 1 + reach - count, 0))
    is_new = wanted >= count
    sample.table[str(study.time)].values[rows[is_new]] = times[wanted[is_new] - count]
    labels = [f"+{k}" if np.isnan(one) else time.text(one) for k, one in enumerate(times, 1)]
    codes = np.append(periods.codes[past], wanted)
    layout = replace(sample.layout, periods=Coded(codes, [*periods.labels, *labels]))
    return replace(sample, layout=layout), rows


def _final_forecast(evaluation: Evaluation, latest: Rows) -> tuple[Sample, Rows, Floats] | None:
    plan, study, final = evaluation.plan, evaluation.study, evaluation.final
    terms, gap, horizon = (
        final.candidate.terms,
        vars(plan.outer)["gap"],
        vars(plan.outer)["horizon"],
    )
    origin = plan.final_rows.blocks[-1]
    sample, rows = _extended(plan, latest, origin, gap + horizon)
    table = with_lags(sample.table, sample.layout, list(terms.lags))
    steps = sample.layout.require_periods().codes[rows] - origin
    feedback = plan.problem.inverse if study.recursive else None
    needed = {name: rows for name in [*terms.columns, study.exposure] if name}
    for lag in terms.lags:
        is_fed = feedback and lag.column == feedback.column
        needed[lag.name] = rows[steps <= lag.periods] if is_fed else rows
    if any(np.isnan(table[name].values[some]).any() for name, some in needed.items()):
        return None
    is_future = np.isin(np.arange(table.n_rows), rows)
    sample = replace(sample, table=table, log_exposure=log_exposure(study, table, is_future))
    rows, steps = rows[steps > gap], steps[steps > gap]
    designer = Designer(table, impute=False, functions=study.functions)
    features = Features(sample, restore_encoding(designer, final.encoding.state()), rows, origin)
    fit = recursive(final.fit, final.model, [final.candidate], feedback, features)
    try:
        predicted = stacked((MEAN,), fit.predict(features))[0]
    except (DataError, FitError):
        return None
    if not final.limits or not np.isfinite(predicted).all():
        return None
    scales = scales_of(final.limits, sample.layout.groups, rows)
    return sample, rows, with_limits(predicted, final.limits, study, steps, scales)


def _fan(plan: Plan, sample: Sample, rows: Rows, predicted: Floats) -> Fan:
    layout, back = sample.layout, plan.problem.transformation
    periods, series = layout.require_periods(), layout.series
    observed = sample.table[back.column].values if back else sample.outcomes.observed
    first, last = periods.codes[rows].min(), periods.codes[rows].max()
    start = max(first - max(HORIZONS_SHOWN * (last + 1 - first), FEWEST_SHOWN), 0)
    own = (series == series[rows[0]]) & (periods.codes >= start) & (periods.codes <= last)
    history = np.full(last + 1 - start, np.nan)
    forecast = np.full((last + 1 - first, predicted.shape[1]), np.nan)
    history[periods.codes[own] - start] = observed[own]
    forecast[periods.codes[rows] - first] = transformed_back(predicted, back) if back else predicted
    return Fan(
        series=layout.groups.labels[series[rows[0]]] if layout.groups else None,
        periods=periods.labels[start : last + 1],
        observed=history.tolist(),
        predicted=forecast[:, 0].tolist(),
        lower=forecast[:, 1::2].T.tolist(),
        upper=forecast[:, 2::2].T.tolist(),
    )
