"""Cox regression, with or without a penalty, predicting the risk of the event by stated times."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows
from nestreport.families.reading import spelled
from nestreport.metrics.follow_up import merge_times
from nestreport.models.base import Features, Fit, State, Training
from nestreport.models.linear import LinearFit
from nestreport.models.penalties import PathLearner, penalty_of
from nestreport.models.solvers.cox import PartialLikelihood
from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.incidence import cumulative_incidence, turning_times
from nestreport.spec.models import ModelSpec
from nestreport.words import Text, say

DIVERGED = "the solver did not converge, as when the predictors put the events in perfect order"
SHORT_STRATUM = say("models.a_stratum_ends_early")


def strata_of(features: Features) -> tuple[list[str], Rows]:
    """The strata, such as "strata(site) north", and each row's. With none, one label is empty."""
    labels, term = features.encoding.strata(features.rows), features.encoding.terms.strata
    if labels is None or term is None:
        return [""], np.zeros(len(features.rows), np.intp)
    present, codes = np.unique(labels, return_inverse=True)
    return [f"{term.text} {label}" for label in present.tolist()], codes


class Hazard:
    """One cause's. `baseline` is the log cumulative hazard: points × strata × times.

    After the training set's strata comes their average, which serves for any other.
    """

    def __init__(self, linear: LinearFit, strata: list[str], baseline: Floats) -> None:
        self.linear, self.strata, self.baseline = linear, strata, baseline

    def columns(self, features: Features) -> Rows:
        """Each row's place among the strata."""
        labels, position = strata_of(features)
        known = {label: column for column, label in enumerate(self.strata)}
        return np.array([known.get(label, -1) for label in labels], np.intp)[position]

    def state(self) -> State:
        """A baseline at one time is a flat list."""
        logs = self.baseline[0, :, 0] if self.baseline.shape[2] == 1 else self.baseline[0]
        baseline = np.where(logs > -np.inf, logs, np.array(None)).tolist()
        return {"linear": self.linear.state(), "strata": self.strata, "log_baseline": baseline}

    @classmethod
    def from_state(cls, state: State) -> Self:
        strata = [str(label) for label in state["strata"]]
        logs = np.nan_to_num(np.array(state["log_baseline"], dtype=float), nan=-np.inf)
        return cls(
            LinearFit.from_state(state["linear"]), strata, logs.reshape(1, len(strata) + 1, -1)
        )


class CoxFit(Fit):
    """The event's hazard, with its baseline at the risk times."""

    def __init__(self, hazard: Hazard, times: list[float]) -> None:
        self.hazard, self.times = hazard, times
        self.failures = dict.fromkeys(hazard.linear.failures, DIVERGED)
        self.notes = hazard.linear.notes

    def predict(self, features: Features) -> Floats:
        baseline = self.hazard.baseline[:, self.hazard.columns(features)]
        with np.errstate(over="ignore"):
            risk = -np.expm1(-np.exp(self.hazard.linear.predict(features)[..., None] + baseline))
        return np.asarray(risk if self.times[1:] else risk[..., 0])

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Log hazard ratios, then the baseline that turns them into a risk."""
        hazard, path = self.hazard, self.hazard.linear.path
        at_zero = hazard.baseline[0] + (path.intercepts[0] - path.coefficients[0] @ path.origin)
        when = [f" at {spelled(time)}" for time in self.times] if self.times[1:] else [""]
        return hazard.linear.coefficients(names) + [
            (f"(Log baseline cumulative hazard{at}" + (f": {label})" if label else ")"), value)
            for label, values in zip(hazard.strata, at_zero[:-1].tolist(), strict=True)
            for at, value in zip(when, values, strict=True)
            if value > -np.inf
        ]

    def state(self) -> State:
        return self.hazard.state()


class CompetingFit(Fit):
    """Each cause's hazard, the event's first. `stops` are the risk times' places in a baseline."""

    def __init__(self, hazards: dict[str, Hazard], stops: list[int]) -> None:
        self.hazards, self.stops, self.hazard = hazards, stops, next(iter(hazards.values()))
        notes: dict[int, list[Text]] = {}
        self.failures, self.notes = {}, notes
        for cause, hazard in hazards.items():
            why = f"for the cause {cause}, {DIVERGED}, or it has too few events"
            self.failures = dict.fromkeys(hazard.linear.failures, why) | self.failures
            for point, found in hazard.linear.notes.items():
                notes[point] = list(dict.fromkeys([*notes.get(point, []), *found]))

    def predict(self, features: Features) -> Floats:
        hazards = list(self.hazards.values())
        linear = np.stack([one.linear.predict(features) for one in hazards], axis=-1)
        columns, risk = (
            self.hazard.columns(features),
            np.empty((*linear.shape[:2], len(self.stops))),
        )
        for stratum in np.unique(columns).tolist():
            rows = (columns == stratum).nonzero()[0]
            for point in range(len(linear)):
                baseline = np.array([one.baseline[point, stratum] for one in hazards])
                risk[point, rows] = cumulative_incidence(linear[point, rows], baseline, self.stops)
        return risk if self.stops[1:] else risk[..., 0]

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Each cause's log hazard ratios."""
        return [
            (f"{cause}: {name}", value)
            for cause, hazard in self.hazards.items()
            for name, value in hazard.linear.coefficients(names)
        ]

    def state(self) -> State:
        causes = [{"cause": cause, **one.state()} for cause, one in self.hazards.items()]
        return {"causes": causes, "stops": self.stops}


