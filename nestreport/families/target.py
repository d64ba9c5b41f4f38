"""Predictions put as means, to be compared with what was observed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows
from nestreport.metrics.life_table import LifeTable
from nestreport.metrics.measure import Influence

Link = Literal["identity", "log", "logit"]
BOUNDS = {"identity": (-math.inf, math.inf), "log": (0.0, math.inf), "logit": (0.0, 1.0)}


@dataclass(frozen=True, eq=False)
class Target:
    """A predicted mean: a number, a rate per unit of exposure, or one event's probability.

    `Family.targets` returns one for each thing whose calibration is reported.

    Args:
        link: "identity", "log" or "logit": the scale of the calibration slope.
        observed: What each row showed, per unit of exposure.
        predicted: Its predicted mean.
        weight: Its weight, times its exposure.
        outcome: The class, where there are more than two.

    Examples:
        >>> target = extend.Target("log", outcomes.observed, np.array([2.0, 2.0]), outcomes.weight)
        >>> target.mean_observed()[0], target.mean_predicted()[0]
        (1.75, 2.0)
    """

    link: Link
    observed: Floats
    predicted: Floats
    weight: Floats  # times the exposure
    outcome: str | None = None  # the class, where there are more than two
    follow_up: Floats | None = None  # infinite where it outlasted the risk time
    ended: NDArray[np.bool_] | None = None  # with `follow_up`: whether the row's outcome is known

    def __getitem__(self, entries: Rows | slice) -> "Target":
        return replace(
            self,
            observed=self.observed[entries],
            predicted=self.predicted[entries],
            weight=self.weight[entries],
            follow_up=None if self.follow_up is None else self.follow_up[entries],
            ended=None if self.ended is None else self.ended[entries],
        )

    @cached_property
    def _table(self) -> LifeTable | None:
        if self.follow_up is None or self.ended is None:
            return None
        return LifeTable(self.follow_up, self.ended, self.weight)

    @cached_property
    def known(self) -> Floats:
        """Weights for `observed`, with each censored row's passed to those followed for longer.

        NaN if there are none such, so that the outcome at the risk time is unknown.
        """
        if not self._table:
            return self.weight
        mass: Floats = self._table.masses() * self.weight.sum()
        return mass if math.isclose(mass.sum(), self.weight.sum()) else mass * np.nan

    def mean_observed(self) -> tuple[float, Influence]:
        mean, influence = _mean(self.observed, self.known)
        if self._table:
            influence = influence._replace(values=self._table.influence(self.observed))
        return mean, influence

    def mean_predicted(self) -> tuple[float, Influence]:
        return _mean(self.predicted, self.weight)


def _mean(values: Floats, weight: Floats) -> tuple[float, Influence]:
    total = weight.sum()
    mean, leverage = float((weight * values).sum() / total), weight / total
    return mean, Influence((values - mean) * leverage, leverage)
