"""Likelihoods with the effects integrated out: exactly if Gaussian, else by Laplace's method."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from nestreport.errors import FitError
from nestreport.models.solvers.effects import Design, Equations
from nestreport.models.solvers.objectives import Binomial, Poisson
from nestreport.models.solvers.path import Floats

ITERATIONS = 100
PATIENCE = 10  # trials without a value; more mean that a variance is running off to infinity
CLOSE = 1e-6  # a Newton step in the linear predictor that leaves only rounding error


class Point(NamedTuple):
    value: float  # minus the log likelihood, up to a constant
    equations: Equations
    theta: Floats
    u: Floats  # the effects' mode


class Marginal(ABC):
    """Minus the log likelihood over the number of rows.

    Its parameters are asinh θ, then any fixed effects that are not integrated out. That is like θ
    near 0, so a variance can reach 0, and like log θ beyond, so it can cross orders of magnitude.
    """

    def __init__(self, design: Design) -> None:
        self.design, self._impossible = design, 0
        self._latest: tuple[bytes, Point] | None = None
        self._gradient: Floats | None = None

    @abstractmethod
    def _evaluate(self, theta: Floats, beta: Floats) -> Point: ...

    @abstractmethod
    def _slope(self, point: Point, beta: Floats) -> Floats:
        """Return the derivative by θ, then by the fixed effects."""

    def at(self, parameters: Floats) -> Point:
        if not self._latest or self._latest[0] != parameters.tobytes():
            count = self.design.parameters
            point = self._evaluate(np.sinh(parameters[:count]), parameters[count:])
            self._latest, self._gradient = (parameters.tobytes(), point), None
        return self._latest[1]

    def value(self, parameters: Floats) -> float:
        try:
            return self.at(parameters).value / self.design.rows
        except np.linalg.LinAlgError:
            self._impossible += 1
            if self._impossible > PATIENCE:
                raise FitError("the solver did not converge") from None
            return np.inf

    def gradient(self, parameters: Floats) -> Floats:
        try:
            point, count = self.at(parameters), self.design.parameters
        except np.linalg.LinAlgError:
            return parameters * np.nan
        if self._gradient is None:
            self._gradient = self._slope(point, parameters[count:]) / self.design.rows
            self._gradient[:count] *= np.cosh(parameters[:count])
        return self._gradient

    def hessian(self, parameters: Floats) -> Floats:
        """By differences of the exact gradient, which alone decides where the optimum is."""
        step, here = 1e-6, self.gradient(parameters)
        moves = parameters + step * np.eye(len(parameters))
        changes: Floats = np.array([self.gradient(moved) for moved in moves]) - here
        return (changes + changes.T) / (2 * step)


class Restricted(Marginal):
    """The Gaussian REML criterion. The design's free columns are the fixed ones and the response.

    The last pivot is then the root of the penalized sum of squares, which profiles the variance.
    """

    def __init__(self, design: Design, weights: Floats, fixed: int) -> None:
        super().__init__(design)
        self._reduced, self.freedom = design.reduce(weights), design.rows - fixed
        self._shares = np.append(np.ones(design.trailing - 1), self.freedom)

    def _evaluate(self, theta: Floats, beta: Floats) -> Point:
        equations = Equations(self.design, self._reduced, theta)
        u = np.append(equations.regression(), 0)
        return Point(equations.half_log_determinant(self._shares), equations, theta, u)

    def _slope(self, point: Point, beta: Floats) -> Floats:
        return point.equations.slope(self._shares)


class Laplace(Marginal):
    """With the fixed columns as `x`, this is glmer's criterion; with them in the design, mgcv's."""

    def __init__(
        self, design: Design, likelihood: Binomial | Poisson, total: float, x: Floats, u: Floats
    ) -> None:
        """`total` is the sum of the weights, and `u` a first guess at the mode."""
        super().__init__(design)
        self._likelihood, self._total, self._x, self._start = likelihood, total, x, u
        self._beside: Equations | None = None

    def _penalized(self, eta: Floats, u: Floats) -> float:
        return self._total * self._likelihood.value(eta) + float(self.design.prior @ u**2) / 2

    def _step(self, equations: Equations, theta: Floats, u: Floats, eta: Floats) -> Floats:
        totals = self.design.totals(-self._total * self._likelihood.gradient(eta))
        return equations.solve(self.design.scaled(theta, totals) - self.design.prior * u)

    def _evaluate(self, theta: Floats, beta: Floats) -> Point:
        """Find the mode by Newton's method."""
        design, likelihood, u, equations = self.design, self._likelihood, self._start, self._beside
        eta = self._x @ beta + design.predictor(theta, u)
        value = self._penalized(eta, u)

        def factored() -> Equations:
            return Equations(design, design.reduce(self._total * likelihood.curvatures(eta)), theta)

        for _ in range(ITERATIONS if np.isfinite(value) else 0):
            step = self._step(equations or factored(), theta, u, eta)
            move = design.predictor(theta, step)
            is_last = equations or np.abs(move).max() < CLOSE
            for length in 0.5 ** np.arange(40):
                trial = self._penalized(eta + length * move, u + length * step)
                if is_last or trial <= value + 1e-13 * abs(value):
                    break
            else:
                break
            u, eta, value = u + length * step, eta + length * move, trial
            if is_last:
                equations = factored()
                return Point(value + equations.half_log_determinant(), equations, theta, u)
        raise np.linalg.LinAlgError("the effects have no mode")

    def _slope(self, point: Point, beta: Floats) -> Floats:
        """The determinant moves with the weights, and those with the mode: `shift` carries that."""
        design, likelihood, (_, equations, theta, u) = self.design, self._likelihood, point
        eta = self._x @ beta + design.predictor(theta, u)
        weights = self._total * likelihood.curvatures(eta)
        # Large counts magnify the mode's rounding error; one more step takes it out again.
        moved = design.predictor(theta, self._step(equations, theta, u, eta))
        residuals = -self._total * likelihood.gradient(eta) - weights * moved
        pull = weights * likelihood.skew(eta) * equations.variances() / 2
        shift = equations.solve(design.scaled(theta, design.totals(pull)))
        by_row = pull - residuals - weights * design.predictor(theta, shift)
        slope = equations.slope() + design.slope(design.totals(by_row), u)
        return np.append(slope + design.slope(design.totals(residuals), shift), by_row @ self._x)

    def hessian(self, parameters: Floats) -> Floats:
        """Later points start from this one's mode; those a difference away need only one step."""
        if np.isfinite(self.value(parameters)):
            _, self._beside, _, self._start = self.at(parameters)
        hessian, self._beside = super().hessian(parameters), None
        return hessian
