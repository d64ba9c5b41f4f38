"""Prediction limits as outputs, and the measures that judge them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nestreport.data.table import Floats
from nestreport.metrics.measure import Average
from nestreport.metrics.numeric import weighted_mean_of
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import Outputs
from nestreport.words import say


def percent(level: float) -> str:
    return f"{100 * level:.10g}"


def limit_outputs(levels: Sequence[float]) -> Outputs:
    return tuple(f"{side}_{percent(level)}" for level in levels for side in ("lower", "upper"))


def has_limits(_: Outcomes, limits: Floats) -> Floats:
    return 1.0 - np.isnan(limits[..., 0])


def is_covered(outcomes: Outcomes, limits: Floats) -> Floats:
    is_within = (limits[..., 0] <= outcomes.observed) & (outcomes.observed <= limits[..., 1])
    return is_within.astype(float)


def _interval_score(level: float, outcomes: Outcomes, limits: Floats) -> Floats:
    lower, upper, observed = limits[..., 0], limits[..., 1], outcomes.observed
    missed_by = np.maximum(lower - observed, 0) + np.maximum(observed - upper, 0)
    return np.where(np.isnan(lower), 0, upper - lower + 2 / (1 - level) * missed_by)


def measures_at(level: float) -> list[Average]:
    """Rows without limits are left out, and counted."""
    of_limits = partial(
        Average,
        outputs=limit_outputs([level]),
        denominator=has_limits,
        is_mean=True,
        undefined=say("forecasts.too_few_errors", level=level),
    )
    penalty = rf"{2 / (1 - level):.4g}\,\max(l_i - y_i,\,y_i - u_i,\,0)"
    return [
        of_limits(
            name=f"coverage@{percent(level)}",
            label=say("forecasts.coverage_label", level=level),
            equation=weighted_mean_of(r"\mathbf{1}(l_i \leq y_i \leq u_i)"),
            higher_is_better=True,
            ideal=level,
            bounds=(0.0, 1.0),
            numerator=is_covered,
        ),
        of_limits(
            name=f"interval_score@{percent(level)}",
            label=say("forecasts.interval_score_label", level=level),
            equation=weighted_mean_of(rf"[\,u_i - l_i + {penalty}\,]"),
            numerator=partial(_interval_score, level),
        ),
    ]
