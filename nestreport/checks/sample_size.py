"""The fewest rows on which to develop a model, by Riley and others' criteria (R: `pmsampsize`)."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, warn_if
from nestreport.data.table import Floats
from nestreport.metrics.classes import LOG_LOSS, SMALLEST_PROBABILITY
from nestreport.metrics.outcomes import Outcomes
from nestreport.models.solvers.cox import PartialLikelihood

SHRINKAGE, OPTIMISM, RISK_MARGIN = 0.9, 0.05, 0.05
LEAST_SHARE = 0.15  # of the largest R², or a model with no skill would need endless rows
PENALIZED = ("ridge", "lasso", "elastic_net")


class Needed(NamedTuple):
    rows: int
    r2: float  # Cox and Snell's
    is_floor: bool = False


def _by_likelihood(parameters: int, r2: float, largest: float) -> Needed:
    used = min(max(r2, LEAST_SHARE * largest), largest)
    shrinkages = SHRINKAGE, used / (used + OPTIMISM * largest)
    rows = max(parameters / ((one - 1) * math.log(1 - used / one)) for one in shrinkages)
    return Needed(math.ceil(rows), used, used > r2)


def for_binary(parameters: int, r2: float, risk: float) -> Needed:
    found = _by_likelihood(parameters, r2, 1 - (risk**risk * (1 - risk) ** (1 - risk)) ** 2)
    overall = math.ceil((1.96 / RISK_MARGIN) ** 2 * risk * (1 - risk))
    return found._replace(rows=max(found.rows, overall))


def for_survival(parameters: int, r2: float, events_a_row: float) -> Needed:
    largest = 1 - math.exp(2 * events_a_row * (math.log(events_a_row) - 1))
    return _by_likelihood(parameters, r2, largest)


def for_continuous(parameters: int, r2: float) -> Needed:
    """Without the criterion for the mean, which depends on where the scale has its zero."""
    used = min(max(r2, LEAST_SHARE), 0.999)

    def shrinks_little(rows: int) -> bool:
        apparent = (used * (rows - parameters - 1) + parameters) / (rows - 1)
        return 1 + (parameters - 2) / (rows * math.log(1 - apparent)) >= SHRINKAGE

    least = max(234 + parameters, math.ceil(1 + parameters * (1 - used) / OPTIMISM))
    return Needed(bisect_left(range(2**40), True, least, key=shrinks_little), used, used > r2)


def _held_out(kind: str, parameters: int, outcomes: Outcomes, predicted: Floats) -> Needed | None:
    observed, weight = outcomes.observed, outcomes.weight
    mean = float(np.average(observed, weights=weight))
    if kind == "continuous":
        unexplained = (observed - predicted) ** 2 @ weight / ((observed - mean) ** 2 @ weight)
        return for_continuous(parameters, float(np.nan_to_num(1 - unexplained)))
    if kind == "binary":
        null, own = LOG_LOSS.score(outcomes, np.array([np.full(len(weight), mean), predicted]))
        return for_binary(parameters, -np.expm1(2 * (own - null)), mean) if 0 < mean < 1 else None
    if not (event := outcomes.extra["status"] == 1).any():
        return None
    likelihood = PartialLikelihood(observed, event, weight, np.zeros(len(event), np.intp), None)
    linear = np.log(-np.log1p(-predicted.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)))
    r2 = -np.expm1(2 * (likelihood.value(linear) - likelihood.value(0 * linear)))
    return for_survival(parameters, r2, float(np.average(event, weights=weight)))


def applies(found: Evidence) -> bool:
    """The criteria are for independent rows, which the periods of a series are not."""
    is_series = found.splits.in_time and found.family.is_continuous
    return (
        bool(found.family.criteria) and found.study.sample_size != "per_parameter" and not is_series
    )


@check
def sample_size(found: Evidence) -> Finding:
    sizes = {name: size.slopes for name, size in found.fitting.parameters.items()}
    if (final := found.fitting.final).model.spec.type in PENALIZED:
        sizes[final.model.name] = final.encoding.width
    model, parameters = max(sizes.items(), key=lambda item: item[1], default=("", 0))
    performance, kind = found.performance, found.family.criteria
    needed = None
    if applies(found) and parameters:
        needed = _held_out(kind, parameters, performance.outcomes, performance.predicted)
    if not needed:
        return not_applicable()
    trials = found.data.sample.outcomes.extra.get("trials")
    rows = found.fitting.final_rows
    count = rows.size if trials is None else round(trials[rows.mask()].sum())
    return warn_if(
        count < needed.rows,
        rows=count,
        needed=needed.rows,
        r2=needed.r2,
        is_floor=needed.is_floor,
        kind=kind,
        model=model,
        parameters=parameters,
        in_trials=trials is not None,
        in_groups=bool(found.study.group),
    )
