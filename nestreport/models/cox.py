"""Cox regression, with or without a penalty, predicting the risk of the event by a stated time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows
from nestreport.metrics.follow_up import merge_times
from nestreport.models.base import Features, Fit, State, Training
from nestreport.models.linear import LinearFit
from nestreport.models.penalties import PathLearner, penalty_of
from nestreport.models.solvers.cox import PartialLikelihood
from nestreport.models.solvers.glm import fit_glm
from nestreport.spec.models import ModelSpec
from nestreport.words import Text, say

DIVERGED = "the solver did not converge, as when the predictors put the events in perfect order"
SHORT_STRATUM = say("models.a_stratum_ends_early")


def _strata(features: Features) -> NDArray[np.str_]:
    """Each row's stratum, such as "strata(site) north"; empty if the formula has none."""
    labels, term = features.encoding.strata(features.rows), features.encoding.terms.strata
    if labels is None or term is None:
        return np.full(len(features.rows), "")
    return np.strings.add(f"{term.text} ", labels)


class CoxFit(Fit):
    """`baseline` is the log cumulative hazard: points × (each stratum, then any other)."""

    def __init__(self, linear: LinearFit, strata: list[str], baseline: Floats) -> None:
        self.linear, self.strata, self.baseline = linear, strata, baseline
        self.failures, self.notes = dict.fromkeys(linear.failures, DIVERGED), linear.notes

    def predict(self, features: Features) -> Floats:
        labels, position = np.unique(_strata(features), return_inverse=True)
        known = {label: column for column, label in enumerate(self.strata)}
        columns = np.array([known.get(label, -1) for label in labels.tolist()], dtype=np.intp)
        with np.errstate(over="ignore"):
            hazard = np.exp(self.linear.predict(features) + self.baseline[:, columns[position]])
        risk: Floats = -np.expm1(-hazard)
        return risk

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Log hazard ratios, then the baseline that turns them into a risk."""
        path = self.linear.path
        at_zero = self.baseline[0] + (path.intercepts[0] - path.coefficients[0] @ path.origin)
        return self.linear.coefficients(names) + [
            ("(Log baseline cumulative hazard" + (f": {label})" if label else ")"), value)
            for label, value in zip(self.strata, at_zero[:-1].tolist(), strict=True)
            if value > -np.inf
        ]

    def state(self) -> State:
        baseline = [value if value > -np.inf else None for value in self.baseline[0].tolist()]
        return {"linear": self.linear.state(), "strata": self.strata, "log_baseline": baseline}


class CoxLearner(PathLearner):
    @property
    def learned(self) -> tuple[Text, ...]:  # type: ignore[override]
        return (*super().learned, say("learned.baseline_hazard"))

    def details(self) -> Text:
        return say("models.cox_details", fit=super().details(), time=self.study.risk_time)

    def fit(self, training: Training, points: Sequence[ModelSpec]) -> CoxFit:
        outcomes, until = training.outcomes, self.study.risk_time or 0.0
        time, event = merge_times(outcomes.observed, [until]), outcomes.extra["status"] > 0
        labels, strata = np.unique(_strata(training), return_inverse=True)
        likelihood = PartialLikelihood(time, event, outcomes.weight, strata, training.offset)
        penalties, x = [penalty_of(point) for point in points], training.x
        free = self.unpenalized(training)
        if not any(penalty.amount for penalty in penalties):
            free = np.ones(x.shape[1], bool)
        if free is not None and free.any():
            lost = free.copy()
            lost[free] = ~likelihood.identified(x[:, free])
            x = np.where(lost, 0, x)  # the solver drops a constant column
        path = fit_glm(likelihood, x, outcomes.weight, penalties, unpenalized=free)

        baseline = np.array([likelihood.log_baseline(eta, until) for eta in path.predict(x)])
        shares = np.bincount(strata) / len(strata)
        average = np.logaddexp.reduce(baseline + np.log(shares), axis=1)
        linear = LinearFit(path, "identity", intercept=False)
        fit = CoxFit(linear, labels.tolist(), np.column_stack([baseline, average]))
        if _ends_early(time, strata, until):
            fit.notes = {at: [*fit.notes.get(at, []), SHORT_STRATUM] for at in range(len(points))}
        return fit

    def restore(self, state: State) -> CoxFit:
        strata = [str(label) for label in state["strata"]]
        logs = [-np.inf if value is None else float(value) for value in state["log_baseline"]]
        linear = LinearFit.from_state(state["linear"])
        return CoxFit(linear, strata, np.reshape(logs, (1, len(strata) + 1)))


def _ends_early(time: Floats, strata: Rows, until: float) -> bool:
    """Whether some stratum's baseline hazard has to be carried forward to `until`."""
    return not np.bincount(strata, time >= until).all()
