"""Shortcuts for least squares with an intercept, which work on cross-products.

Each returns None unless those hold enough digits for every solution; `fit_glm` then does the job.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from nestreport.models.solvers.columns import (
    GRAM_CONDITION,
    Standardized,
    standardize,
    subtract_row,
    trusted_cholesky,
    varies,
)
from nestreport.models.solvers.moments import Moments
from nestreport.models.solvers.path import (
    EPSILON,
    Flags,
    Floats,
    Leg,
    Path,
    Penalty,
    accuracy,
    legs,
)
from nestreport.models.solvers.quadratic import (
    Gram,
    InvertedGram,
    extrapolate,
    minimise,
    violations,
)


def fit_moments(
    moments: Moments, penalties: Sequence[Penalty] = (Penalty(),), unpenalized: Flags | None = None
) -> Path | None:
    """Fit from the moments alone, at a cost that does not grow with the rows."""
    deviation = np.sqrt(moments.scatter.diagonal() / moments.weight)
    usable = varies(moments.anchor + moments.shift, deviation)[:-1]
    path = Path.blank(moments.anchor[:-1], len(penalties))
    path.dropped[:] = ~usable
    for leg, free in legs(penalties, unpenalized, len(usable)):
        leading, trailing = (usable & free).nonzero()[0], (usable & ~free).nonzero()[0]
        order = np.concatenate([leading, trailing, [len(usable)]])
        scale = deviation[order]
        scale[-1] = 1  # the response keeps its unit
        gram = moments.scatter
        if not (in_order := len(trailing) == len(usable)):
            gram = gram.take(order, axis=0).take(order, axis=1)
        gram = gram / ((scale * moments.weight)[:, None] * scale)
        if (solved := _fit_leg(leg, gram, len(leading))) is None:
            return None
        path.penalties[leg.positions], beta = solved
        cells = leg.positions if in_order else (leg.positions[:, None], order[:-1])
        path.coefficients[cells] = beta / scale[:-1]
    explained = path.coefficients @ moments.shift[:-1]
    path.intercepts[:] = moments.anchor[-1] + (moments.shift[-1] - explained)
    return path


class DualPath(NamedTuple):
    """Ridge solutions as combinations of the training rows."""

    columns: Standardized
    mean: float  # of the response
    amounts: Floats
    multiples: Floats  # penalties × rows

    def predict(self, x: Floats) -> Floats:
        """With few rows to predict, this costs less than forming the coefficients."""
        z = x - self.columns.origin
        subtract_row(z, self.columns.shift)
        z *= 1 / self.columns.scale
        centred: Floats = np.linalg.multi_dot([self.multiples, self.columns.x, z.T])
        return self.mean + centred

    def primal(self) -> Path:
        columns = self.columns
        beta = self.multiples @ columns.x / columns.scale
        intercepts, yes = self.mean - beta @ columns.shift, np.ones(len(beta), bool)
        dropped = np.broadcast_to(~columns.usable, beta.shape)
        return Path(columns.origin, intercepts, beta, self.amounts, yes, ~yes, dropped)


def fit_wide_ridge(x: Floats, y: Floats, weights: Floats, amounts: Floats) -> DualPath | None:
    """Fit ridge in its dual form, which has one unknown a row. It overwrites `x`."""
    weights = weights / weights.sum()
    columns = standardize(x, weights, centre=True, out=x)
    root, y_shift = np.sqrt(weights), weights @ (y - y[0])
    kernel = columns.x @ columns.x.T * np.outer(root, root)
    if (dual := _ridge(kernel, root * (y - y[0] - y_shift), amounts)) is None:
        return None
    return DualPath(columns, y[0] + y_shift, amounts, dual * root)


def squared_errors(path: Path, moments: Moments) -> Floats | None:
    """Return each solution's weighted sum of squared errors on the rows with these moments."""
    beta, scatter = path.coefficients, moments.scatter
    means = (moments.anchor[:-1] - path.origin) + moments.shift[:-1]
    bias = (path.intercepts - moments.anchor[-1]) + (beta @ means - moments.shift[-1])
    contrasts = np.column_stack([beta, np.full(len(beta), -1)])
    errors: Floats = ((contrasts @ scatter) * contrasts).sum(axis=1) + moments.weight * bias**2
    # The sum cancels terms of this size, so a near-perfect fit must be scored from the rows.
    gross = (np.abs(contrasts) @ np.sqrt(scatter.diagonal())) ** 2
    return errors if (errors > 1e-5 * gross).all() else None


