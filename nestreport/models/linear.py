"""Generalized linear models, with or without a ridge, lasso or elastic-net penalty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from nestreport.data.table import Floats
from nestreport.models.base import Features, Fit, State, Training
from nestreport.models.blocks import training_moments
from nestreport.models.penalties import PathLearner, penalty_of
from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.least_squares import fit_moments, fit_wide_ridge
from nestreport.models.solvers.objectives import Binomial, Gaussian, Objective, Poisson, Tweedie
from nestreport.models.solvers.path import Path, Penalty
from nestreport.spec.models import ModelSpec

REGRESSIONS = {
    "gaussian": "linear regression",
    "binomial": "logistic regression",
    "poisson": "Poisson regression",
    "gamma": "gamma regression with a log link",
    "tweedie": "Tweedie regression with a log link",
}
LINKS = {"gaussian": "identity", "binomial": "logit"}  # the rest are log


class LinearFit(Fit):
    """A path of coefficients, and the link that turns its linear predictor into a mean."""

    def __init__(self, path: Path, link: str, intercept: bool) -> None:
        self.path, self.link, self.intercept = path, link, intercept
        self.failures = dict.fromkeys(
            (~path.converged).nonzero()[0].tolist(), "the solver did not converge"
        )
        notes: dict[int, list[str]] = {}
        for note, flags in ("separation", path.separated), ("dropped columns", path.dropped.any(1)):
            for point in np.nonzero(flags)[0].tolist():
                notes.setdefault(point, []).append(note)
        self.notes = notes

    def predict(self, features: Features) -> Floats:
        linear = self.path.predict(features.x)
        if features.offset is not None:
            linear += features.offset
        if self.link == "identity":
            return linear
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-linear)) if self.link == "logit" else np.exp(linear)

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Dropped columns have no estimate, and are left out."""
        path = self.path
        estimates = list(zip(names, path.coefficients[0].tolist(), strict=True))
        if path.dropped[0].any():
            estimates = [estimates[column] for column in (~path.dropped[0]).nonzero()[0]]
        at_zero = float(path.intercepts[0] - path.coefficients[0] @ path.origin)
        return [("(Intercept)", at_zero)] * self.intercept + estimates

    def state(self) -> State:
        path = self.path
        return {
            "link": self.link,
            "intercept": self.intercept,
            "origin": path.origin.tolist(),
            "at_origin": float(path.intercepts[0]),
            "coefficients": path.coefficients[0].tolist(),
            "penalty": float(path.penalties[0]),
            "dropped": path.dropped[0].nonzero()[0].tolist(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        path = Path.blank(np.array(state["origin"], dtype=float), 1)
        path.intercepts[0], path.penalties[0] = state["at_origin"], state["penalty"]
        path.coefficients[0] = state["coefficients"]
        path.dropped[0, state["dropped"]] = True
        return cls(path, state["link"], state["intercept"])


class LinearLearner(PathLearner):
    """`glm`, `ridge`, `lasso` and `elastic_net` for the families in `REGRESSIONS`."""

    @property
    def regression(self) -> str:
        power = f" and variance power {self.study.power:g}" if self.study.power else ""
        return REGRESSIONS[str(self.study.family)] + power

    def fit(self, training: Training, points: Sequence[ModelSpec]) -> LinearFit:
        penalties = [penalty_of(point) for point in points]
        intercept = training.encoding.intercept
        if self.study.family == "gaussian":
            path = self._least_squares(training, penalties)
        else:
            path = self._solve(self._objective(training), training, penalties)
        return LinearFit(path, LINKS.get(str(self.study.family), "log"), intercept)

    def restore(self, state: State) -> LinearFit:
        return LinearFit.from_state(state)

    def _objective(self, training: Training) -> Objective:
        data = training.outcomes.observed, training.outcomes.weight, training.offset
        if self.study.family == "binomial":
            return Binomial(*data)
        if self.study.family == "poisson":
            return Poisson(*data)
        return Tweedie(*data, power=self.study.power or 2)

    def _solve(self, objective: Objective, training: Training, penalties: list[Penalty]) -> Path:
        return fit_glm(
            objective,
            training.x,
            training.outcomes.weight,
            penalties,
            unpenalized=self.unpenalized(training),
            intercept=training.encoding.intercept,
        )

    def _least_squares(self, training: Training, penalties: list[Penalty]) -> Path:
        """Use the cheapest method that is accurate for these rows."""
        intercept, unpenalized = training.encoding.intercept, self.unpenalized(training)
        wide = len(training.encoding.term_of_column) > 2 * len(training.rows)
        path = None
        if intercept and not wide:
            path = fit_moments(training_moments(training), penalties, unpenalized)
        if path:
            return path
        y, weights = training.outcomes.observed, training.outcomes.weight
        if training.offset is not None:
            y = y - training.offset
        if intercept and wide and unpenalized is None and self.spec.type == "ridge":
            amounts = np.array([penalty.amount for penalty in penalties])
            if path := fit_wide_ridge(training.x, y, weights, amounts):
                return path
        level = y[0] if intercept else 0.0  # so that a response near 1e9 loses no digits
        path = self._solve(Gaussian(y - level, weights), training, penalties)
        return replace(path, intercepts=path.intercepts + level)
