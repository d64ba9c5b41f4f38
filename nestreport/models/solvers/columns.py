"""Finding the columns that carry no information, and making the rest well conditioned."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack, qr

from nestreport.models.solvers.path import Flags, Floats

ROUNDING = 1e-14  # variation this small beside a column's mean is rounding error
DEPENDENT = 1e-11  # the tolerance of R's glm
CANCELLED = 1e-13  # what rounding may leave of a sum, relative to its terms
GRAM_CONDITION = 1e8  # of cross-products, so 1e4 of the columns: predictions keep eight digits


class Standardized(NamedTuple):
    x: Floats
    origin: Floats
    shift: Floats  # x is (the columns − origin − shift) / scale
    scale: Floats
    noise: Floats  # the rounding error in each column of x
    usable: Flags
    constant: Flags


def varies(mean: Floats, deviation: Floats) -> Flags:
    """Flag the columns that are not constant up to rounding."""
    return deviation > ROUNDING * np.abs(mean)


def subtract_row(matrix: Floats, row: Floats) -> None:
    """From every row, in place. Row by row, BLAS gives the same bits as NumPy in half the time."""
    if matrix.flags.c_contiguous and matrix.size and matrix.dtype == float:  # or it would copy
        blas.dger(-1, row, np.ones(len(matrix)), a=matrix.T, overwrite_a=1)
    else:
        matrix -= row


def standardize(
    x: Floats, weights: Floats, centre: bool, out: Floats | None = None
) -> Standardized:
    """Give each column a weighted standard deviation of 1. The weights must sum to 1.

    When centring, `out` may be `x` itself.
    """
    origin = x[0].copy()
    if out is x:
        subtract_row(centred := x, origin)
    else:
        centred = np.subtract(x, origin, out=out, order="F" if len(x) > x.shape[1] else "K")
    subtract_row(centred, shift := weights @ centred)
    if (weights == weights[0]).all():  # three times as fast
        deviation = np.sqrt(weights[0] * np.einsum("ij,ij->j", centred, centred))
    else:
        deviation = np.sqrt(np.einsum("i,ij,ij->j", weights, centred, centred))
    mean = origin + shift
    varying = varies(mean, deviation)
    usable = varying if centre else varying | (mean != 0)
    scale = np.where(varying, deviation, np.where(usable, np.abs(mean), 1))
    if not centre:
        centred[:], origin, shift = x, np.zeros_like(origin), np.zeros_like(shift)
    centred *= usable / scale
    noise = ROUNDING * np.abs(mean) / scale
    return Standardized(centred, origin, shift, scale, noise, usable, ~varying)


def trusted_cholesky(gram: Floats) -> Floats | None:
    """Return the upper Cholesky factor, or None if forming `gram` has lost too many digits."""
    triangle: Floats
    triangle, failed = lapack.dpotrf(gram)
    if failed:
        return None
    reciprocal, _ = lapack.dpocon(triangle, np.abs(gram).sum(axis=0).max())
    return triangle if reciprocal * GRAM_CONDITION > 1 else None


def _gram(x: Floats, weights: Floats) -> Floats:
    if (weights == weights[0]).all():  # spares a copy of `x`
        return x.T @ x * float(weights[0])
    root = x * np.sqrt(weights)[:, None]
    return root.T @ root


def independent(x: Floats, weights: Floats, noise: Floats) -> tuple[Flags, Floats]:
    """Keep each column that earlier ones do not explain, as R does.

    Returns the flags, and the triangle R of the kept columns' weighted QR decomposition. `noise`
    is the rounding error in each column.
    """
    rows, count = x.shape
    if count <= rows and (triangle := trusted_cholesky(_gram(x, weights))) is not None:
        return np.ones(count, bool), triangle
    x = x * np.sqrt(weights)[:, None]
    if count < rows:
        x = np.asarray(qr(x, mode="raw", overwrite_a=True, check_finite=False)[1], float)
    norms = np.linalg.norm(x, axis=0)
    limits = np.maximum(DEPENDENT * norms, noise)
    kept, basis, rank = np.zeros(count, bool), np.empty((len(x), len(x))), 0
    recipes = np.zeros_like(basis)  # each row of `basis`, from the kept columns at unit length
    for column, rest in enumerate(x.T):
        recipe = np.append(-(basis[:rank] @ rest) @ recipes[:rank, :rank], norms[column])
        for _ in range(2):  # the second pass removes what the first left by rounding
            rest = rest - (basis[:rank] @ rest) @ basis[:rank]
        # Nearly dependent columns explain a later one by huge multiples, whose rounding errors
        # would pass for something left unexplained.
        rounding = CANCELLED * np.abs(recipe).sum()
        if (length := np.linalg.norm(rest)) > max(limits[column], rounding):
            kept[column], basis[rank] = True, rest / length
            recipes[rank, : rank + 1] = recipe / length
            rank += 1
    return kept, np.triu(basis[:rank] @ x[:, kept])


def independent_columns(x: Floats, weights: Floats, intercept: bool) -> list[int]:
    """The positions of the columns that neither an intercept nor earlier ones explain."""
    columns = standardize(x, weights / weights.sum(), intercept)
    usable = columns.usable.nonzero()[0]
    if not len(usable):
        return []
    kept = independent(columns.x[:, usable], weights / weights.sum(), columns.noise[usable])[0]
    return [int(at) for at in usable[kept]]
