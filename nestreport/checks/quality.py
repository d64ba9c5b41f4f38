"""Data, or a formula, that may not mean what the author takes them to."""

from collections.abc import Iterator

import numpy as np

from nestreport.checks.columns import CONTINUOUS, block_of, count_distinct
from nestreport.checks.evidence import Data, Evidence, Mask
from nestreport.checks.rule import Finding, check, not_applicable, passed, percent, warn_if, warning
from nestreport.data.table import Column, Floats
from nestreport.errors import counted, listing

MOST_LOST, MOST_LOST_IN_GROUP = 0.05, 0.2
FEWEST_IN_GROUP = 10  # fewer rows than this say nothing about a group
CODES = np.array(
    [-9, *(sign * (10**digits - 1) for digits in range(2, 10) for sign in (1, -1)), 888, 998, 9998],
    dtype=np.float64,
)
MOST_SUSPECTS = 20
EVEN = 1.15  # the longest step over the shortest; allows for rounding and daylight saving
MOST_HOLIDAYS = 0.06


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


def _codes_in(name: str, column: Column, data: Data) -> Iterator[str]:
    """Codes that recur, and stand well apart from the column's other values."""
    values = column.values[data.rows]
    is_code = np.isin(values, CODES)
    rest = values[~is_code & ~np.isnan(values)]
    if column.kind != "number" or not len(rest) or (low := rest.min()) == (high := rest.max()):
        return
    margin = (high - low) / 2
    for code, count in zip(*np.unique(values[is_code], return_counts=True), strict=True):
        if count > 1 and (code < 0 <= low or not low - margin <= code <= high + margin):
            spelled = column.text(code).replace("-", "−")
            yield f"`{name}` is {spelled} in {count:,} rows, well apart from its other values"


def _reach_a_code(block: Floats) -> list[int]:
    ends = np.array([np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)])
    whole = ((ends == np.floor(ends)) & (np.abs(ends) >= 9)).any(axis=0).nonzero()[0]
    return whole[(ends[:, whole, None] == CODES).any(axis=(0, 2))][:MOST_SUSPECTS].tolist()  # type: ignore[no-any-return]


def _stuck_in_a_group(data: Data, group: str) -> Iterator[str]:
    """Screen on four sampled rows a group, then confirm on all of the group's rows."""
    predictors, groups = data.predictors, data.sample.layout.groups
    assert groups
    codes = groups.codes[predictors.rows]
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    seen = (sizes >= 4).nonzero()[0]
    if len(seen) < 3:
        return
    starts = (sizes.cumsum() - sizes)[seen]
    first, *others = (predictors.block[:, order[starts + sizes[seen] * k // 4]] for k in range(4))
    stuck = np.logical_and.reduce([first == other for other in others])
    counts = stuck.sum(axis=1)
    for at in ((counts > 0) & (counts <= max(len(seen) // 10, 1))).nonzero()[0][:MOST_SUSPECTS]:
        column, sampled = predictors.columns[at], predictors.block[at]
        if column.kind != "number" or count_distinct(sampled[None]) <= CONTINUOUS:
            continue
        for code, value in zip(seen[stuck[at]], first[at, stuck[at]], strict=True):
            if np.mean(sampled[codes != code] == value) > 0.1:
                continue
            own = column.values[data.used & (groups.codes == code)]
            if len(own := own[~np.isnan(own)]) >= FEWEST_IN_GROUP and (own == value).all():
                yield (
                    f"`{predictors.names[at]}` has one value in all {len(own):,} rows of `{group}`"
                    f" {groups.labels[code]} but varies in other groups"
                )
                break


@check(
    "Missing values recorded as numbers",
    "If these mean missing, declare them in `read.missing` or blank them in the data.",
)
def disguised_missing(found: Evidence) -> Finding:
    data, predictors = found.data, found.data.predictors
    responses = [(name, data.read[name]) for name in data.response.columns]
    sampled = block_of([column for _, column in responses], predictors.rows)
    suspects = [responses[at] for at in _reach_a_code(sampled)]
    suspects += [
        (predictors.names[at], predictors.columns[at]) for at in _reach_a_code(predictors.block)
    ]
    faults = [fault for name, column in suspects for fault in _codes_in(name, column, data)]
    if group := found.study.group:
        faults += _stuck_in_a_group(data, group)
    if faults:
        return warning(f"{listing(faults, 4)}.")
    return passed(
        f"In {predictors.scope}, none of"
        f" {counted(len(predictors.names) + len(responses), 'column')} has an outlying code such as"
        f" −99 or 999{', or is stuck in one group' * bool(group)}."
    )


def _calendar_step(times: Floats, is_date: bool) -> str | None:
    """The step, if it is even on the calendar though not as a number."""
    whole = np.floor(times).astype(np.int64)
    if is_date:
        days = whole.astype("datetime64[D]")
        months = days.astype("datetime64[M]").astype(np.int64)
        if np.is_busday(days).all():
            steps = np.busday_count(days[:-1], days[1:])
            if steps.min() == 1 and steps.max() <= 4 and np.mean(steps > 1) <= MOST_HOLIDAYS:
                return "1 business day"
    elif ((whole == times) & (abs(whole - 200_000) < 20_000) & ((whole - 1) % 100 < 12)).all():
        months = whole // 100 * 12 + whole % 100  # such as 202403
    else:
        return None
    steps, lengths = np.diff(months), np.diff(times)
    is_even = steps.min() == steps.max() > 0 and (not is_date or np.ptp(lengths) <= 7)
    return counted(int(steps[0]), "month") if is_even else None


@check(
    "Unevenly spaced periods",
    "A lag, gap or horizon counts periods, not time. Add rows for absent periods, or report"
    " them so.",
)
def irregular_time(found: Evidence) -> Finding:
    name, periods = found.study.time, found.data.sample.layout.periods
    lagged = any(terms.lags for model in found.fitting.models for terms in model.terms)
    if not (name and periods and len(periods.labels) > 1 and (found.splits.in_time or lagged)):
        return not_applicable("No split or lag counts periods.")
    column, subject = found.data.read[name], f"The {len(periods.labels):,} periods of `{name}`"
    if column.kind == "label":
        order = listing(periods.labels, 5)
        return not_applicable(f"{subject} are labels, of unknown spacing, in the order {order}.")
    times = np.empty(len(periods.labels) + 1)  # the last serves missing ones
    times[periods.codes] = column.values
    steps, is_date = np.diff(times[:-1]), column.kind == "date"
    if step := _calendar_step(times[:-1], is_date):
        return passed(f"{subject} are {step} apart.")
    shortest, longest, at = steps.min(), steps.max(), steps.argmax()
    span = " to ".join(dict.fromkeys([f"{shortest:.4g}", f"{longest:.4g}"]))
    text = f"{subject} are {span}{(' day' if span == '1' else ' days') * is_date} apart"
    if longest <= EVEN * shortest:
        return passed(f"{text}.")
    return warning(f"{text}; the longest step is {periods.labels[at]} to {periods.labels[at + 1]}.")


@check("A formula that may not mean what it seems to", "Rewrite the term as suggested.")
def formula(found: Evidence) -> Finding:
    models = [*found.fitting.models, *found.fitting.benchmarks]
    every = [terms for model in models for terms in model.terms]
    left = found.data.response.warnings(found.data.sample.table, found.study.functions)
    right = [doubt for terms in every for doubt in terms.warnings]
    if doubts := list(dict.fromkeys(left + right)):
        return warning(" ".join(doubts[:4]))
    return passed(f"Of {counted(len(every), 'formula')}, none has a term such as a bare `x^2`.")
