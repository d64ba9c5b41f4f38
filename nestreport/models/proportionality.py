"""Score tests that hazard ratios stay the same over follow-up, as R's `cox.zph` makes them."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from nestreport.metrics.follow_up import merge_times
from nestreport.metrics.life_table import LifeTable
from nestreport.models.base import Features
from nestreport.models.cox import Hazard, strata_of
from nestreport.models.solvers.cox import PartialLikelihood

MOST_COLUMNS = 100


class Tests(NamedTuple):
    statistic: float
    df: int
    p_value: float
    by_term: dict[str, float]  # p-values


def proportionality(hazard: Hazard, features: Features) -> Tests | None:
    """Of the event's hazard, against a change in each coefficient with Kaplan–Meier time."""
    path, encoding = hazard.linear.path, features.encoding
    used = path.coefficients[0].nonzero()[0]
    if not 0 < len(used) <= MOST_COLUMNS:
        return None
    outcomes = features.sample.outcomes[features.rows]
    time, event = merge_times(outcomes.observed), outcomes.extra["status"] == 1
    strata = strata_of(features)[1]
    plain = PartialLikelihood(time, event, outcomes.weight, strata, features.offset)
    table = LifeTable(time, event, outcomes.weight)
    clock = 1 - table.surviving_before[table.position]
    eta, x = path.predict(features.x)[0], features.x[:, used]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    powers = [plain.with_events_scaled(clock**power) for power in range(3)]
    flat, mixed, timed = (one.hessian(eta, x) for one in powers)
    # Less what the coefficients themselves explain, whose score is not 0 under a penalty.
    explained = mixed @ np.linalg.pinv(flat, hermitian=True)
    score = powers[1].gradient(eta) @ x - explained @ (plain.gradient(eta) @ x)
    information = timed - explained @ mixed

    def test(columns: np.ndarray) -> tuple[float, int, float]:
        block = information[np.ix_(columns, columns)]
        solved, _, df, _ = np.linalg.lstsq(block, score[columns], rcond=1e-10)
        statistic = float(len(time) * score[columns] @ solved)
        return statistic, int(df), float(chdtrc(df, statistic))

    terms = np.array(encoding.term_of_column)[used]
    labels = encoding.terms.labels
    by_term = {labels[k]: test((terms == k).nonzero()[0])[2] for k in np.unique(terms) if k >= 0}
    return Tests(*test(np.arange(len(used))), by_term)
