"""Reasons to doubt the estimate, its interval, or the model's use."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, figure, not_applicable, percent, warn_if
from nestreport.checks.size import scarce_events
from nestreport.data.table import Floats, Rows
from nestreport.errors import counted
from nestreport.metrics.measure import Ranking
from nestreport.record.base import PROCEDURE, Interval

POOLING_GAP = 0.02
SLOPE_MARGIN, RATIO_MARGIN = 0.2, 0.1
COUNTS = ("poisson", "negative_binomial", "tweedie", "gamma")
FEW_ROWS, ROWS_AN_EVENT = 5, 4
TIMES_NORMAL, SMALLEST_SHARE = 1.35, 0.1  # how much of the loss a few units may hold
FEWEST_PERIODS = 8
LOSS_AUTOCORRELATION, ERROR_AUTOCORRELATION = 0.55, 0.65
BEYOND_CHANCE = 3.0  # standard errors
MOST_NOISE = 0.4  # correcting for more would magnify chance


@check(
    "Pooled and fold-mean rankings that disagree",
    "Pooling compares predictions from different fits. Quote the fold mean, over folds of some"
    " size.",
)
def pooling(found: Evidence) -> Finding:
    splits, findings = found.splits.outer, []
    for measure, estimate in found.performance.metrics.values():
        pooled, by_fold = estimate.pooled, estimate.fold_mean
        if not isinstance(measure, Ranking) or pooled is None:
            continue
        text = f"The {measure.label} is {pooled:.3f} pooled"
        if by_fold is None:
            text += f" over {counted(len(splits), 'fold')}, each too small to have its own."
        else:
            text += f" and {by_fold:.3f} as a mean of folds."
        findings.append((by_fold is None or abs(pooled - by_fold) > POOLING_GAP, text))
    if not findings:
        return not_applicable("No AUC or concordance was measured.")
    return warn_if(*max(findings))


class Departure(NamedTuple):
    is_fault: bool
    size: float
    text: str


def _departure(name: str, found: Interval | None, margin: float, level: float) -> Departure | None:
    if not found or found.value is None:
        return None
    size, text = abs(found.value - 1) / margin, f"{name} is {figure(found.value)}"
    if found.lower is None or found.upper is None:
        return Departure(False, size, f"{text}, without an interval.")
    text += f" ({100 * level:g}% CI {figure(found.lower)} to {figure(found.upper)})."
    return Departure(size > 1 and not found.lower <= 1 <= found.upper, size, text)


@check(
    "Miscalibration",
    "A slope under 1 calls for more shrinkage, and one over 1 for less. A ratio off 1 suggests"
    " drift.",
)
def calibration(found: Evidence) -> Finding:
    study, every = found.study, found.performance.calibration
    slopes = [
        _departure(
            "The calibration slope" + f" for {one.outcome}" * bool(one.outcome),
            one.slope,
            SLOPE_MARGIN,
            study.confidence,
        )
        for one in every
    ]
    shown = sorted(filter(None, slopes))[-1:]
    if study.family in COUNTS:
        ratio = every[0].actual_to_expected
        shown += filter(
            None, [_departure("Actual/expected", ratio, RATIO_MARGIN, study.confidence)]
        )
    if not shown:
        return not_applicable("The calibration slope is undefined for these predictions.")
    return warn_if(any(one.is_fault for one in shown), " ".join(one.text for one in shown))


@check(
    "No gain shown over the best benchmark",
    "Report that the procedure was not shown to beat it. Prefer the benchmark, or get more data.",
)
def no_skill(found: Evidence) -> Finding:
    performance = found.performance
    sign = -1 if performance.loss.higher_is_better else 1
    rivals = [
        (sign * value, one)
        for one in performance.comparisons
        if one.first == PROCEDURE
        and (value := performance.benchmarks[one.second].value) is not None
    ]
    if not rivals:
        return not_applicable("No benchmark could be scored.")
    _, best = min(rivals, key=lambda rival: rival[0])
    if best.verdict == "not tested":
        return not_applicable(best.sentence)
    return warn_if(best.verdict != "better", best.sentence)


def _allowed_share(few: int, units: int) -> float:
    """Some multiple of what the largest `few` would hold if losses were squared normal errors."""
    expected = np.square(ndtri((np.arange(few) + 0.5) / (2 * units))).sum() / units
    return max(TIMES_NORMAL * float(expected), SMALLEST_SHARE)


@check(
    "A few rows, a group or a period holding much of the loss",
    "The interval may be too narrow. Look at those rows, and consider a loss that is less "
    "sensitive to them, such as `mae` or `brier`, or transforming a numeric response.",
)
def dominated(found: Evidence) -> Finding:
    performance, layout = found.performance, found.data.sample.layout
    rows, losses = performance.rows, performance.losses
    if losses is None:
        return not_applicable(f"The {performance.loss.label} is not a sum of the rows' losses.")
    if not (total := losses.sum()) > 0:
        return not_applicable("The loss is zero.")
    by_row = np.bincount(rows, losses)[np.bincount(rows) > 0]
    few = min(FEW_ROWS, len(by_row) // 20 or 1)
    share = np.partition(by_row, -few)[-few:].sum() / total
    fault = share > _allowed_share(few, len(by_row))
    if fault and (scarce := scarce_events(found)):  # rare events rightly bear most of the loss
        bearers = ROWS_AN_EVENT * scarce[1][np.unique(rows)].sum()
        fault = share > _allowed_share(few, max(int(bearers), few))
    worst = f"{few} of {len(by_row):,} rows hold" if few > 1 else f"of {len(by_row):,} rows holds"
    text = f"The worst {worst} {percent(share)} of the loss"
    for name, coded in (found.study.group, layout.groups), (found.study.time, layout.periods):
        if not coded:
            continue
        codes = coded.codes[rows]
        shares, sizes = np.bincount(codes, losses) / total, np.bincount(codes) / len(rows)
        at, units = shares.argmax(), int(np.count_nonzero(sizes))
        dominates = shares[at] > max(_allowed_share(1, units), 2 * sizes[at])
        fault |= dominates
        which = f"`{name}` {coded.labels[at]}" if dominates else f"the worst `{name}`"
        text += f"; {which} holds {percent(shares[at])}, with"
        text += f" {percent(sizes[at])} of the rows"
    return warn_if(fault, f"{text}.")


def _autocorrelation(codes: Rows, values: Floats) -> float:
    """Of the periods' totals, at lag one and about zero."""
    totals = np.bincount(codes, values)[np.bincount(codes) > 0]
    return float(totals[1:] @ totals[:-1] / (totals @ totals or np.inf))


