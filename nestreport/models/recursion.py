"""Recursive forecasts: a lag of the response that falls after the origin is the fit's own forecast.

Every series and every grid point moves a step at a time together, so the cost of making columns
is paid once a step. The rows of a step are a table of their own, which holds no response.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Column, Floats, Mask, Rows
from nestreport.errors import FitError
from nestreport.formula import Inverse, Lag
from nestreport.metrics.outcomes import Outcomes
from nestreport.models.base import Features, Fit
from nestreport.models.fitted import rows_of
from nestreport.models.last_value import last_known, stand_in
from nestreport.models.model import Candidate, Model
from nestreport.words import Text, say


class Inputs(NamedTuple):
    """What a fit reads of each row."""

    columns: Sequence[str]
    lags: Sequence[Lag]
    may_lack: Collection[str]  # the columns whose gaps are filled, or taken as they are


class RecursiveFit(Fit):
    """A period that cannot be forecast, for want of a row or an input, leaves a gap in its series.

    With a `mean`, the series' latest value bridges the gap, or that mean if there is none.
    Without, the forecasts that need it are NaN.
    """

    def __init__(
        self,
        fit: Fit,
        points: int,
        inputs: Inputs,
        back: Inverse,
        mean: Callable[[], float] | None = None,
        origins: Rows | None = None,
    ) -> None:
        """`origins` gives each series its own, in place of the one of the rows to predict."""
        self.fit, self.points, self.inputs, self.back = fit, points, inputs, back
        self.mean, self.origins = mean, origins
        self.fed = [lag for lag in inputs.lags if lag.column == back.column]
        self.failures: dict[int, str] = dict(fit.failures)
        self.notes: dict[int, list[Text]] = {at: list(some) for at, some in fit.notes.items()}

    def predict(self, features: Features) -> Floats:
        sample, wanted = features.sample, features.rows
        series, steps = sample.layout.series, self._steps(features)
        tested, first = np.unique(series[wanted], return_index=True)
        slot_of = np.full(series.max() + 2, -1)  # the last serves rows of no series
        slot_of[tested] = np.arange(len(tested))
        rows = self._forecastable(features, steps, (slot_of[series] >= 0))
        rows = rows[np.lexsort([-rows, steps[rows]])]  # of two for one period, the first counts

        # On the column's own scale, by step, point and series. Step 0 is the origin.
        path = np.empty((max(steps[wanted].max(), 0) + 1, self.points, len(tested)))
        path[0] = self._at_origin(replace(features, rows=wanted[first]))
        is_forecast = np.zeros((len(path), len(tested)), dtype=bool)
        bridged = np.zeros(len(tested), dtype=bool)
        predicted = np.full((self.points, len(rows)), np.nan)
        edges = np.searchsorted(steps[rows], np.arange(len(path)), "right").tolist()
        for step, (start, stop) in enumerate(zip([0, *edges], edges, strict=False)):
            path[step] = path[max(step - 1, 0)]
            at = np.arange(start, stop)
            after = [step - lag.periods for lag in self.fed if lag.periods < step]
            lacking = ~is_forecast[after][:, slot_of[series[rows[at]]]].all(axis=0)
            bridged[slot_of[series[rows[at[lacking]]]]] = True
            if not len(at := at if self.mean else at[~lacking]):
                continue
            own = slot_of[series[rows[at]]]
            found = self._step(features, rows[at], step, path[:step].take(own, axis=2))
            predicted[:, at] = found
            if step:
                path[step][:, own], is_forecast[step, own] = self.back(found), True

        if self.mean and bridged.any():
            for point in range(self.points):
                self.notes.setdefault(point, []).extend([say("forecasts.bridged")] * bridged.sum())
        self._latest = path[:, 0], slot_of  # for `as_predicted`
        place = np.empty(len(series), dtype=np.intp)
        place[rows] = np.arange(len(rows))
        return predicted[:, place[wanted]]

    def as_predicted(self, features: Features) -> Features:
        if 0 in self.failures:
            return features
        (path, slot_of), rows, sample = self._latest, features.rows, features.sample
        steps, slots, lags = self._steps(features)[rows], slot_of[sample.layout.series[rows]], {}
        for lag in self.fed:
            ahead, known = steps - lag.periods, sample.table[lag.name].values[rows]
            lags[lag.name] = np.where(ahead > 0, path[ahead.clip(0), slots], known)
        return self._apart(features, rows, lags)

    def _steps(self, features: Features) -> Rows:
        layout = features.sample.layout
        origins = features.origin if self.origins is None else self.origins[layout.series]
        assert origins is not None  # or the plan would have been refused
        return layout.require_periods().codes - origins

    def _forecastable(self, features: Features, steps: Rows, is_tested: Mask) -> Rows:
        """The rows to predict, and those on the way to them that have all their own inputs."""
        sample, table = features.sample, features.sample.table
        rows = (is_tested & (steps > 0) & (steps < steps[features.rows].max())).nonzero()[0]
        inputs = [table[k].values for k in self.inputs.columns if k not in self.inputs.may_lack]
        inputs += [] if sample.log_exposure is None else [sample.log_exposure]
        complete = np.ones(len(rows), dtype=bool)
        for values in inputs:
            complete &= ~np.isnan(values[rows])
        for lag in self.inputs.lags:
            is_fed = (steps[rows] > lag.periods) & (lag in self.fed)
            complete &= is_fed | ~np.isnan(table[lag.name].values[rows])
        return np.union1d(rows[complete], features.rows)

    def _at_origin(self, firsts: Features) -> Floats:
        if self.mean is None:
            return np.full(len(firsts.rows), np.nan)
        latest = last_known(firsts, firsts.origin or 0)
        return self.back(np.nan_to_num(latest, nan=self.mean() if np.isnan(latest).any() else 0))

    def _step(self, features: Features, rows: Rows, step: int, path: Floats) -> Floats:
        """Each point's forecasts of these rows. One that fails does not take the others with it."""

        def stacked(points: list[int]) -> Features:
            lags = {
                lag.name: path[step - lag.periods, points].ravel()
                for lag in self.fed
                if lag.periods < step
            }
            return self._apart(features, np.tile(rows, len(points)), lags)

        def alive() -> list[int]:
            """A living point's lags stand in for those of one that has failed."""
            if (first := min({*range(self.points)} - {*self.failures}, default=None)) is None:
                raise FitError(self.failures[0])
            return [first if point in self.failures else point for point in range(self.points)]

        try:
            found = self.fit.predict_each(stacked(alive()), self.points)
        except FitError:
            for point in set(alive()):
                try:
                    _ = (alone := stacked([point])).x, alone.offset
                except FitError:
                    self.failures[point] = _UNUSABLE
            found = self.fit.predict_each(stacked(alive()), self.points)
        self.failures.update(self.fit.failures)
        for point in np.flatnonzero(~np.isfinite(found).all(axis=1)).tolist():
            self.failures.setdefault(point, "a prediction is not finite")
        return found

    def _apart(self, features: Features, rows: Rows, lags: dict[str, Floats]) -> Features:
        """These rows as a sample of their own, with these values of the response's lags."""
        sample, count = features.sample, len(rows)
        names = [*self.inputs.columns, *(lag.name for lag in self.inputs.lags)]
        others = sample.table.select(name for name in names if name not in lags)
        apart = rows_of(replace(sample, table=others), rows)
        given = {name: Column("number", values) for name, values in lags.items()}
        apart = replace(
            apart,
            table=apart.table.with_columns(given),
            outcomes=Outcomes(np.full(count, np.nan), np.ones(count)),
        )
        return Features(apart, features.encoding.on(rows, given), np.arange(count), features.origin)


def recursive(
    fit: Fit, model: Model, candidates: Sequence[Candidate], back: Inverse | None, known: Features
) -> Fit:
    """The fit of some candidates to a split, made recursive if it reads the response's lags."""
    study, terms = model.learner.study, candidates[0].terms
    if not back or all(lag.column != back.column for lag in terms.lags):
        return fit
    fills = study.imputes or model.learner.raw_columns
    columns = [*terms.columns, *(model.scope.imputed if model.scope else ())]
    inputs = Inputs(columns, terms.lags, columns if fills else terms.may_be_missing)
    mean = None if study.fallback is False else partial(stand_in, known)
    return RecursiveFit(fit, len(candidates), inputs, back, mean)


_UNUSABLE = (
    "its formula has no value at one of its own forecasts, as when it takes the logarithm of a"
    " negative one"
)
