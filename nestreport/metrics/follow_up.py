"""Times to an event: which are equal, and whose outcome is known at a risk time.

A `status` is 0 for a censoring, 1 for the event, and more for each cause that competes with it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats
from nestreport.metrics.life_table import LifeTable
from nestreport.metrics.outcomes import Outcomes

SAME_TIME = 1.5e-8  # of the mean time, as in R's survival package
SINGLE_PRECISION = float(np.finfo(np.float32).eps)  # in which Stata and Parquet may store times


def snapped(time: Floats, risk_times: Sequence[float]) -> Floats:
    """A time that differs from a risk time only by rounding is that time."""
    for risk_time in risk_times:
        time = np.where(np.abs(time - risk_time) <= SINGLE_PRECISION * risk_time, risk_time, time)
    return time


def merge_times(time: Floats, risk_times: Sequence[float] = ()) -> Floats:
    """Make times that differ only by rounding equal, but move none to or from a risk time."""
    distinct, position = np.unique(time, return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > SAME_TIME * distinct.mean()
    for risk_time in risk_times:
        is_new |= np.diff(np.sign(distinct - risk_time), prepend=0) != 0
    merged: Floats = distinct[is_new][is_new.cumsum() - 1][position]
    return merged


def cut_short(outcomes: Outcomes, waited: Floats) -> Outcomes:
    """As they were known after following each row for so long."""
    waited = waited.round(9).clip(0)  # a difference of two times has their rounding error
    is_later = outcomes.observed > waited
    extra = outcomes.extra | {"status": np.where(is_later, 0, outcomes.extra["status"])}
    return Outcomes(np.where(is_later, waited, outcomes.observed), outcomes.weight, extra)


def event_by(outcomes: Outcomes, risk_time: float) -> NDArray[np.bool_]:
    is_event: NDArray[np.bool_] = outcomes.extra["status"] == 1
    return is_event & (outcomes.observed <= risk_time)


def known_at(outcomes: Outcomes, risk_time: float) -> NDArray[np.bool_]:
    return (outcomes.extra["status"] > 0) | (outcomes.observed >= risk_time)


def reaches(outcomes: Outcomes, risk_time: float) -> bool:
    """Whether these rows say what happens by then: one is followed so long, or none is lost."""
    return bool(outcomes.observed.max() >= risk_time or outcomes.extra["status"].all())


def censoring_weights(basis: Outcomes, held: Outcomes, risk_time: float) -> Floats:
    """1 / Pr(still followed), as in `basis`, for each row whose outcome is known; else 0."""
    table = LifeTable(basis.observed, basis.extra["status"] > 0, basis.weight)
    followed = table.staying_followed(np.minimum(held.observed, risk_time))
    known = known_at(held, risk_time)
    return np.asarray(np.divide(1, followed, out=np.zeros(len(held)), where=known))
