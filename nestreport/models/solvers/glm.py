"""Penalized and unpenalized fits of any objective, from the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from nestreport.models.solvers.columns import ROUNDING, Standardized, independent, standardize
from nestreport.models.solvers.newton import FAINT, Descent, ScreenedDescent, Units
from nestreport.models.solvers.objectives import Gaussian, Objective
from nestreport.models.solvers.path import Flags, Floats, Leg, Path, Penalty, legs

TINY = 1e-300
# Under separation the gradient vanishes only because the objective has gone flat far away.
FAR = 15  # from the first linear predictor
FLAT = 1e-8  # of the first curvature


class Unpenalized(NamedTuple):
    """The fit of the unpenalized columns alone, where every path starts."""

    x: Floats  # the intercept, if any, and an orthonormal basis of those columns
    beta: Floats  # NaN if the fit failed
    units: Units
    separated: bool


def fit_glm(
    objective: Objective,
    x: Floats,
    weights: Floats,
    penalties: Sequence[Penalty] = (Penalty(),),
    *,
    unpenalized: Flags | None = None,
    intercept: bool = True,
) -> Path:
    """Minimise objective(intercept + x β) + penalty, for each penalty; by default, for none.

    `weights` standardize the columns. A shift-invariant objective never has an intercept.
    """
    weights = weights / weights.sum()
    columns = standardize(x, weights, centre=intercept or objective.shift_invariant)
    intercept = intercept and not objective.shift_invariant
    path = Path.blank(columns.origin, len(penalties))
    with np.errstate(all="ignore"):  # a trial step may overflow; the line search rejects it
        for leg, free in legs(penalties, unpenalized, x.shape[1]):
            _fit_leg(path, leg, objective, columns, weights, free, intercept)
    return path


def _fit_leg(
    path: Path,
    leg: Leg,
    objective: Objective,
    columns: Standardized,
    weights: Floats,
    free: Flags,
    intercept: bool,
) -> None:
    """Fill in the leg's part of `path`."""
    # A constant column is usable only where it stands in for the intercept, so it is free too.
    penalized = ~free & ~columns.constant
    kept, first = columns.usable & ~penalized, int(intercept)
    whitening = np.empty((0, 0))
    if kept.any():
        flags, triangle = independent(_select(columns.x, kept), weights, columns.noise[kept])
        kept[kept] = flags
        whitening = lapack.dtrtri(triangle)[0] if flags.any() else whitening
    basis = np.empty((len(weights), first + len(whitening)), order="F")
    basis[:, :first] = 1
    np.matmul(whitening.T, _select(columns.x, kept).T, out=basis[:, first:].T)
    base = _fit_unpenalized(objective, basis, intercept, columns.x)
    amounts, leading, trailing = _follow(leg, objective, base, _select(columns.x, penalized))

    beta = np.zeros((len(amounts), len(free)))
    beta[:, slice(None) if penalized.all() else penalized] = trailing
    beta[:, kept] = leading[:, first:] @ whitening.T
    beta /= columns.scale
    where = leg.positions
    path.coefficients[where] = beta
    path.intercepts[where] = (leading[:, 0] if intercept else 0) - beta @ columns.shift
    path.penalties[where] = amounts
    path.converged[where] = np.isfinite(path.intercepts[where])
    path.separated[where] = base.separated
    path.dropped[where] = ~(kept | penalized)


def units_of(objective: Objective, start: Floats, probe: Floats) -> Units:
    """Measured at the first linear predictor, along a few standardized columns."""
    return Units(
        slope=max(float(np.abs(objective.gradient(start)).sum()), TINY),
        curvature=float(objective.hessian(start, probe).max(initial=TINY)),
        predictor=0.0 if isinstance(objective, Gaussian) else 1.0,
    )


def _fit_unpenalized(
    objective: Objective, x: Floats, intercept: bool, every: Floats
) -> Unpenalized:
    beta = np.zeros(x.shape[1])
    if intercept:
        beta[0] = objective.start()
    start = x @ beta
    units = units_of(objective, start, x[:, :1] if intercept else every[:, :8])
    if not len(beta):
        return Unpenalized(x, beta, units, separated=False)
    descent = Descent(objective, x, len(beta), units)
    descent.assume(units.curvature * np.eye(len(beta)))  # exact here, if no offset varies
    if (point := descent.solve(descent.at(beta), 0.0, 0.0)) is None:
        return Unpenalized(x, beta * np.nan, units, separated=False)
    separated = np.abs(point.eta - start).max() > FAR and (
        np.linalg.eigvalsh(objective.hessian(point.eta, x))[0] < FLAT * units.curvature
    )
    return Unpenalized(x, point.beta, units, bool(separated))


def _follow(
    leg: Leg, objective: Objective, base: Unpenalized, x: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the absolute penalties, and the coefficients of `base.x` and of `x` under each."""
    (rows, count), free = x.shape, len(base.beta)
    steepest = 0.0
    if count:
        steepest = float(np.abs(objective.gradient(base.x @ base.beta) @ x).max())
    amounts = leg.absolute(steepest)
    if not steepest > 1e-11 * base.units.slope:  # nothing is left to explain, or `base` failed
        return amounts, np.tile(base.beta, (len(amounts), 1)), np.zeros((len(amounts), count))
    wide, dual = count > rows, None
    if wide and not leg.l1_ratio and base.units.strength(0, amounts[-1]) >= FAINT:
        # A ridge solution lies in the span of the rows, so rotate onto that.
        values, vectors = np.linalg.eigh(x @ x.T)
        spanning = values > ROUNDING * values[-1]
        vectors, lengths = vectors[:, spanning], np.sqrt(values[spanning])
        dual = (vectors / lengths).T
    design = _beside(base.x, x if dual is None else vectors * lengths)
    kind = ScreenedDescent if wide and leg.l1_ratio else Descent
    descent = kind(objective, design, free, base.units)
    point = descent.at(np.append(base.beta, np.zeros(design.shape[1] - free)))
    solutions = np.full((len(amounts), design.shape[1]), np.nan)
    for solution, amount in zip(solutions, amounts.tolist(), strict=True):
        if solved := descent.solve(point, amount * leg.l1_ratio, amount * (1 - leg.l1_ratio)):
            point, solution[:] = solved, solved.beta
    trailing = solutions[:, free:]
    return amounts, solutions[:, :free], trailing if dual is None else trailing @ dual @ x


def _select(x: Floats, columns: Flags) -> Floats:
    return x if columns.all() else x[:, columns]


def _beside(left: Floats, right: Floats) -> Floats:
    joined = np.empty((len(left), left.shape[1] + right.shape[1]), order="F")
    return np.concatenate([left, right], axis=1, out=joined)
