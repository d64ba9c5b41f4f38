"""Held-out predictions in a scorecard's rating bands."""

import numpy as np
from scipy.special import betaincinv, logit

from nestreport.families.target import Target
from nestreport.inference.observed import observed_interval
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import Sampling
from nestreport.record.base import PROCEDURE, Interval
from nestreport.record.drivers import Rating
from nestreport.record.public import SMALLEST
from nestreport.spec.scorecard import Scorecard
from nestreport.spec.study import StudySpec

_END_BAND_SHARE = 0.02  # of the rows, at least, in the first and the last default band


def doublings(outer: OuterPredictions, scale: Scorecard) -> list[float]:
    """Where the odds are the base odds doubled or halved, short of each thin tail."""
    share = min(max(_END_BAND_SHARE, SMALLEST / outer.rows_scored), 0.5)
    low, high = np.quantile(outer.predicted[PROCEDURE], [share, 1 - share])
    edges = 1 / (1 + scale.base_odds * 2.0 ** np.arange(30, -30, -1))
    return list(edges[(low <= edges) & (edges < high)].tolist())


def _rate(part: Target, sampling: Sampling, confidence: float) -> Interval:
    """Clopper and Pearson's interval for independent rows, or where every outcome is the same."""
    rate = part.mean_observed()[0]
    is_plain = "row" in sampling.units and not np.ptp(part.weight) and not (part.observed % 1).any()
    if not is_plain and part.observed.any() and (part.observed < 1).any():
        return observed_interval(part, sampling, confidence)
    units, tail = min(len(one.codes) for one in sampling.units.values()), (1 - confidence) / 2
    events, others = units * rate, units * (1 - rate)
    return Interval(
        value=rate,
        lower=float(betaincinv(events, others + 1, tail)) if part.observed.any() else 0,
        upper=float(betaincinv(events + 1, others, 1 - tail)) if not part.observed.all() else 1,
    )


def ratings(outer: OuterPredictions, study: StudySpec, scale: Scorecard) -> list[Rating]:
    """For each of the scale's bands that holds a row."""
    (target,) = outer.targets(study)
    edges, codes = [0.0, *scale.bands, 1.0], np.searchsorted(scale.bands, target.predicted)
    found = []
    for code in np.unique(codes).tolist():
        entries, (low, high) = np.flatnonzero(codes == code), edges[code : code + 2]
        part = target[entries]
        observed = _rate(part, outer.sampling[entries], study.confidence)
        found.append(
            Rating(
                number=code + 1,
                low=low,
                high=high,
                top_score=scale.score(logit(low)),
                bottom_score=scale.score(logit(high)),
                rows=len(np.unique(outer.rows[entries])),
                weight=part.weight.sum() / target.weight.sum(),
                predicted=part.mean_predicted()[0],
                observed=observed.value,
                lower=observed.lower,
                upper=observed.upper,
            )
        )
    return found
