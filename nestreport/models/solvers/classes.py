"""The multinomial and cumulative-logit likelihoods, and their penalty paths."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from nestreport.models.solvers.basis import Basis
from nestreport.models.solvers.newton import Descent, Units
from nestreport.models.solvers.path import Flags, Floats, Leg, Path, Penalty, Positions, legs
from nestreport.models.solvers.smooth import descend

SEPARATED = 1e-8  # curvature: the likelihood goes this flat only far along a separating direction


class Observed(NamedTuple):
    classes: Positions  # numbered from 0, and every number occurs
    weights: Floats  # summing to 1
    offset: Floats
    intercept: bool


class ClassLikelihood(ABC):
    """Minus the mean log likelihood, of parameters among which the unpenalized come first."""

    def __init__(self, x: Floats, free: int, observed: Observed) -> None:
        self.x, self.free, self.observed = x, free, observed
        self.shares = np.bincount(observed.classes, observed.weights)

    @abstractmethod
    def start(self) -> Floats: ...

    @abstractmethod
    def equations(self, parameters: Floats) -> Floats:
        """Each linear predictor's coefficients of `x`."""

    @abstractmethod
    def value(self, parameters: Floats) -> float: ...

    @abstractmethod
    def gradient(self, parameters: Floats) -> Floats: ...

    @abstractmethod
    def hessian(self, parameters: Floats) -> Floats: ...

    @abstractmethod
    def corner(self, parameters: Floats) -> float:
        """The Hessian's first entry, at far less than its cost."""

    def unique(self, equations: Floats) -> Floats:
        """Choose among the lasso's equally good solutions. The first axis is of equations."""
        return equations


