"""Gaussian fits from moments alone, so that their cost does not grow with the rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from nestreport.models.solvers.columns import GRAM_CONDITION, trusted_cholesky, varies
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
from nestreport.models.solvers.quadratic import Gram, minimise, violation


def fit_moments(
    moments: Moments, penalties: Sequence[Penalty] = (Penalty(),), unpenalized: Flags | None = None
) -> Path | None:
    """Fit least squares with an intercept under each penalty.

    Returns None unless moments hold enough digits for every solution; `fit_glm` then does it.
    """
    deviation = np.sqrt(moments.scatter.diagonal() / moments.weight)
    usable = varies(moments.anchor + moments.shift, deviation)[:-1]
    path = Path.blank(moments.anchor[:-1], len(penalties))
    path.dropped[:] = ~usable
    flags = np.zeros_like(usable) if unpenalized is None else unpenalized
    for leg, free in legs(penalties, flags):
        leading, trailing = (usable & free).nonzero()[0], (usable & ~free).nonzero()[0]
        order = np.concatenate([leading, trailing, [len(usable)]])
        scale = deviation[order]
        scale[-1] = 1
        gram = moments.scatter.take(order, axis=0).take(order, axis=1)
        gram /= np.outer(scale * moments.weight, scale)
        if (solved := _fit_leg(leg, gram, len(leading))) is None:
            return None
        path.penalties[leg.positions], beta = solved
        path.coefficients[leg.positions[:, None], order[:-1]] = beta / scale[:-1]
    path.intercepts[:] = moments.anchor[-1] + (
        moments.shift[-1] - path.coefficients @ moments.shift[:-1]
    )
    return path


def _fit_leg(leg: Leg, gram: Floats, free: int) -> tuple[Floats, Floats] | None:
    """Regress everything on the `free` leading columns, and solve for the rest on the residuals."""
    spread = float(np.sqrt(gram[-1, -1]))
    rest, slopes = gram, np.empty((0, len(gram)))
    if free:
        if (triangle := trusted_cholesky(gram[:free, :free])) is None:
            return None
        slopes = lapack.dpotrs(triangle, gram[:free, free:])[0]
        rest = gram[free:, free:] - gram[free:, :free] @ slopes
    matrix, target = rest[:-1, :-1], rest[-1, :-1]
    steepest = float(np.abs(target).max(initial=0))
    amounts = leg.absolute(steepest)
    beta: Floats | None
    if not steepest:
        beta = np.zeros((len(amounts), len(target)))
    elif leg.l1_ratio:
        beta = _elastic_net(matrix, target, amounts, leg.l1_ratio, spread)
    else:
        beta = _ridge(matrix, target, amounts)
    if beta is None:
        return None
    beta = np.hstack([slopes[:, -1] - beta @ slopes[:, :-1].T, beta])
    if not leg.l1_ratio:  # the lasso has been checked one penalty at a time
        gradient = beta @ gram[:-1, :-1] - gram[-1, :-1]
        gradient[:, free:] += amounts[:, None] * beta[:, free:]
        if not np.abs(gradient).max(initial=0) <= 1e-10 * spread:
            return None
    return amounts, beta


def _ridge(matrix: Floats, target: Floats, amounts: Floats) -> Floats | None:
    """One eigendecomposition serves every penalty."""
    values, vectors = np.linalg.eigh(matrix)
    if (values[0] + amounts[-1]) * GRAM_CONDITION < max(values[-1], 1):
        return None
    beta: Floats = (target @ vectors / (values + amounts[:, None])) @ vectors.T
    return beta


def _elastic_net(
    matrix: Floats, target: Floats, amounts: Floats, l1_ratio: float, spread: float
) -> Floats | None:
    curvature = Gram(np.ascontiguousarray(matrix), free=0)
    solutions = np.empty((len(amounts), len(target)))
    beta, gradient = np.zeros_like(target), -target
    for solution, amount in zip(solutions, amounts.tolist(), strict=True):
        l1, l2 = amount * l1_ratio, amount * (1 - l1_ratio)
        tolerance = spread * accuracy(l1 / spread + l2)
        try:
            beta = minimise(curvature, gradient, beta, l1, l2, tolerance / 2)
        except np.linalg.LinAlgError:
            return None
        gradient = curvature.times(beta) - target
        unknown = 100 * EPSILON * np.abs(beta).sum()  # what rounding in `matrix` could hide
        if not violation(gradient, beta, 0, l1, l2) + unknown <= tolerance:
            return None
        solution[:] = beta
    return solutions
