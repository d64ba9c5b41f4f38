"""The interval for what was observed in some rows: a mean, or a risk under censoring."""

import math

import numpy as np
from scipy.special import ndtri

from nestreport.families.target import BOUNDS, Target
from nestreport.inference.sampling import Sampling, Units
from nestreport.record.base import Interval

MANY_GROUPS = 30  # fewer give no usable cluster-robust error for a Kaplan–Meier estimate


def observed_interval(target: Target, sampling: Sampling, confidence: float) -> Interval:
    """A censored risk has the log-log interval of R's `survfit`."""
    value, influence = target.mean_observed()
    if target.follow_up is None:
        return sampling.interval(value, influence, confidence, BOUNDS[target.link])
    if not 0 < value < 1:
        return Interval(value=value)
    units = sampling.units.get("group")
    if units is None or len(units.codes) < MANY_GROUPS:
        units = Units.of(sampling.rows)
    se = float(np.linalg.norm(np.bincount(units.of_entry, influence.values)))
    hazard = -math.log1p(-value)
    factor = np.exp(ndtri((1 + confidence) / 2) * se / ((1 - value) * hazard))
    lower, upper = -np.expm1([-hazard / factor, -hazard * factor])
    return Interval(value=value, lower=lower, upper=upper)
