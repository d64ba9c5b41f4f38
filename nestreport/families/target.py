"""Predictions put as means, to be compared with what was observed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.metrics.measure import Influence

Link = Literal["identity", "log", "logit"]
BOUNDS = {"identity": (-math.inf, math.inf), "log": (0.0, math.inf), "logit": (0.0, 1.0)}


def kaplan_meier_weights(time: Floats, event: Floats, weight: Floats) -> Floats:
    """The mass that the Kaplan–Meier curve puts on each row; an infinite `time` holds the rest.

    Where the last row is censored, the masses sum to less than the weights do.
    """
    times, position = np.unique(time, return_inverse=True)
    ended = (event > 0) | np.isinf(time)
    at_risk = np.bincount(position, weight)[::-1].cumsum()[::-1]
    hazard = np.bincount(position, weight * ended, len(times)) / at_risk
    surviving_before = np.concatenate([[1], np.cumprod(1 - hazard[:-1])])
    mass: Floats = ended * weight * (at_risk[0] * surviving_before / at_risk)[position]
    return mass


@dataclass(frozen=True, eq=False)
class Target:
    """A predicted mean: a number, a rate per unit of exposure, or one event's probability."""

    link: Link
    observed: Floats
    predicted: Floats
    weight: Floats  # times the exposure
    outcome: str | None = None  # the class, where there are more than two
    follow_up: Floats | None = None  # infinite where it outlasted the risk time

    def __getitem__(self, entries: Rows) -> "Target":
        return replace(
            self,
            observed=self.observed[entries],
            predicted=self.predicted[entries],
            weight=self.weight[entries],
            follow_up=None if self.follow_up is None else self.follow_up[entries],
        )

    @cached_property
    def known(self) -> Floats:
        """Weights for `observed`, with each censored row's passed to those followed for longer.

        NaN if there are none such, so that the outcome at the risk time is unknown.
        """
        if self.follow_up is None:
            return self.weight
        mass = kaplan_meier_weights(self.follow_up, self.observed, self.weight)
        return mass if math.isclose(mass.sum(), self.weight.sum()) else mass * np.nan

    def mean_observed(self) -> tuple[float, Influence]:
        return _mean(self.observed, self.known)

    def mean_predicted(self) -> tuple[float, Influence]:
        return _mean(self.predicted, self.weight)


def _mean(values: Floats, weight: Floats) -> tuple[float, Influence]:
    total = weight.sum()
    mean, leverage = float((weight * values).sum() / total), weight / total
    return mean, Influence((values - mean) * leverage, leverage)
