"""Quantile regression, solved exactly as a linear programme."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linprog

from nestreport.data.table import Floats
from nestreport.errors import FitError
from nestreport.models.base import Learner, State, Training
from nestreport.models.linear import LinearFit
from nestreport.models.scaling import Scaling
from nestreport.models.solvers.columns import independent_columns
from nestreport.models.solvers.path import Path
from nestreport.spec.models import ModelSpec
from nestreport.words import Message, say


def _solve(x: Floats, y: Floats, weight: Floats, quantile: float) -> Floats:
    """The dual has a constraint for each column, whose multipliers are the coefficients.

    statsmodels' QuantReg only nears the optimum, and misses it when `y` is small.
    """
    size = np.median(np.abs(y)) or np.abs(y).max() or 1.0
    bounds = np.outer(weight / weight.mean(), [quantile - 1, quantile]).tolist()
    found = linprog(-y / size, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=bounds)
    if not found.success:
        raise FitError("the solver did not converge")
    return np.asarray(-size * found.eqlin.marginals)


class QuantileLearner(Learner[ModelSpec]):
    def describe(self) -> Message:
        return say("quantile.phrase", quantile=self.study.quantile)

    def details(self) -> Message:
        return say("quantile.details")

    def fit(self, training: Training, points: Sequence[ModelSpec]) -> LinearFit:
        x, weight, intercept = training.x, training.outcomes.weight, training.encoding.intercept
        y = training.outcomes.observed - (0 if training.offset is None else training.offset)
        kept = independent_columns(x, weight, intercept)
        origin, level = Scaling.learn(x, weight).centre * intercept, np.median(y) * intercept
        columns = np.hstack([np.ones((len(y), int(intercept))), (x - origin)[:, kept]])
        scale = np.abs(columns).max(axis=0)
        path = Path.blank(origin, len(points))
        if len(scale):
            found = _solve(columns / scale, y - level, weight, self.study.quantile or 0) / scale
            path.intercepts[:] = level + found[0] * intercept
            path.coefficients[:, kept] = found[int(intercept) :]
        path.dropped[:] = ~np.isin(np.arange(x.shape[1]), kept)
        return LinearFit(path, "identity", intercept)

    def restore(self, state: State) -> LinearFit:
        return LinearFit.from_state(state)
