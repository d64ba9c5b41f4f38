"""The smooth part of what is minimised: deviance / (2 Σw), up to a constant."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np

from nestreport.models.solvers.path import Floats


class Objective(Protocol):
    """A convex function of the linear predictor `eta`. It applies any offset itself.

    No `eta` is changed in place, so an objective may keep what it worked out for the latest.
    """

    shift_invariant: bool  # adding a constant to `eta` changes nothing, as in a Cox model

    def start(self) -> float:
        """Return a first guess at the intercept."""

    def value(self, eta: Floats) -> float:
        """Return the objective."""

    def gradient(self, eta: Floats) -> Floats:
        """Return its derivative with respect to each element of `eta`."""

    def hessian(self, eta: Floats, x: Floats) -> Floats:
        """Return x' H x, where H holds its second derivatives with respect to `eta`."""


class Likelihood(ABC):
    """An objective that is a weighted mean over rows, so that H is diagonal."""

    shift_invariant = False

    def __init__(self, y: Floats, weights: Floats, offset: Floats | None = None) -> None:
        self.y, self.weights, self.offset = y, weights / weights.sum(), offset

    def start(self) -> float:
        """Match the mean response, under a log link."""
        mean = self.weights @ self.y
        expected = 1.0 if self.offset is None else self.weights @ np.exp(self.offset)
        return float(np.log(mean / expected)) if mean else 0.0

    def value(self, eta: Floats) -> float:
        return float(self.weights @ self._loss(self._with_offset(eta)))

    def gradient(self, eta: Floats) -> Floats:
        gradient = self._slope(self._with_offset(eta))
        gradient *= self.weights
        return gradient

    def hessian(self, eta: Floats, x: Floats) -> Floats:
        root: Floats = x * np.sqrt(self.curvatures(eta))[:, None]
        return root.T @ root

    def curvatures(self, eta: Floats) -> Floats:
        """Return the diagonal of H."""
        diagonal: Floats = self.weights * self._curvature(self._with_offset(eta))
        return diagonal

    def _with_offset(self, eta: Floats) -> Floats:
        return eta if self.offset is None else eta + self.offset

    @abstractmethod
    def _loss(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def _slope(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def _curvature(self, eta: Floats) -> Floats: ...


class Gaussian(Likelihood):
    """Identity link."""

    def start(self) -> float:
        return -float(self.gradient(np.zeros_like(self.y)).sum())

    def _loss(self, eta: Floats) -> Floats:
        return (eta - self.y) ** 2 / 2

    def _slope(self, eta: Floats) -> Floats:
        return eta - self.y

    def _curvature(self, eta: Floats) -> Floats:
        return np.ones_like(eta)


class Binomial(Likelihood):
    """Logit link. `y` holds proportions, and the weights include the numbers of trials."""

    def start(self) -> float:
        events, others = self.weights @ self.y, self.weights @ (1 - self.y)
        offset = 0.0 if self.offset is None else self.weights @ self.offset
        return float((np.log(events / others) if events and others else 0.0) - offset)

    def _loss(self, eta: Floats) -> Floats:
        return np.log1p(np.exp(-np.abs(eta))) + (np.maximum(eta, 0) - self.y * eta)

    def _slope(self, eta: Floats) -> Floats:
        slope = np.exp(-eta)  # in place from here, as this is the solver's innermost step
        slope += 1
        np.reciprocal(slope, out=slope)
        slope -= self.y
        return slope

    def _curvature(self, eta: Floats) -> Floats:
        odds: Floats = np.exp(-np.abs(eta))
        return odds / (1 + odds) ** 2

    def skew(self, eta: Floats) -> Floats:
        """Return the derivative of each log curvature."""
        return -np.tanh(self._with_offset(eta) / 2)


class Poisson(Likelihood):
    """Log link."""

    def _loss(self, eta: Floats) -> Floats:
        return np.exp(eta) - self.y * eta

    def _slope(self, eta: Floats) -> Floats:
        return np.exp(eta) - self.y

    def _curvature(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def skew(self, eta: Floats) -> Floats:
        return np.ones_like(eta)


def _exp(x: Floats) -> Floats:
    """Stay finite, so that multiplying by a response of 0 gives 0."""
    return np.exp(np.minimum(x, 700))


class Tweedie(Likelihood):
    """Log link, with variance proportional to mean ** power. Power 2 is the gamma family."""

    def __init__(
        self, y: Floats, weights: Floats, offset: Floats | None = None, *, power: float
    ) -> None:
        super().__init__(y, weights, offset)
        self.power = power

    def _loss(self, eta: Floats) -> Floats:
        def integral(rate: float) -> Floats:
            return _exp(rate * eta) / rate if rate else eta

        return integral(2 - self.power) - self.y * integral(1 - self.power)

    def _slope(self, eta: Floats) -> Floats:
        return np.exp((2 - self.power) * eta) - self.y * _exp((1 - self.power) * eta)

    def _curvature(self, eta: Floats) -> Floats:
        expected = np.exp((2 - self.power) * eta)
        observed = expected - (self.power - 1) * self._slope(eta)
        # Above power 2 the observed curvature can be negative.
        return np.maximum(observed, 1e-3 * expected)


class NegativeBinomial(Likelihood):
    """Log link, with variance mean + dispersion × mean², for a fixed dispersion above zero."""

    def __init__(
        self, y: Floats, weights: Floats, offset: Floats | None = None, *, dispersion: float
    ) -> None:
        super().__init__(y, weights, offset)
        self.dispersion = dispersion

    def _loss(self, eta: Floats) -> Floats:
        spread = np.log1p(self.dispersion * np.exp(eta))
        return (self.y + 1 / self.dispersion) * spread - self.y * eta

    def _slope(self, eta: Floats) -> Floats:
        mean = np.exp(eta)
        return (mean - self.y) / (1 + self.dispersion * mean)

    def _curvature(self, eta: Floats) -> Floats:
        mean = np.exp(eta)
        return mean * (1 + self.dispersion * self.y) / (1 + self.dispersion * mean) ** 2