def _fit_leg(leg: Leg, gram: Floats, free: int) -> tuple[Floats, Floats] | None:
    """Regress everything on the `free` leading columns, and solve for the rest on the residuals."""
    if not free:
        return _fit_penalized(leg, gram)
    if (triangle := trusted_cholesky(gram[:free, :free])) is None:
        return None
    slopes = lapack.dpotrs(triangle, gram[:free, free:])[0]
    residuals = gram[free:, free:] - gram[free:, :free] @ slopes
    # A column that the free ones nearly explain has lost its digits in that subtraction.
    if residuals.diagonal()[:-1].min(initial=1) * GRAM_CONDITION < 1:
        return None
    if (solved := _fit_penalized(leg, residuals)) is None:
        return None
    amounts, trailing = solved
    beta = np.hstack([slopes[:, -1] - trailing @ slopes[:, :-1].T, trailing])
    gradient = beta @ gram[:-1, :free] - gram[-1, :free]
    return (amounts, beta) if np.abs(gradient).max() <= 1e-10 * np.sqrt(gram[-1, -1]) else None


def _fit_penalized(leg: Leg, gram: Floats) -> tuple[Floats, Floats] | None:
    matrix, target = gram[:-1, :-1], gram[-1, :-1]
    steepest = float(np.abs(target).max(initial=0))
    amounts = leg.absolute(steepest)
    if not steepest:
        return amounts, np.zeros((len(amounts), len(target)))
    if leg.l1_ratio:
        beta = _elastic_net(matrix, target, amounts, leg.l1_ratio)
    else:
        beta = _ridge(matrix, target, amounts)
    return None if beta is None else (amounts, beta)


def _ridge(matrix: Floats, target: Floats, amounts: Floats) -> Floats | None:
    """Solve (matrix + amount I) β = target for every amount, by one tridiagonal reduction.

    That costs a fifth of an eigendecomposition. With `target` as the matrix's border, the
    reduction also turns it into a multiple of the first axis.
    """
    count = len(target)
    bordered = np.zeros((count + 1, count + 1), order="F")
    bordered[1:, 0], bordered[1:, 1:] = target, matrix.T
    reflectors, diagonal, beside, factors, _ = lapack.dsytrd(
        bordered, lower=1, lwork=8 * (count + 1), overwrite_a=1
    )
    least, largest = amounts.min(), 3 * diagonal.max()  # no eigenvalue is larger
    faint = not least * GRAM_CONDITION > largest
    if faint and trusted_cholesky(matrix + least * np.eye(count)) is None:
        return None
    # All the shifted systems go end to end in a single tridiagonal one.
    couplings, right = np.zeros((2, len(amounts), count))
    couplings[:, :-1], right[:, 0] = beside[1:], beside[0]
    shifted = (diagonal[1:] + amounts[:, None]).ravel()
    solved = lapack.dptsv(shifted, couplings.ravel()[: max(len(shifted) - 1, 1)], right.ravel())[2]
    solved = solved.reshape(right.shape).T
    beta: Floats = lapack.dormqr("L", "N", reflectors[1:, :-1], factors, solved, len(amounts))[0].T
    gradient = beta @ matrix + amounts[:, None] * beta - target
    return beta if np.abs(gradient).max() <= 1e-8 * abs(beside[0]) else None  # ±‖target‖


def _elastic_net(matrix: Floats, target: Floats, amounts: Floats, l1_ratio: float) -> Floats | None:
    matrix, steepest = np.ascontiguousarray(matrix), float(np.abs(target).max())
    triangle = trusted_cholesky(matrix) if l1_ratio == 1 and len(amounts) > 10 else None
    curvature = Gram(matrix, free=0) if triangle is None else InvertedGram(matrix, triangle)
    l1, l2 = amounts * l1_ratio, amounts * (1 - l1_ratio)
    tolerances = [steepest * accuracy(strength) for strength in (l1 / steepest + l2).tolist()]
    solutions: list[Floats] = []
    for lasso, ridge, tolerance in zip(l1.tolist(), l2.tolist(), tolerances, strict=True):
        start = extrapolate(solutions, amounts) if solutions else np.zeros_like(target)
        gradient = curvature.times(start) - target
        try:
            solutions.append(minimise(curvature, gradient, start, lasso, ridge, tolerance / 2))
        except np.linalg.LinAlgError:
            return None
    beta = np.array(solutions)
    errors = violations(beta @ matrix - target, beta, l1[:, None], l2[:, None]).max(axis=1)
    unknown = 100 * EPSILON * np.abs(beta).sum(axis=1)  # what rounding in `matrix` could hide
    return beta if (errors + unknown <= tolerances).all() else None
