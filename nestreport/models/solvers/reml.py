"""Restricted maximum likelihood for a linear mixed model with one grouping factor."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from nestreport.errors import FitError
from nestreport.models.solvers.path import Floats, Positions
from nestreport.models.solvers.smooth import descend


class Estimates(NamedTuple):
    fixed: Floats
    effects: Floats  # groups × columns of z: the best linear unbiased predictions
    covariance: Floats  # of a group's effects, over the residual variance
    variance: float  # of the residuals, at weight 1


class _Profile(NamedTuple):
    value: float
    slope: Floats  # with respect to the relative covariance
    estimates: Estimates


class RestrictedLikelihood:
    """The REML criterion over the number of rows, with the fixed effects and variance profiled out.

    As in lme4, the parameters are the entries of L, where L L' is the relative covariance. Each
    group's rows are reduced once to as many as z has columns, plus cross-products of what z does
    not explain. Nothing is then subtracted, however large the group variance.
    """

    def __init__(self, xy: Floats, z: Floats, groups: Positions, widths: list[int]) -> None:
        rows, count = z.shape
        members = csr_array((np.ones(rows), (groups, np.arange(rows))))

        def by_group(right: Floats) -> Floats:
            return np.stack([members @ (column[:, None] * right) for column in z.T], axis=1)

        values, vectors = np.linalg.eigh(by_group(z))
        lengths = np.sqrt(values * (values > 1e-12 * values[:, -1:]))[..., None]
        whitening = np.divide(vectors.mT, lengths, out=np.zeros_like(vectors), where=lengths > 0)
        self._z, self._xy = lengths * vectors.mT, whitening @ by_group(xy)
        own = whitening.mT @ self._xy  # each group's least-squares fit
        rest = xy - sum(z[:, [j]] * own[groups, j] for j in range(count))
        self._within, self._rows = rest.T @ rest, rows
        self._entries = block_diag(*map(np.tri, widths)).nonzero()
        self._identity = np.eye(count)

    def start(self) -> Floats:
        return self._identity[self._entries]

    def _factor(self, parameters: Floats) -> Floats:
        factor = np.zeros_like(self._identity)
        factor[self._entries] = parameters
        return factor

    def profile(self, parameters: Floats) -> _Profile:
        factor = self._factor(parameters)
        spread = self._z @ factor
        root = np.linalg.cholesky(self._identity + spread @ spread.mT)
        whitening = np.linalg.inv(root)
        z, xy = whitening @ self._z, whitening @ self._xy
        stacked = xy.reshape(-1, xy.shape[2])
        triangle = np.linalg.cholesky(self._within + stacked.T @ stacked)
        inverse, logs = np.linalg.inv(triangle), np.log(triangle.diagonal())
        freedom = self._rows - len(triangle) + 1
        value = np.log(root.diagonal(0, 1, 2)).sum() + logs[:-1].sum() + freedom * logs[-1]

        # The last row of `inverse` forms the residuals, over the root of their sum of squares.
        scores, norm = z.mT @ xy @ inverse.T, triangle[-1, -1]
        shares = np.append(np.ones(len(triangle) - 1), freedom)
        slope = (z.mT @ z - (scores * shares) @ scores.mT).sum(axis=0)
        covariance = factor @ factor.T
        fixed, effects = -norm * inverse[-1, :-1], norm * scores[..., -1] @ covariance
        estimates = Estimates(fixed, effects, covariance, norm**2 / freedom)
        return _Profile(2 * value / self._rows, slope / self._rows, estimates)

    def value(self, parameters: Floats) -> float:
        try:
            return self.profile(parameters).value
        except np.linalg.LinAlgError:
            return np.inf

    def gradient(self, parameters: Floats) -> Floats:
        by_entry = 2 * self.profile(parameters).slope @ self._factor(parameters)
        return np.asarray(by_entry[self._entries])

    def hessian(self, parameters: Floats) -> Floats:
        """By differences of the exact gradient, which alone decides where the optimum is."""
        step, here = 1e-6 * (1 + np.abs(parameters).max()), self.gradient(parameters)
        moves = parameters + step * np.eye(len(parameters))
        changes: Floats = np.array([self.gradient(moved) for moved in moves]) - here
        return (changes + changes.T) / float(2 * step)


def fit_reml(
    x: Floats, blocks: list[Floats], y: Floats, groups: Positions, weights: Floats
) -> Estimates:
    """`x` and each block of random-effect columns are orthonormal under `weights`, whose mean is 1.

    A group's effects are correlated within a block, and independent between blocks.
    """
    count, widths = int(groups.max()) + 1, [block.shape[1] for block in blocks]
    if count < 2:
        raise FitError("a random effect needs at least two groups in each training set")
    if not sum(widths):
        raise FitError("the random effects' columns are zero in every training row")
    if max(count * max(widths), x.shape[1]) >= len(y):
        raise FitError("a training set has no more rows than effects, so their variance is unknown")
    # Starting from least squares' residuals keeps the digits of a response far from 0.
    least_squares = (weights * y) @ x / len(y)
    residuals = y - x @ least_squares
    if not (scale := np.sqrt(weights @ residuals**2 / len(y))) > 1e-14 * np.abs(y).max():
        raise FitError("the fixed effects fit exactly, which leaves no variance to estimate")
    root = np.sqrt(weights)[:, None]
    xy, z = np.column_stack([x, residuals / scale]) * root, np.hstack(blocks) * root
    likelihood = RestrictedLikelihood(xy, z, groups, widths)
    fixed, effects, covariance, variance = likelihood.profile(
        descend(likelihood, likelihood.start())[0]
    ).estimates
    return Estimates(
        least_squares + scale * fixed, scale * effects, covariance, scale**2 * variance
    )
