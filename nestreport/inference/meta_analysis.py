"""A random-effects summary of several estimates, each with its own standard error."""

import math
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.inference.sampling import Spread

_HALVINGS = 44  # to 13 digits


class Pooled(NamedTuple):
    mean: float
    tau2: float  # the variance of the true values
    of_mean: Spread  # Hartung and Knapp's
    of_new: Spread  # of the true value in one more group
    if_known: Spread  # of the mean, were `tau2` and the standard errors known


def restricted_tau2(theta: Floats, variance: Floats) -> float:
    """The REML estimate. Its likelihood can have several peaks, so each is found."""

    def fit(tau2: float) -> tuple[Floats, Floats]:
        weight = 1 / (variance + tau2)
        return weight, (theta - weight @ theta / weight.sum()) ** 2

    def deviance(tau2: float) -> float:
        weight, squares = fit(tau2)
        return float(weight @ squares - np.log(weight).sum() + math.log(weight.sum()))

    def score(tau2: float) -> float:
        weight, squares = fit(tau2)
        return float(weight**2 @ squares - weight.sum() + weight @ weight / weight.sum())

    def peak(low: float, high: float) -> float:
        """By bisection, since importing scipy.optimize takes longer than most studies."""
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if score(middle) > 0 else (low, middle)
        return low

    beyond = 4 * (np.ptp(theta) ** 2 + variance.max())
    grid = [0.0, *np.geomspace(variance.min() / 100, beyond, 60).tolist()]
    rises = [score(tau2) > 0 for tau2 in grid]
    peaks = [peak(*grid[at : at + 2]) for at in range(len(grid) - 1) if rises[at] > rises[at + 1]]
    return float(min([0.0, *peaks], key=deviance))


def pool(theta: Floats, se: Floats) -> Pooled:
    """For three estimates or more."""
    tau2, count = restricted_tau2(theta, se**2), len(theta)
    weight = 1 / (se**2 + tau2)
    mean = float(weight @ theta / weight.sum())
    variance = float(weight @ (theta - mean) ** 2 / weight.sum()) / (count - 1)
    of_new = Spread(math.sqrt(tau2 + variance), count - 2)
    if_known = Spread(weight.sum() ** -0.5, math.inf)
    return Pooled(mean, tau2, Spread(math.sqrt(variance), count - 1), of_new, if_known)
