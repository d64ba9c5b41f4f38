"""Cox's partial likelihood, with strata, weights and Efron's handling of ties."""

from copy import copy
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from nestreport.models.solvers.columns import independent, standardize
from nestreport.models.solvers.path import Flags, Floats, Positions


class _Risks(NamedTuple):
    eta: Floats
    risk: Floats  # each row's, weighted
    totals: Floats  # over each event's risk set
    expected: Floats  # each row's events


class PartialLikelihood:
    """An `Objective`: minus the log partial likelihood, over Σw.

    Rows are sorted by stratum, then latest first, with a time's censorings before its events. A
    risk set is then the start of a stratum, and its tied events are the end of that. Rows that
    are in no risk set are left out.
    """

    shift_invariant = True

    def __init__(
        self, time: Floats, event: Flags, weights: Floats, strata: Positions, offset: Floats | None
    ) -> None:
        first_event = np.full(strata.max() + 1, np.inf)
        np.minimum.at(first_event, strata[event], time[event])
        order = np.lexsort((event, -time, strata))
        self._rows = rows = order[(time >= first_event[strata])[order]]
        self._size, self._n_strata = len(time), len(first_event)
        self._time, self._strata = time[rows], strata[rows]
        self._weights = weights[rows] / weights.sum()
        self._offset = 0.0 if offset is None else offset[rows]
        self._starts = np.flatnonzero(np.diff(self._strata, prepend=-1))
        self._sizes = np.diff(self._starts, append=len(rows))

        self._events = events = np.flatnonzero(event[rows])
        is_first = np.diff(self._time[events], prepend=-1) != 0
        is_first |= np.diff(self._strata[events], prepend=-1) != 0
        self._firsts, self._tie = np.flatnonzero(is_first), is_first.cumsum() - 1
        tied = np.bincount(self._tie)
        self._ends = events[self._firsts] + tied - 1  # of each risk set
        # Efron: the k-th of d tied events has their mean weight, and k / d of each has left.
        self._gone = (np.arange(len(events)) - self._firsts[self._tie]) / tied[self._tie]
        self._counts = (np.bincount(self._tie, self._weights[events]) / tied)[self._tie]
        self._event_weights = self._weights[events]
        self._spans = [slice(*ends) for ends in pairwise([*self._starts.tolist(), len(rows)])]
        self._has_ties = len(self._ends) < len(events)
        self._latest: _Risks | None = None

    def with_events_scaled(self, factors: Floats) -> Self:
        """For its gradient and Hessian alone. A row's factor depends only on its time."""
        scaled, own = copy(self), factors[self._rows[self._events]]
        scaled._counts, scaled._event_weights = self._counts * own, self._event_weights * own
        scaled._latest = None
        return scaled

    def start(self) -> float:
        return 0.0

    def value(self, eta: Floats) -> float:
        log_risk, _ = self._log_risk(eta)
        totals = self._at_risk(self._weights * np.exp(log_risk))
        if not totals.min() > 0:  # underflow, which would pass for a perfect fit
            return np.inf
        return float(self._counts @ np.log(totals) - (self._weights * log_risk)[self._events].sum())

    def gradient(self, eta: Floats) -> Floats:
        residuals = self._risks(eta).expected.copy()
        residuals[self._events] -= self._event_weights
        gradient = np.zeros(self._size)
        gradient[self._rows] = residuals
        return gradient

    def hessian(self, eta: Floats, x: Floats) -> Floats:
        (_, risk, totals, expected), root = self._risks(eta), x.T.take(self._rows, axis=1)
        means = self._at_risk(root * risk)
        means /= totals
        means *= np.sqrt(self._counts)
        root *= np.sqrt(expected)
        hessian: Floats = root @ root.T - means @ means.T
        return hessian

    def scores(self, eta: Floats, x: Floats) -> Floats:
        """Each row's part of the slopes' gradient, counting its effect on the risk sets' means."""
        (_, risk, totals, _), scores = self._risks(eta), np.zeros_like(x)
        for column, means in enumerate(self._at_risk(x[self._rows].T * risk) / totals):
            expected = risk * self._hazard_borne(totals, means)
            tied = np.bincount(self._tie, means) / np.bincount(self._tie)
            expected[self._events] -= self._event_weights * tied[self._tie]
            scores[self._rows, column] = expected
        return self.gradient(eta)[:, None] * x - scores

    def log_baseline(self, eta: Floats, until: Floats) -> Floats:
        """The log cumulative hazard where the predictor, offset and all, is 0: strata × times."""
        log_risk, largest = self._log_risk(eta)
        steps = self._counts / self._at_risk(self._weights * np.exp(log_risk))
        width = len(until) + 1
        cells = self._strata[self._events] * width + until.searchsorted(self._time[self._events])
        sums = np.bincount(cells, steps, self._n_strata * width).reshape(-1, width)
        with np.errstate(divide="ignore"):
            baseline: Floats = np.log(sums[:, :-1].cumsum(axis=1))
        baseline[self._strata[self._starts]] -= largest[:, None]
        return baseline

    def identified(self, x: Floats) -> Flags:
        """Flag the columns that vary within risk sets in a way that earlier columns do not."""
        weights = self._weights / self._weights.sum()
        columns = standardize(x := x.take(self._rows, axis=0), weights, centre=True, out=x)
        for span in self._spans:
            columns.x[span] -= columns.x[span.start].copy()
        return independent(columns.x, weights, columns.noise)[0]

    def _risks(self, eta: Floats) -> _Risks:
        """The latest are kept, since a descent asks for both derivatives at one `eta`."""
        if self._latest is None or self._latest.eta is not eta:
            risk = self._weights * np.exp(self._log_risk(eta)[0])
            totals = self._at_risk(risk)
            self._latest = _Risks(eta, risk, totals, risk * self._hazard_borne(totals))
        return self._latest

    def _log_risk(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each row's predictor less the largest in its stratum, and those largest."""
        eta = eta.take(self._rows)
        eta += self._offset
        largest = np.maximum.reduceat(eta, self._starts)
        eta -= largest.repeat(self._sizes) if len(largest) > 1 else largest
        return eta, largest

    def _at_risk(self, values: Floats) -> Floats:
        """Sum the last axis over each event's risk set."""
        totals = self._accumulated(values, 1).take(self._ends, axis=-1)
        if not self._has_ties:
            return totals
        tied = np.add.reduceat(values.take(self._events, axis=-1), self._firsts, axis=-1)
        at_risk: Floats = totals.take(self._tie, axis=-1)
        at_risk -= self._gone * tied.take(self._tie, axis=-1)
        return at_risk

    def _hazard_borne(self, totals: Floats, factors: Floats | float = 1.0) -> Floats:
        """The baseline hazard that each row met while at risk, each step times its factor."""
        steps, jumps = self._counts * factors / totals, np.zeros(len(self._rows))
        jumps[self._ends] = np.bincount(self._tie, steps) if self._has_ties else steps
        hazard = self._accumulated(jumps, -1)
        if self._has_ties:
            hazard[self._events] -= np.bincount(self._tie, steps * self._gone)[self._tie]
        return hazard

    def _accumulated(self, values: Floats, direction: int) -> Floats:
        # Stratum by stratum: differences of one running sum would lose the small risk sets.
        sums = np.empty_like(values)
        for span in self._spans:
            values[..., span][..., ::direction].cumsum(-1, out=sums[..., span][..., ::direction])
        return sums