class Multinomial(ClassLikelihood):
    """One equation for each class; the probabilities are proportional to their exponentials.

    Only differences between equations matter, so the first's unpenalized coefficients are 0. As
    in glmnet, every class has its own penalized ones, and the order of classes changes nothing.
    """

    def __init__(self, x: Floats, free: int, observed: Observed) -> None:
        super().__init__(x, free, observed)
        self._is_class = np.arange(len(self.shares))[:, None] == observed.classes
        self._shape = len(self.shares), x.shape[1]
        cells = np.arange(np.prod(self._shape)).reshape(self._shape)
        self._cells = np.append(cells[1:, :free], cells[:, free:])
        self._latest: tuple[Floats | None, Floats] = None, np.empty(0)

    def start(self) -> Floats:
        beta = np.zeros(self._shape)
        if self.observed.intercept:
            beta[:, 0] = np.log(self.shares / self.shares[0])
        return beta.take(self._cells)

    def equations(self, parameters: Floats) -> Floats:
        beta = np.zeros(self._shape)
        beta.put(self._cells, parameters)
        return beta

    def unique(self, equations: Floats) -> Floats:
        """Any shift of a column between its two middle classes keeps both fit and penalty.

        The least sum of squares decides, as it does in an elastic net that is nearly a lasso.
        """
        penalized, count = equations[..., self.free :], len(equations)
        middle = np.sort(penalized, axis=0)[[(count - 1) // 2, count // 2]]
        penalized -= penalized.mean(axis=0).clip(*middle)
        return equations

    def _logs(self, parameters: Floats) -> Floats:
        """As SciPy's `log_softmax`, but in place."""
        logs: Floats = self.equations(parameters) @ self.x.T
        logs -= logs.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        return logs

    def _probabilities(self, parameters: Floats) -> Floats:
        """The latest are kept, since a descent asks for both derivatives at one point."""
        if self._latest[0] is not parameters:
            self._latest = parameters, np.exp(self._logs(parameters))
        return self._latest[1]

    def value(self, parameters: Floats) -> float:
        return -float((self._logs(parameters) * self._is_class).sum(0) @ self.observed.weights)

    def gradient(self, parameters: Floats) -> Floats:
        residuals: Floats = self._probabilities(parameters) - self._is_class
        residuals *= self.observed.weights
        return (residuals @ self.x).take(self._cells)

    def hessian(self, parameters: Floats) -> Floats:
        p, blocks = self._probabilities(parameters), np.empty(self._shape * 2)
        for j, k in combinations_with_replacement(range(len(p)), 2):
            covariance = self.observed.weights * p[j] * ((j == k) - p[k])
            blocks[j, :, k] = blocks[k, :, j] = (self.x.T * covariance) @ self.x
        return blocks.reshape(2 * [len(p) * self.x.shape[1]])[np.ix_(self._cells, self._cells)]

    def corner(self, parameters: Floats) -> float:
        equation, column = divmod(int(self._cells[0]), self._shape[1])
        p = self._probabilities(parameters)[equation]
        return float((self.observed.weights * p * (1 - p)) @ self.x[:, column] ** 2)


def between(lower: Floats, upper: Floats) -> Floats:
    """The logistic distribution's mass between two points, accurate in either tail."""
    mass: Floats = expit(upper) * expit(-lower) * -np.expm1(lower - upper)
    return mass


class CumulativeLogit(ClassLikelihood):
    """Equation k is logit Pr(class > k). The parameters are the intercepts, then shared slopes."""

    def __init__(self, x: Floats, free: int, observed: Observed) -> None:
        super().__init__(x, free, observed)
        self._count = len(self.shares) - 1
        # How the equations for passing a row's class, and for reaching it, use the parameters.
        lower, upper = (
            np.column_stack([equation[:, None] == np.arange(self._count), x[:, 1:]])
            for equation in (observed.classes, observed.classes - 1)
        )
        self._designs = lower, upper, upper - lower

    def start(self) -> Floats:
        level = self.observed.weights @ self.observed.offset
        intercepts = -logit(self.shares.cumsum()[:-1]) - level
        return np.append(intercepts, np.zeros(self.x.shape[1] - 1))

    def equations(self, parameters: Floats) -> Floats:
        intercepts, slopes = np.split(parameters, [self._count])
        return np.column_stack([intercepts, np.tile(slopes, (self._count, 1))])

    def _ends(self, parameters: Floats) -> tuple[Floats, Floats]:
        intercepts = np.concatenate([[np.inf], parameters[: self._count], [-np.inf]])
        linear = self.x[:, 1:] @ parameters[self._count :] + self.observed.offset
        classes = self.observed.classes
        return intercepts[classes + 1] + linear, intercepts[classes] + linear

    def value(self, parameters: Floats) -> float:
        return -float(self.observed.weights @ np.log(between(*self._ends(parameters))))

    def gradient(self, parameters: Floats) -> Floats:
        """Each of the three factors in `between` gives a term, here and in the Hessian."""
        lower, upper = self._ends(parameters)
        slopes = expit(lower), -expit(-upper), -1 / np.expm1(upper - lower)
        terms = zip(self._designs, slopes, strict=True)
        return np.asarray(sum((self.observed.weights * slope) @ x for x, slope in terms))

    def hessian(self, parameters: Floats, columns: slice = slice(None)) -> Floats:
        lower, upper = self._ends(parameters)
        narrow = 1 / np.expm1(upper - lower)
        bends = expit(lower) * expit(-lower), expit(upper) * expit(-upper), narrow * (1 + narrow)
        terms = zip((x[:, columns] for x in self._designs), bends, strict=True)
        return np.asarray(sum((x.T * (self.observed.weights * bend)) @ x for x, bend in terms))

    def corner(self, parameters: Floats) -> float:
        return float(self.hessian(parameters, slice(1)).item())


class _OfParameters:
    """A likelihood as an `Objective`, for `Descent` to minimise over an identity matrix."""

    shift_invariant = False

    def __init__(self, likelihood: ClassLikelihood, is_separated: bool) -> None:
        self.likelihood, self._is_separated = likelihood, is_separated

    def start(self) -> float:
        return 0.0

    def value(self, eta: Floats) -> float:
        return self.likelihood.value(eta)

    def gradient(self, eta: Floats) -> Floats:
        return self.likelihood.gradient(eta)

    def hessian(self, eta: Floats, x: Floats) -> Floats:
        if x.shape[1] == 1 and not self._is_separated:  # the entry by which `Descent` rescales
            return np.full((1, 1), self.likelihood.corner(eta))
        return x.T @ self.likelihood.hessian(eta) @ x


@np.errstate(all="ignore")  # a trial step may overflow; the line search rejects it
def fit_classes(
    kind: type[ClassLikelihood],
    x: Floats,
    observed: Observed,
    penalties: Sequence[Penalty],
    unpenalized: Flags | None,
) -> list[Path]:
    """Return a path for each equation. Raises `FitError` if the unpenalized terms have no fit."""
    paths: list[Path] = []
    for leg, free in legs(penalties, unpenalized, x.shape[1]):
        basis = Basis(x, observed.weights, observed.intercept, ~free)
        base = kind(basis.x[:, : basis.free], basis.free, observed)
        start, curvature = descend(base, base.start())
        # Under separation the last bits decide where a fit stops, so it takes no shortcut that
        # would round otherwise than in stored runs. Products are twice as fast by columns.
        separated = curvature < SEPARATED
        whole = kind(basis.x if separated else np.asfortranarray(basis.x), basis.free, observed)
        amounts, solutions = _follow(leg, whole, start, separated)
        equations = np.stack([whole.equations(solution) for solution in solutions], axis=1)
        equations = whole.unique(equations) if leg.l1_ratio == 1 else equations
        paths = paths or [Path.blank(basis.origin, len(penalties)) for _ in equations]
        for path, beta in zip(paths, equations, strict=True):
            basis.fill(path, leg.positions, beta)
            path.penalties[leg.positions] = amounts
            path.separated[leg.positions] = separated
    return paths


def _follow(
    leg: Leg, likelihood: ClassLikelihood, start: Floats, is_separated: bool
) -> tuple[Floats, Floats]:
    """Return the absolute penalties, and the parameters under each; NaN where they failed."""
    free, size = len(start), len(likelihood.start())
    solutions = np.tile(np.append(start, np.zeros(size - free)), (len(leg.amounts), 1))
    steepest = float(np.abs(likelihood.gradient(solutions[0])[free:]).max(initial=0))
    amounts = leg.absolute(steepest)
    if steepest > 1e-11:  # else nothing is penalized, or nothing is left to explain
        objective = _OfParameters(likelihood, is_separated)
        descent = Descent(objective, np.eye(size), free, Units(1.0, 0.25, 1.0))
        point = descent.at(solutions[0].copy())
        for solution, amount in zip(solutions, amounts.tolist(), strict=True):
            solved = descent.solve(point, amount * leg.l1_ratio, amount * (1 - leg.l1_ratio))
            point, solution[:] = solved or point, solved.beta if solved else np.nan
    return amounts, solutions
