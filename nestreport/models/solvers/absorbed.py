"""Unpenalized fits with a factor of many levels, whose indicators are never formed.

Indicators of different levels are orthogonal under any weights. A Newton step therefore solves
for the other columns within levels, and then for each level by one division.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.sparse import csr_array

from nestreport.models.solvers.columns import DEPENDENT, independent, standardize
from nestreport.models.solvers.glm import FAR, FLAT, units_of
from nestreport.models.solvers.newton import Descent, Point
from nestreport.models.solvers.objectives import Likelihood
from nestreport.models.solvers.path import Flags, Floats, Path, Positions
from nestreport.models.solvers.quadratic import DAMPING, Revisable

Members = Any  # a sparse array of levels × rows
_BLOCK = 64  # levels in one rotation


class Indicators(NamedTuple):
    span: slice  # their place among all the columns
    codes: Positions  # each row's column in the span; one past its end for a row that has none


class _Centred:
    """Columns less their means in each level. A row without a level stays as it is.

    It overwrites `x`.
    """

    def __init__(self, x: Floats, weights: Floats, members: Members) -> None:
        self.roots = np.sqrt(members @ weights)  # the indicators' lengths
        self.means = members @ (x * weights[:, None]) / self.roots[:, None] ** 2
        self.x = np.subtract(x, members.T @ self.means, out=x)


def _explained(x: Floats, weights: Floats, members: Members) -> Flags:
    """Flag the levels that `x` and the earlier levels explain.

    Each combination of `x` that is constant within levels explains one: the last that it can.
    """
    centred = _Centred(x, weights, members)
    triangle = np.linalg.qr(centred.x * np.sqrt(weights)[:, None], mode="r")
    _, lengths, directions = np.linalg.svd(triangle)
    constant = directions[lengths < DEPENDENT] @ centred.means.T * centred.roots
    if not len(constant):
        return np.zeros(len(centred.roots), bool)
    noise = np.full(len(centred.roots), DEPENDENT)
    return independent(constant[:, ::-1], np.ones(len(constant)), noise)[0][::-1]


class _Basis:
    """An orthonormal basis: `x`, which is the other columns within levels, then the indicators.

    Under separation there is no optimum, and where the descent stops depends on its basis. So
    `turn` leads to the one that `fit_glm` would use, which orthonormalises the columns in order.
    """

    def __init__(self, x: Floats, roots: Floats, members: Members, earlier: Floats) -> None:
        """`earlier` has the coordinates of the columns that come before the factor."""
        self.x, self.size, self.members, self.roots = x, len(earlier), members, roots
        self.spread = members.T
        self._turns: list[tuple[Positions, Floats]] = []
        self._carried = count = earlier.shape[1]
        carried, stride = earlier[:count], max(_BLOCK, count)
        for start in reversed(range(x.shape[1], self.size, stride)):
            at = np.r_[:count, start : min(start + stride, self.size)]
            block = np.eye(len(at))
            block[:count, :count], block[count:, :count] = carried, earlier[at[count:]]
            rotation, triangle = np.linalg.qr(block)
            signs = np.copysign(1, triangle.diagonal())
            carried = triangle[:count, :count] * signs[:count, None]
            self._turns.append((at, rotation * signs))

    def turn(self, *parts: Floats) -> Floats:
        vector = np.concatenate(parts)
        for at, rotation in self._turns:
            vector[at] = vector[at] @ rotation
        return vector

    def largest_diagonal(self, corner: Floats, border: Floats, diagonal: Floats) -> float:
        """Of the Hessian with these parts, once it is turned."""
        count, others = self._carried, len(corner)
        carried, within = corner[:count, :count], np.eye(count)
        largest = corner.diagonal()[count:].max(initial=0)
        for at, rotation in self._turns:
            levels, (top, rest) = at[count:] - others, np.split(rotation, [count])
            side = border[levels, :count] @ within
            moved = np.vstack([carried @ top + side.T @ rest, side @ top])
            moved[count:] += diagonal[levels, None] * rest
            largest = max(largest, (moved * rotation).sum(axis=0)[count:].max())
            carried, within = rotation[:, :count].T @ moved[:, :count], within @ top[:, :count]
        return float(max(largest, carried.diagonal().max()))

    def turn_back(self, vector: Floats) -> list[Floats]:
        """Return the coordinates of `x`, and those of the indicators."""
        vector = vector.copy()
        for at, rotation in reversed(self._turns):
            vector[at] = rotation @ vector[at]
        return np.split(vector, [self.x.shape[1]])


class _Arrow(Revisable):
    """A Hessian that is diagonal but for a border. Its revisions are kept beside it."""

    def __init__(self, basis: _Basis, curvatures: Floats, shift: float | None = None) -> None:
        self.free, self._basis = basis.size, basis
        weighted = basis.x * curvatures[:, None]
        self._corner: Floats = basis.x.T @ weighted
        self._border = np.asarray(basis.members @ weighted) / basis.roots[:, None]
        self._diagonal = np.asarray(basis.members @ curvatures) / basis.roots**2
        if shift is None:
            shift = DAMPING * basis.largest_diagonal(self._corner, self._border, self._diagonal)
        self._diagonal += shift
        self._corner += shift * np.eye(len(self._corner))
        self._revisions: list[tuple[float, Floats, Floats, float]] = []
        self._triangle: tuple[Floats, bool] | None = None

    def factor(self) -> tuple[Floats, bool]:
        """Raises LinAlgError unless the Hessian is positive definite."""
        if not (self._diagonal > 0).all():
            raise np.linalg.LinAlgError("The Hessian is not positive definite.")
        if self._triangle is None:
            rest = self._corner - self._border.T / self._diagonal @ self._border
            self._triangle = cho_factor(rest, check_finite=False)
        return self._triangle

    def solve(self, active: Positions, l2: float, target: Floats) -> Floats:
        """Every column is active, and none is penalized."""
        undone = []
        for factor, step, change, reciprocal in reversed(self._revisions):
            multiple = reciprocal * (step @ target)
            target = (target - multiple * change) / factor
            undone.append((multiple, step, reciprocal * change))
        others, levels = self._basis.turn_back(target)
        others -= levels / self._diagonal @ self._border
        others = cho_solve(self.factor(), others, check_finite=False)
        solved = self._basis.turn(others, (levels - self._border @ others) / self._diagonal)
        for multiple, step, change in reversed(undone):
            solved += (multiple - change @ solved) * step
        return solved

    def times(self, step: Floats) -> Floats:
        raise NotImplementedError("Only a lasso asks for it.")

    def revise(self, factor: float, step: Floats, change: Floats) -> None:
        seen = float(step @ change)
        self._revisions.append((factor, step, change, 1 / seen if seen > 0 else 0.0))


class _ArrowDescent(Descent):
    def __init__(self, likelihood: Likelihood, basis: _Basis, start: float) -> None:
        ones = np.ones((len(basis.x), 1))  # the first column, which is all that `Descent` reads
        units = units_of(likelihood, start * ones[:, 0], ones)
        super().__init__(likelihood, ones, basis.size, units)
        self._likelihood, self._basis = likelihood, basis
        self._assume_rows(units.curvature * likelihood.weights)

    def at(self, beta: Floats) -> Point:
        basis = self._basis
        others, levels = basis.turn_back(beta)
        eta = basis.x @ others + basis.spread @ (levels / basis.roots)
        slopes = self.objective.gradient(eta)
        return Point(beta, eta, basis.turn(slopes @ basis.x, basis.members @ slopes / basis.roots))

    def is_flat(self, eta: Floats) -> bool:
        try:
            shift = -FLAT * self.units.curvature
            _Arrow(self._basis, self._likelihood.curvatures(eta), shift).factor()
        except np.linalg.LinAlgError:
            return True
        return False

    def _measure(self, eta: Floats, l1: float, l2: float) -> _Arrow:
        return self._assume_rows(self._likelihood.curvatures(eta))

    def _assume_rows(self, curvatures: Floats) -> _Arrow:
        self._curvature = arrow = _Arrow(self._basis, curvatures)
        self._corner = float(curvatures.sum())
        return arrow


@np.errstate(all="ignore")  # a trial step may overflow; the line search rejects it
def fit_absorbed(likelihood: Likelihood, x: Floats, factor: Indicators) -> Path:
    """What `fit_glm` returns for `x` with the indicators among its columns, and an intercept."""
    weights, rows, first = likelihood.weights, len(x), factor.span.start
    count = factor.span.stop - first
    members = csr_array((np.ones(rows), (factor.codes, np.arange(rows))), (count + 1, rows))[:-1]
    z = np.ones((rows, 1 + x.shape[1]))
    columns = standardize(x, weights, centre=True, out=z[:, 1:])
    kept = np.append(True, columns.usable)
    noise = np.maximum(np.append(0, columns.noise), DEPENDENT)

    # As in R, a column is dropped if earlier ones explain it, whichever kind each is.
    early = kept[: first + 1].nonzero()[0]
    kept[early] = independent(z[:, early], weights, noise[early])[0]
    levels = ~_explained(z[:, early[kept[early]]], weights, members)
    centred = _Centred(z, weights, members := members[levels])
    flags, triangle = independent(z[:, kept], weights, noise[kept])
    kept[kept] = flags
    means = centred.means[:, kept]

    whitening = solve_triangular(triangle, np.eye(len(triangle)))
    earlier = np.vstack([triangle, means * centred.roots[:, None]])[:, : kept[: first + 1].sum()]
    basis = _Basis(z[:, kept] @ whitening, centred.roots, members, earlier)
    beta = np.zeros(basis.size)
    beta[0] = likelihood.start()
    descent = _ArrowDescent(likelihood, basis, beta[0])
    point = descent.solve(descent.at(beta), 0.0, 0.0)

    others, own = basis.turn_back(point.beta if point else beta * np.nan)
    slopes, effects = np.zeros(len(kept)), np.zeros(count + 1)
    slopes[kept] = whitening @ others
    effects[:-1][levels] = own / centred.roots - means @ slopes[kept]
    slopes[1:] /= columns.scale
    origin = np.insert(columns.origin, first, np.arange(count) == factor.codes[0])
    path = Path.blank(origin, 1)
    path.coefficients[0] = np.insert(slopes[1:], first, effects[:-1])
    path.intercepts[0] = slopes[0] - slopes[1:] @ columns.shift + effects[factor.codes[0]]
    path.dropped[0], path.converged[0] = ~np.insert(kept[1:], first, levels), point is not None
    if point and np.abs(point.eta - beta[0]).max() > FAR:
        path.separated[0] = descent.is_flat(point.eta)
    return path
