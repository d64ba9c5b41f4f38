"""Minimise a quadratic plus an elastic-net penalty exactly, by an active-set method."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
from scipy.linalg import blas, lapack

from nestreport.models.solvers.path import Floats, Positions

# Added to the diagonal, relative to its largest entry, so that duplicate columns can be factored.
# It shortens a step slightly and does not move the optimum.
DAMPING = 1e-13


class Curvature(Protocol):
    """A Hessian H, whose first `free` columns are unpenalized."""

    free: int

    def times(self, step: Floats) -> Floats:
        """Return H @ step."""

    def solve(self, active: Positions, l2: float, target: Floats) -> Floats:
        """Solve (H + ridge) step = target among the `active` columns."""


class Revisable(ABC):
    """A curvature that can learn from the steps taken with it."""

    @abstractmethod
    def revise(self, factor: float, step: Floats, change: Floats) -> None:
        """Rescale, then match the `change` in gradient seen over `step` (a BFGS update)."""


class Gram(Revisable):
    """A Hessian held whole. The latest factorization is kept, since it is often needed again."""

    def __init__(self, matrix: Floats, free: int) -> None:
        self.matrix, self.free = matrix, free
        self._damping = DAMPING * matrix.diagonal().max()
        self._factored: tuple[bytes, float] | None = None
        self._triangle = matrix

    def times(self, step: Floats) -> Floats:
        return self.matrix @ step

    def solve(self, active: Positions, l2: float, target: Floats) -> Floats:
        if self._factored != (key := (active.tobytes(), l2)):
            is_whole = len(active) == len(self.matrix)
            block = self.matrix.copy() if is_whole else self.matrix.take(active, 0).take(active, 1)
            diagonal = block.reshape(-1)[:: len(active) + 1]
            diagonal += self._damping
            diagonal[self.free :] += l2
            self._triangle, failed = lapack.dpotrf(block.T, lower=1, overwrite_a=1, clean=0)
            if failed:
                raise np.linalg.LinAlgError("The Hessian is not positive definite.")
            self._factored = key
        step: Floats = lapack.dpotrs(self._triangle, target, lower=1)[0]
        return step

    def revise(self, factor: float, step: Floats, change: Floats) -> None:
        if factor != 1:
            self.matrix *= factor
        expected = self.matrix @ step
        seen, assumed = change @ step, expected @ step
        if seen > 0 and assumed > 0:
            matrix = blas.dger(1 / seen, change, change, a=self.matrix.T, overwrite_a=1)
            self.matrix = blas.dger(-1 / assumed, expected, expected, a=matrix, overwrite_a=1).T
        self._factored = None


class InvertedGram(Gram):
    """A fixed, well-conditioned Hessian. Once most columns are active, it factors the others."""

    def __init__(self, matrix: Floats, triangle: Floats) -> None:
        super().__init__(matrix, free=0)
        upper = lapack.dpotri(triangle)[0]
        self._inverse = np.ascontiguousarray(upper + np.triu(upper, 1).T)

    def solve(self, active: Positions, l2: float, target: Floats) -> Floats:
        if l2 or 2 * len(active) < len(self.matrix):
            return super().solve(active, l2, target)
        spread, is_idle = np.zeros(len(self.matrix)), np.ones(len(self.matrix), bool)
        spread[active], is_idle[active] = target, False
        step: Floats = self._inverse @ spread
        if len(idle := is_idle.nonzero()[0]):  # hold them at zero by Lagrange multipliers
            rows = self._inverse.take(idle, axis=0)
            step -= lapack.dposv(rows.take(idle, axis=1).T, step[idle], lower=1)[1] @ rows
        return step[active]


class Root:
    """A Hessian A'A held as A: for when A'A would be huge, or would lose too many digits."""

    def __init__(self, root: Floats, free: int) -> None:
        self.root, self.free = root, free
        self._damping = (DAMPING * np.linalg.norm(root, axis=0).max()) ** 2

    def times(self, step: Floats) -> Floats:
        return (self.root @ step) @ self.root

    def solve(self, active: Positions, l2: float, target: Floats) -> Floats:
        root = self.root[:, active]
        if l2 and len(active) > 2 * len(root):
            return self._solve_dual(root, l2, target)
        ridge = np.sqrt(self._damping + l2 * (active >= self.free))
        triangle = np.linalg.qr(np.vstack([root, np.diag(ridge)]), mode="r")
        step: Floats = lapack.dpotrs(triangle, target)[0]
        return step

    def _solve_dual(self, root: Floats, l2: float, target: Floats) -> Floats:
        """Solve for A @ step, which has one unknown a row, and for the unpenalized step."""
        rows, free = len(root), self.free
        left, right = root[:, :free], root[:, free:]
        kernel = right @ right.T / l2 + np.eye(rows)
        system = np.block([[kernel, -left], [left.T, self._damping * np.eye(free)]])
        solved = np.linalg.solve(system, np.append(right @ target[free:] / l2, target[:free]))
        return np.append(solved[rows:], (target[free:] - solved[:rows] @ right) / l2)


def violations(gradient: Floats, beta: Floats, l1: float | Floats, l2: float | Floats) -> Floats:
    """Return how far each penalized coefficient breaks its optimality (KKT) condition."""
    excess: Floats = np.abs(gradient + l2 * beta + l1 * np.sign(beta)) - l1 * (beta == 0)
    return excess


def violation(gradient: Floats, beta: Floats, free: int, l1: float, l2: float) -> float:
    """Return the worst violation, where the first `free` coefficients are unpenalized."""
    excess = gradient.copy()
    if l1:
        excess[free:] = np.maximum(violations(gradient[free:], beta[free:], l1, l2), 0)
    elif l2:
        excess[free:] += l2 * beta[free:]
    return float(np.abs(excess, out=excess).max())


def extrapolate(solutions: list[Floats], amounts: Floats) -> Floats:
    """Guess the next solution from the last two, since a lasso path is piecewise linear."""
    known, last = len(solutions), solutions[-1]
    if known < 2:
        return last
    before, latest, wanted = amounts[known - 2 : known + 1].tolist()
    ratio = min((latest - wanted) / (before - latest), 1) if before > latest else 0
    guess = last + ratio * (last - solutions[-2])
    guess *= guess * last > 0
    return guess


def minimise(
    curvature: Curvature, gradient: Floats, start: Floats, l1: float, l2: float, tolerance: float
) -> Floats:
    """Minimise the penalty plus the quadratic that has this gradient at `start`.

    The caller checks optimality. Raises LinAlgError if the curvature cannot be factored.
    """
    free, beta = curvature.free, start.copy()
    if not l1:
        slope = gradient.copy()
        slope[free:] += l2 * start[free:]
        return start - curvature.solve(np.arange(len(start)), l2, slope)
    signs = np.sign(beta)
    signs[:free] = 1
    for attempt in range(100 + 2 * len(beta)):
        entering = ((np.abs(gradient) > l1 + tolerance) & (signs == 0)).nonzero()[0]
        if attempt and not len(entering):
            break
        signs[entering] = -np.sign(gradient[entering])
        previous = beta.copy()
        _settle(curvature, gradient, beta, signs, l1, l2)
        if np.count_nonzero(signs) == len(signs):
            break
        gradient = gradient + curvature.times(beta - previous)
    return beta


def _settle(
    curvature: Curvature, gradient: Floats, beta: Floats, signs: Floats, l1: float, l2: float
) -> None:
    """Move `beta` to the best point with these signs, dropping each column that reaches zero."""
    free, active = curvature.free, signs.nonzero()[0]
    pull = l1 * signs + l2 * beta if l2 else l1 * signs  # the penalty's slope
    pull[:free] = 0
    slope = (gradient + pull)[active]
    while len(active):
        current = beta[active]
        step = curvature.solve(active, l2, slope)
        arrived = current - step
        crossing = (arrived * pull[active] < 0).nonzero()[0]
        if not len(crossing):
            beta[active] = arrived
            return
        reach = current[crossing] / step[crossing]
        length = reach.min()
        beta[active] = current - length * step
        leaving = active[crossing[~(reach > length)]]
        beta[leaving] = signs[leaving] = 0
        staying = signs[active] != 0
        # Along a Newton step, every slope shrinks in proportion.
        active, slope = active[staying], (1 - length) * slope[staying]
