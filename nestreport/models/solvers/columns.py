"""Finding the columns that carry no information, and making the rest well conditioned."""

import numpy as np
from scipy.linalg import lapack, qr

from nestreport.models.solvers.path import Flags, Floats

ROUNDING = 1e-14  # variation this small beside a column's mean is rounding error
DEPENDENT = 1e-11  # the tolerance of R's glm
GRAM_CONDITION = 1e8  # of cross-products, so 1e4 of the columns: predictions keep eight digits


def varies(mean: Floats, deviation: Floats) -> Flags:
    """Flag the columns that are not constant up to rounding."""
    return deviation > ROUNDING * np.abs(mean)


def trusted_cholesky(gram: Floats) -> Floats | None:
    """Return the upper Cholesky factor, or None if forming `gram` has lost too many digits."""
    triangle: Floats
    triangle, failed = lapack.dpotrf(gram)
    if failed:
        return None
    reciprocal, _ = lapack.dpocon(triangle, np.abs(gram).sum(axis=0).max())
    return triangle if reciprocal * GRAM_CONDITION > 1 else None


def independent(x: Floats, weights: Floats, noise: Floats) -> tuple[Flags, Floats]:
    """Keep each column that earlier ones do not explain, as R does.

    Returns the flags, and the triangle R of the kept columns' weighted QR decomposition. `noise`
    is the rounding error in each column.
    """
    rows, count = x.shape
    x = x * np.sqrt(weights)[:, None]
    if count <= rows and (triangle := trusted_cholesky(x.T @ x)) is not None:
        return np.ones(count, bool), triangle
    if count < rows:
        x = qr(x, mode="raw", overwrite_a=True, check_finite=False)[1]
    limits = np.maximum(DEPENDENT * np.linalg.norm(x, axis=0), noise)
    kept, basis, rank = np.zeros(count, bool), np.empty((len(x), len(x))), 0
    for column, rest in enumerate(x.T):
        for _ in range(2):  # the second pass removes what the first left by rounding
            rest = rest - (basis[:rank] @ rest) @ basis[:rank]
        if (length := np.linalg.norm(rest)) > limits[column]:
            kept[column], basis[rank] = True, rest / length
            rank += 1
    return kept, np.triu(basis[:rank] @ x[:, kept])