def _persistence(codes: Rows, errors: Floats) -> float:
    """The autocorrelation about zero of what a period's errors share, less its rows' own noise."""
    tested = (sizes := np.bincount(codes)) > 0
    sizes, totals = sizes[tested], np.bincount(codes, errors)[tested]
    within = np.bincount(codes, errors**2)[tested] * sizes - totals**2
    noise, squares = (within / np.maximum(sizes - 1, 1)).sum(), totals @ totals
    lasting = squares - np.mean(np.diff(totals) ** 2) * len(totals) / 2
    shared = max(squares - noise, (1 - MOST_NOISE) * squares)
    return float(np.clip(lasting / (shared or np.inf), -1, 1))


@check(
    "Losses that persist from period to period",
    "The interval may be too narrow. Add a lag of the response or a trend, or test on more"
    " periods.",
)
def serial_losses(found: Evidence) -> Finding:
    performance, periods = found.performance, found.data.sample.layout.periods
    if not periods or performance.influence is None:
        return not_applicable("The interval does not rest on a series of periods' losses.")
    codes = periods.codes[performance.rows]
    if (count := int(np.count_nonzero(np.bincount(codes)))) < FEWEST_PERIODS:
        return not_applicable(
            f"With {counted(count, 'test period')}, autocorrelation cannot be judged."
        )
    of_losses = _autocorrelation(codes, performance.influence)
    text = (
        f"Over {count:,} test periods, the lag-one autocorrelation of the loss is"
        f" {figure(of_losses)}"
    )
    fault = of_losses > LOSS_AUTOCORRELATION
    # In a short series, lasting errors show far more surely than the lasting losses they cause.
    if performance.errors is not None:
        of_errors = _persistence(codes, performance.errors)
        text += (
            f", and that of the error that a period's rows share is {figure(of_errors)}"
            " (taken about zero, so a lasting bias counts)"
        )
        fault |= of_errors > max(ERROR_AUTOCORRELATION, BEYOND_CHANCE / count**0.5)
    return warn_if(fault, f"{text}.")
