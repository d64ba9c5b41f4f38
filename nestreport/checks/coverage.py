"""Whether the prediction limits held as many outer test rows as their level says."""

import math

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, warn_if
from nestreport.metrics.limits import percent
from nestreport.record.results import Estimate
from nestreport.words import say

EXTRA_MISSES = 0.25  # as a share of those that the level allows
GROSS_SHORTFALL, BEYOND_CHANCE = 0.1, 3.0  # a share of rows; standard errors


def _is_short(level: float, found: Estimate, rows: int) -> bool:
    """Few origins give an interval that excludes nothing, so a gross shortfall needs none."""
    if found.value is None:
        return False
    shortfall, chance = level - found.value, math.sqrt(level * (1 - level) / rows)
    is_clear = found.upper is not None and found.upper < level
    is_gross = shortfall > max(GROSS_SHORTFALL, BEYOND_CHANCE * chance)
    return is_gross or (is_clear and shortfall > EXTRA_MISSES * (1 - level))


@check
def coverage(found: Evidence) -> Finding:
    if not found.study.prediction_intervals:
        return not_applicable()
    count, findings, fault = len(found.performance.rows), [], False
    for level in found.study.prediction_intervals:
        one = found.performance.metrics[f"coverage@{percent(level)}"][1]
        fault |= bool(one.undefined_rows) or _is_short(level, one, count - one.undefined_rows)
        facts = {"value": one.value, "lacking": one.undefined_rows}
        findings.append(say("checks.covered", level=level, **facts))
    return warn_if(fault, findings=findings, predictions=count)
