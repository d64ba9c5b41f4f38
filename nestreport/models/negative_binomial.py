"""Negative binomial regression, with its dispersion estimated in each training set."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma

from nestreport.data.table import Floats
from nestreport.errors import FitError
from nestreport.models.base import State, Training
from nestreport.models.large_factor import codes_from, fit_unpenalized, linear_predictor
from nestreport.models.linear import LinearFit
from nestreport.models.penalties import PathLearner, penalty_of
from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.objectives import Likelihood, NegativeBinomial, Poisson
from nestreport.models.solvers.path import Path
from nestreport.spec.models import ModelSpec, Penalized
from nestreport.words import Text, say

ALTERNATIONS = 100
NEGLIGIBLE = 1e-8  # variance beyond the Poisson's, relative to it
LARGEST = 1e12
POISSON = say("models.no_overdispersion")


def _digamma_less_log(x: Floats | float) -> Floats:
    """The series keeps the digits that subtracting would lose near the Poisson limit."""
    series = -1 / (2 * x) - 1 / (12 * x**2) + 1 / (120 * x**4)
    return np.where(x > 100, series, digamma(x) - np.log(x))


def likeliest_dispersion(y: Floats, mean: Floats, weights: Floats) -> float:
    """The α, in variance = mean + α × mean², that maximises the likelihood at these means."""

    def slope(log_dispersion: float) -> float:
        """Of the log likelihood in θ = 1 / α, so negative while α is too small."""
        theta = np.exp(-log_dispersion)
        excess = (y - mean) / (theta + mean)
        log_ratio = np.where(excess > -0.5, np.log1p(excess), np.log((theta + y) / (theta + mean)))
        gain = _digamma_less_log(theta + y) - _digamma_less_log(theta)
        return float(weights @ (log_ratio - excess + gain))

    least = np.log(1e-6 / mean.max())
    if not y.any() or slope(least) >= 0:
        return 0.0
    if not slope(np.log(LARGEST)) > 0:
        raise FitError("the dispersion has no finite estimate")
    return float(np.exp(brentq(slope, least, np.log(LARGEST), xtol=1e-11)))


class NegativeBinomialFit(LinearFit):
    def __init__(self, path: Path, intercept: bool, dispersion: float) -> None:
        super().__init__(path, "log", intercept)
        self.dispersion = dispersion
        if not dispersion:
            self.notes = {
                at: [*self.notes.get(at, []), POISSON] for at in range(len(path.penalties))
            }

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        return [*super().coefficients(names), ("(Dispersion α)", self.dispersion)]

    def state(self) -> State:
        return super().state() | {"dispersion": self.dispersion}


class NegativeBinomialLearner(PathLearner):
    @property
    def learned(self) -> tuple[Text, ...]:  # type: ignore[override]
        return (*super().learned, say("learned.dispersion"))

    @property
    def codes_from(self) -> float:  # type: ignore[override]
        return codes_from(self.spec, self.study)

    def details(self) -> Text:
        penalized = isinstance(self.spec, Penalized)
        return say("models.negative_binomial_details", fit=super().details(), penalized=penalized)

    def fit(self, training: Training, points: Sequence[ModelSpec]) -> NegativeBinomialFit:
        intercept, free = training.encoding.intercept, self.unpenalized(training)
        if not isinstance(self.spec, Penalized):
            dispersion, path = _alternate(training, least=self.codes_from)
            return NegativeBinomialFit(path, intercept, dispersion)
        dispersion, _ = _alternate(training, training.x[:, slice(0) if free is None else free])
        path = fit_glm(
            _objective(training, dispersion),
            training.x,
            training.outcomes.weight,
            [penalty_of(point) for point in points],
            unpenalized=free,
            intercept=intercept,
        )
        return NegativeBinomialFit(path, intercept, dispersion)

    def restore(self, state: State) -> NegativeBinomialFit:
        linear = LinearFit.from_state(state)
        return NegativeBinomialFit(linear.path, linear.intercept, float(state["dispersion"]))


def _objective(training: Training, dispersion: float) -> Likelihood:
    data = training.outcomes.observed, training.outcomes.weight, training.offset
    return NegativeBinomial(*data, dispersion=dispersion) if dispersion else Poisson(*data)


def _alternate(
    training: Training, x: Floats | None = None, least: float = np.inf
) -> tuple[float, Path]:
    """From a Poisson fit, update the dispersion and the coefficients in turn, like R's glm.nb.

    `x` has the columns to use, if not all of them. `least` is as in `fit_unpenalized`.
    """
    y, weights, dispersion = training.outcomes.observed, training.outcomes.weight, 0.0
    offset = 0.0 if training.offset is None else training.offset
    for _ in range(ALTERNATIONS):
        objective = _objective(training, dispersion)
        if x is None:
            path = fit_unpenalized(objective, training, least)
        else:
            path = fit_glm(objective, x, weights, intercept=training.encoding.intercept)
        if not path.converged[0]:
            break
        linear = linear_predictor(path, training) if x is None else path.predict(x)
        mean = np.exp(linear[0] + offset)
        updated = likeliest_dispersion(y, mean, weights)
        if abs(updated - dispersion) <= NEGLIGIBLE * (dispersion + 1 / mean.max()):
            return dispersion, path
        dispersion = updated
    raise FitError("the solver did not converge")