class CoxLearner(PathLearner):
    @property
    def learned(self) -> tuple[Text, ...]:  # type: ignore[override]
        return (*super().learned, say("learned.baseline_hazard"))

    @property
    def causes(self) -> list[str]:
        """By status, from 1; none unless they compete."""
        named = [self.study.event, *self.study.competing] if self.study.competing else []
        return [spelled(one) for one in named if one is not None]

    def details(self) -> Text:
        times = self.study.risk_times
        time = None if times[1:] else times[0]
        return say("models.cox_details", fit=super().details(), time=time, causes=self.causes)

    def fit(self, training: Training, points: Sequence[ModelSpec]) -> Fit:
        times, status = self.study.risk_times, training.outcomes.extra["status"]
        time = merge_times(training.outcomes.observed, times)
        fit: Fit
        if self.causes:
            until = turning_times(time, status, times)
            hazards = {
                cause: self._hazard(training, points, time, status == code, until)
                for code, cause in enumerate(self.causes, 1)
                if code in status
            }
            fit = CompetingFit(hazards, until.searchsorted(times).tolist())
        else:
            fit = CoxFit(self._hazard(training, points, time, status == 1, np.array(times)), times)
        strata = strata_of(training)[1]
        if not np.bincount(strata, time >= times[-1]).all():  # its baseline is carried forward
            fit.notes = {at: [*fit.notes.get(at, []), SHORT_STRATUM] for at in range(len(points))}
        return fit

    def _hazard(
        self,
        training: Training,
        points: Sequence[ModelSpec],
        time: Floats,
        event: NDArray[np.bool_],
        until: Floats,
    ) -> Hazard:
        weight = training.outcomes.weight
        labels, strata = strata_of(training)
        likelihood = PartialLikelihood(time, event, weight, strata, training.offset)
        penalties, x = [penalty_of(point) for point in points], training.x
        free = self.unpenalized(training)
        if not any(penalty.amount for penalty in penalties):
            free = np.ones(x.shape[1], bool)
        if free is not None and free.any():
            lost = free.copy()
            lost[free] = ~likelihood.identified(x if free.all() else x[:, free])
            x = np.where(lost, 0, x) if lost.any() else x  # the solver drops a constant column
        path = fit_glm(likelihood, x, weight, penalties, unpenalized=free)

        baseline = np.array([likelihood.log_baseline(eta, until) for eta in path.predict(x)])
        shares = np.bincount(strata)[:, None] / len(strata)
        average = np.logaddexp.reduce(baseline + np.log(shares), axis=1, keepdims=True)
        linear = LinearFit(path, "identity", intercept=False)
        return Hazard(linear, labels, np.concatenate([baseline, average], axis=1))

    def restore(self, state: State) -> Fit:
        if "causes" not in state:
            return CoxFit(Hazard.from_state(state), self.study.risk_times)
        hazards = {str(one["cause"]): Hazard.from_state(one) for one in state["causes"]}
        return CompetingFit(hazards, [int(stop) for stop in state["stops"]])
