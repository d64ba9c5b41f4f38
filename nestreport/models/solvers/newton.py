"""Proximal Newton descent on standardized columns, with a line search and an optimality check."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from nestreport.models.solvers.objectives import Objective
from nestreport.models.solvers.path import EPSILON, Floats, accuracy
from nestreport.models.solvers.quadratic import (
    Curvature,
    Gram,
    Revisable,
    Root,
    minimise,
    violation,
)

ITERATIONS = 200
FAINT = 1e-6  # a penalty too weak to make up for the digits that cross-products lose


class Units(NamedTuple):
    """Typical sizes of an objective's derivatives, which make tolerances free of scale."""

    slope: float
    curvature: float
    predictor: float  # 1 on a log or logit scale; 0 where the response's own unit applies

    def strength(self, l1: float, l2: float) -> float:
        return l1 / self.slope + l2 / self.curvature

    def tolerance(self, beta: Floats, l1: float, l2: float) -> float:
        rounding = 4 * EPSILON * self.curvature * (self.predictor + float(blas.dasum(beta)))
        return self.slope * accuracy(self.strength(l1, l2)) + rounding


class Point(NamedTuple):
    beta: Floats
    eta: Floats
    gradient: Floats


class Descent:
    """Solves for one penalty after another, reusing a Hessian for as long as it works well."""

    def __init__(self, objective: Objective, x: Floats, free: int, units: Units) -> None:
        self.objective, self.x, self.free, self.units = objective, x, free, units
        self._curvature: Curvature | None = None
        self._corner = 0.0  # the Hessian's first entry, when last measured

    def at(self, beta: Floats) -> Point:
        eta = self.x @ beta
        return Point(beta, eta, self.objective.gradient(eta) @ self.x)

    def assume(self, hessian: Floats) -> Gram:
        """Use this Hessian for as long as it works."""
        self._curvature, self._corner = Gram(hessian, self.free), hessian[0, 0]
        return self._curvature

    def solve(self, point: Point, l1: float, l2: float) -> Point | None:
        """Return the optimum, starting from `point`, or None if it was not reached."""
        error = least = violation(point.gradient, point.beta, self.free, l1, l2)
        for _ in range(ITERATIONS):
            tolerance = self.units.tolerance(point.beta, l1, l2)
            if error <= tolerance:
                return point
            fresh = self._curvature is None
            curvature = self._curvature or self._measure(point.eta, l1, l2)
            try:
                beta = minimise(curvature, point.gradient, point.beta, l1, l2, tolerance / 2)
            except np.linalg.LinAlgError:
                beta = np.full_like(point.beta, np.nan)
            stride = np.abs(beta - point.beta).max()
            if fresh and stride < 1e-14 * np.abs(beta).max() and error < 1e-8 * self.units.slope:
                return point  # as near as floating point allows
            moved = self.at(beta)
            remaining = violation(moved.gradient, beta, self.free, l1, l2)
            self._curvature = curvature if remaining < 0.2 * error else None
            if isinstance(self._curvature, Revisable):
                self._revise(self._curvature, point, moved, stride)
            # A short step that halves the least error so far needs no other proof of progress.
            if not (remaining < least / 2 and stride < 0.5):
                if (searched := self._search(point, moved, l1, l2)) is None and fresh:
                    break
                moved = searched or point
                remaining = violation(moved.gradient, moved.beta, self.free, l1, l2)
            point, error, least = moved, remaining, min(least, remaining)
        self._curvature = None
        return None

    def _revise(self, gram: Revisable, point: Point, moved: Point, stride: float) -> None:
        """Keep a Hessian useful at far less than the cost of measuring it again."""
        factor = 1.0
        if stride > 1e-3:
            # Most of its change along a path is one common factor, which any column shows.
            corner = self.objective.hessian(moved.eta, self.x[:, :1]).item()
            factor = corner / self._corner if corner / 2 < self._corner < corner * 2 else 1
            self._corner = corner
        gram.revise(factor, moved.beta - point.beta, moved.gradient - point.gradient)

    def _search(self, point: Point, full: Point, l1: float, l2: float) -> Point | None:
        """Halve the step from `point` to `full` until the objective falls enough (Armijo)."""

        def penalty(beta: Floats) -> float:
            penalized = beta[self.free :]
            return float(l1 * np.abs(penalized).sum() + l2 / 2 * (penalized @ penalized))

        step, change = full.beta - point.beta, full.eta - point.eta
        before = self.objective.value(point.eta) + penalty(point.beta)
        promised = point.gradient @ step + penalty(full.beta) - penalty(point.beta)
        rounding = 1e-14 * (abs(before) + self.units.slope * np.abs(point.beta).sum())
        for halvings in range(60):
            length = 0.5**halvings
            beta = point.beta + length * step
            after = self.objective.value(point.eta + length * change) + penalty(beta)
            if after <= before + 1e-4 * length * promised + rounding:
                return self.at(beta) if halvings else full
        self._curvature = None
        return None

    def _measure(self, eta: Floats, l1: float, l2: float) -> Curvature:
        rows, count = self.x.shape
        faint = count > self.free and self.units.strength(l1, l2) < FAINT
        if count <= 2 * rows and not faint:
            return self.assume(self.objective.hessian(eta, self.x))
        basis, coordinates = (np.eye(rows), self.x) if rows < count else np.linalg.qr(self.x)
        values, vectors = np.linalg.eigh(self.objective.hessian(eta, basis))
        return Root((vectors * np.sqrt(np.maximum(values, 0))).T @ coordinates, self.free)


class ScreenedDescent(Descent):
    """For a lasso with more columns than rows: works on a few columns, then checks them all."""

    def solve(self, point: Point, l1: float, l2: float) -> Point | None:
        rows = len(self.x)
        for _ in range(ITERATIONS):
            error = violation(point.gradient, point.beta, self.free, l1, l2)
            if error <= 2 * self.units.tolerance(point.beta, l1, l2):
                return point
            priority = np.where(point.beta == 0, np.abs(point.gradient), np.inf)
            priority[: self.free] = np.inf
            held, wanted = int(np.sum(priority == np.inf)), int(np.sum(priority > l1))
            room = min(wanted + 10, held + max(rows, held) // 2 + 1, len(priority))
            chosen = np.sort(np.argpartition(-priority, room - 1)[:room])
            descent = Descent(self.objective, self.x[:, chosen], self.free, self.units)
            start = Point(point.beta[chosen], point.eta, point.gradient[chosen])
            if (solved := descent.solve(start, l1, l2)) is None:
                break
            beta = np.zeros_like(point.beta)
            beta[chosen] = solved.beta
            point = Point(beta, solved.eta, self.objective.gradient(solved.eta) @ self.x)
        return None
