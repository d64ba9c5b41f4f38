"""Well-conditioned columns for a solver to work on, and the way back to the columns as given."""

import numpy as np
from scipy.linalg import solve_triangular

from nestreport.models.solvers.columns import independent, standardize
from nestreport.models.solvers.path import Flags, Floats, Path, Positions


class Basis:
    """The first `free` columns of `x` are orthonormal; the rest are penalized, and standardized.

    The free ones are the intercept, if any, and a basis of the unpenalized columns that earlier
    ones do not explain.
    """

    def __init__(
        self, x: Floats, weights: Floats, intercept: bool, penalized: Flags | bool = False
    ) -> None:
        weights = weights / weights.sum()
        columns, first = standardize(x, weights, centre=intercept), int(intercept)
        penalized = penalized & ~columns.constant
        kept, inverse = columns.usable & ~penalized, np.empty((0, 0))
        if kept.any():
            flags, triangle = independent(columns.x[:, kept], weights, columns.noise[kept])
            kept[kept], inverse = flags, solve_triangular(triangle, np.eye(len(triangle)))
        self.origin, self.dropped = columns.origin, ~(kept | penalized)
        self.free = first + len(inverse)
        self.x = np.column_stack(
            [np.ones((len(x), first)), columns.x[:, kept] @ inverse, columns.x[:, penalized]]
        )
        # From coefficients of `self.x` to the value at the origin, then the coefficients of `x`.
        self.back = np.zeros((1 + x.shape[1], self.x.shape[1]))
        self.back[1:][kept, first : self.free] = inverse
        self.back[1:][penalized, self.free :] = np.eye(self.x.shape[1] - self.free)
        self.back[1:] /= columns.scale[:, None]
        self.back[0] = -columns.shift @ self.back[1:]
        self.back[0, :first] = 1

    def fill(self, path: Path, positions: Positions | int, beta: Floats) -> None:
        """Enter solutions in `path`, given their coefficients of `x`: NaN where a fit failed."""
        original = beta @ self.back.T
        path.origin[:], path.dropped[positions] = self.origin, self.dropped
        path.intercepts[positions] = original[..., 0]
        path.coefficients[positions] = original[..., 1:]
        path.converged[positions] = np.isfinite(original[..., 0])
