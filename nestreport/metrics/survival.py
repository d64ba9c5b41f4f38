"""Measures for a censored time to an event, where a prediction is the risk by the risk time."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows
from nestreport.metrics.classes import TIE, case_control_pairs
from nestreport.metrics.measure import Average, Measure, Ranking, Reference
from nestreport.metrics.numeric import weighted_mean_of
from nestreport.metrics.outcomes import Outcomes

SAME_TIME = 1.5e-8  # of the mean time, as in R's survival package
CENSORING_WEIGHT = "censoring_weight"


def merge_times(time: Floats) -> Floats:
    """Make times that differ only by rounding, as differences of dates can, exactly equal."""
    distinct, position = np.unique(time, return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > SAME_TIME * distinct.mean()
    merged: Floats = distinct[is_new][is_new.cumsum() - 1][position]
    return merged


def event_by(outcomes: Outcomes, risk_time: float) -> NDArray[np.bool_]:
    return (outcomes.extra["status"] > 0) & (outcomes.observed <= risk_time)


def censoring_weights(outcomes: Outcomes, train: Rows, test: Rows, risk_time: float) -> Floats:
    """1 / Pr(still followed) for each test row whose state at the risk time is known, else 0.

    The probability is the training rows' Kaplan–Meier estimate, in which an event precedes a
    censoring at the same time.
    """
    fitted, held = outcomes[train], outcomes[test]
    times, position = np.unique(fitted.observed, return_inverse=True)
    censored = np.bincount(position, fitted.weight * (1 - fitted.extra["status"]))
    later = np.append(np.bincount(position, fitted.weight)[:0:-1].cumsum()[::-1], 0)
    staying = np.divide(later, later + censored, out=np.ones(len(times)), where=censored > 0)
    before = np.searchsorted(times, np.minimum(held.observed, risk_time))
    followed = np.append(1, staying.cumprod())[before]
    known = event_by(held, risk_time) | (held.observed >= risk_time)
    return np.asarray(np.divide(1, followed, out=np.zeros(len(held)), where=known))


def _weight_under(rank: Rows, weight: Floats, start: Rows, stop: Rows, bound: Rows) -> Floats:
    """For each query, the weight of the entries in `start:stop` whose rank is under `bound`.

    This is a wavelet matrix, which answers all queries together with one pass for each bit.
    """
    total = np.zeros(bound.shape)
    for bit in reversed(range(int(rank.max() + 1).bit_length())):
        low, takes_low = (rank >> bit) & 1 == 0, (bound >> bit) & 1 == 1
        count, sums = np.append(0, low.cumsum()), np.append(0, (weight * low).cumsum())
        total += takes_low * (sums[stop] - sums[start])
        start, stop = (
            np.where(takes_low, count[-1] + end - count[end], count[end]) for end in (start, stop)
        )
        order = np.argsort(~low, kind="stable")
        rank, weight = rank[order], weight[order]
    return total


def _exit_order(outcomes: Outcomes) -> Floats:
    """An event is comparable with exactly the rows that come strictly later in this order."""
    time = np.unique(merge_times(outcomes.observed), return_inverse=True)[1]
    return 2 * time - outcomes.extra["status"]


def _harrell_pairs(outcomes: Outcomes, predicted: Floats) -> tuple[Floats, Floats]:
    exits, weight, count = _exit_order(outcomes), outcomes.weight, len(outcomes)
    events, order = weight * outcomes.extra["status"], np.argsort(exits)
    risks, rank = np.unique(predicted, return_inverse=True)
    # The mean of the weights under these two ranks counts a tie as a half.
    bounds = np.array([risks.searchsorted(risks - TIE), risks.searchsorted(risks + TIE, "right")])

    def lower_and_all(weights: Floats, start: Rows, stop: Rows) -> tuple[Floats, Floats]:
        sums = np.append(0, weights[order].cumsum())
        lower = _weight_under(rank[order], weights[order], start, stop, bounds[:, rank])
        return lower.mean(axis=0), sums[stop] - sums[start]

    first, last = (exits[order].searchsorted(exits, side) for side in ("left", "right"))
    lower_later, later = lower_and_all(weight, last, np.full(count, count))
    lower_earlier, earlier = lower_and_all(events, np.zeros(count, np.intp), first)
    return (
        events * lower_later + weight * (earlier - lower_earlier),
        events * later + weight * earlier,
    )


def _has_comparable_pair(outcomes: Outcomes) -> bool:
    exits = _exit_order(outcomes)
    return bool(outcomes.extra["status"][exits < exits.max()].any())


CONCORDANCE = Ranking(
    name="concordance",
    label="concordance index",
    equation=r"\Pr(p_i > p_j) + \frac{1}{2}\Pr(p_i = p_j),\quad t_i < t_j,\ \delta_i = 1",
    details="The concordance is Harrell's, over all follow-up: an event precedes a censoring at "
    "the same time, tied events are not compared, and predictions within 10⁻¹² of each other tie.",
    pairs=_harrell_pairs,
    requires=_has_comparable_pair,
)


def survival_measures(risk_time: float) -> list[Measure]:
    def squared_error(outcomes: Outcomes, predicted: Floats) -> Floats:
        return outcomes.extra[CENSORING_WEIGHT] * (event_by(outcomes, risk_time) - predicted) ** 2

    def cases_and_controls(outcomes: Outcomes) -> tuple[Floats, Floats]:
        weight = outcomes.weight * outcomes.extra[CENSORING_WEIGHT]
        event = event_by(outcomes, risk_time)
        return weight * event, weight * ~event

    reference = Reference(CENSORING_WEIGHT, partial(censoring_weights, risk_time=risk_time))
    brier = Average(
        name="brier",
        label=f"Brier score at time {risk_time:g}",
        equation=weighted_mean_of(r"c_i\,(y_i - p_i)^2"),
        details=f"In the Brier score, y is 1 for an event by time {risk_time:g}. The censoring "
        "weight c is 0 for a row censored before then, and otherwise the inverse of the "
        "Kaplan–Meier probability, in the row's training set, of being followed until its event or "
        "that time. This assumes that censoring is unrelated to the outcome and the predictors.",
        bounds=(0.0, 1.0),
        reference=reference,
        numerator=squared_error,
    )
    auc = Ranking(
        name="auc",
        label=f"area under the ROC curve at time {risk_time:g}",
        equation=r"\Pr(p_i > p_j) + \frac{1}{2}\Pr(p_i = p_j),\quad y_i = 1,\ y_j = 0",
        details=f"The AUC compares rows that had the event by time {risk_time:g} with rows known "
        "not to have, each weighted by its inverse probability of being followed, as estimated in "
        "its training set. Predictions within 10⁻¹² of each other tie.",
        reference=reference,
        pairs=lambda outcomes, p: case_control_pairs(*cases_and_controls(outcomes), p),
        requires=lambda outcomes: all(side.any() for side in cases_and_controls(outcomes)),
    )
    return [brier, CONCORDANCE, auc]
