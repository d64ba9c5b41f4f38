"""The linear algebra of Gaussian effects: the random effects of groups, and smooths.

As in lme4, the effects are Λu, where u has unit variance and the parameters fill Λ. The grouping
with the most effects leads: its part of the equations is block diagonal, and is eliminated group by
group. What is left is dense, and small: the other groupings, the smooths, and any free columns.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads `sparse` on first use
from scipy.linalg import block_diag, lapack

from nestreport.errors import FitError
from nestreport.models.solvers.path import Floats, Positions

MOST_TRAILING = 5_000  # effects beside the leading grouping's; the work grows as their cube
MOST_PAIRS = 50_000_000  # of a leading effect and a trailing one
SPARSE_FROM = 150  # trailing effects; with fewer, a sparse Λ costs more than it saves


class Grouping(NamedTuple):
    """A group's effects are correlated within a block of columns, and independent between them."""

    groups: Positions  # each row's, numbered from 0 without gaps
    blocks: list[Floats]

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.groups.max()) + 1, sum(block.shape[1] for block in self.blocks)

    def entries(self) -> tuple[Positions, ...]:
        """Where the parameters lie in one group's part of Λ."""
        return block_diag(*(np.tri(block.shape[1]) for block in self.blocks)).nonzero()


class _Columns:
    """Some groupings' columns, group after group. Every row has the same number of entries."""

    def __init__(self, groupings: Sequence[Grouping], rows: int) -> None:
        values, places, self.width = [np.empty((rows, 0))], [np.empty((rows, 0), np.intp)], 0
        for grouping in groupings:
            count, size = grouping.shape
            values += grouping.blocks
            places.append(self.width + size * grouping.groups[:, None] + np.arange(size))
            self.width += count * size
        self.values, self.places = np.hstack(values), np.hstack(places)
        starts = np.arange(rows + 1) * self.values.shape[1]
        self.matrix: Any = scipy.sparse.csr_array(
            (self.values.ravel(), self.places.ravel(), starts), shape=(rows, self.width)
        )
        self.transposed: Any = self.matrix.T

    def crossed(self, other: "_Columns", weights: Floats) -> Floats:
        cells = self.places[:, :, None] * other.width + other.places[:, None]
        products = (weights[:, None] * self.values)[:, :, None] * other.values[:, None]
        sums = np.bincount(cells.ravel(), products.ravel(), self.width * other.width)
        return sums.reshape(self.width, other.width).astype(float, copy=False)


class Reduced(NamedTuple):
    """Each leading group's rows, reduced to as many as it has effects.

    With the cross-products of what those effects do not explain kept apart, nothing is later
    subtracted, however large the group variance.
    """

    leading: Floats  # groups × effects × effects
    trailing: Floats  # groups × effects × trailing columns
    within: Floats


class Design:
    """Coefficients are ordered: `groupings` (the leading one first), `smooths`, then `free`."""

    def __init__(self, groupings: list[Grouping], smooths: list[Floats], free: Floats) -> None:
        self.rows = len(free)
        self.count, self.size = groupings[0].shape if groupings else (0, 0)
        self.groups = groupings[0].groups if groupings else None
        self.leading = _Columns(groupings[:1], self.rows)
        self.others = _Columns(groupings[1:], self.rows)
        self.dense = np.hstack([*smooths, free])
        self.split, self.trailing = self.leading.width, self.others.width + self.dense.shape[1]
        if groupings[1:] and (
            self.trailing > MOST_TRAILING or self.split * self.trailing > MOST_PAIRS
        ):
            raise FitError(
                f"the largest grouping has {self.split:,} effects and the other terms "
                f"{self.trailing:,}; the limits are {MOST_TRAILING:,} for the others, and "
                f"{MOST_PAIRS:,} for the product, so leave out a grouping"
            )
        entries, stop, self.parameters = [np.empty((3, 0), np.intp)], 0, 0
        for grouping in groupings:
            (count, size), (rows, columns) = grouping.shape, grouping.entries()
            corners = stop + size * np.arange(count)[:, None]
            owners = np.tile(self.parameters + np.arange(len(rows)), (count, 1))
            entries.append(np.reshape([corners + rows, corners + columns, owners], (3, -1)))
            stop, self.parameters = stop + count * size, self.parameters + len(rows)
        for smooth in smooths:
            own = np.arange(stop, stop := stop + smooth.shape[1])
            entries.append(np.array([own, own, np.full_like(own, self.parameters)]))
            self.parameters += 1
        # Λ's entries: their rows, their columns, and the parameter that fills each.
        self.entries: Positions = np.hstack(entries)
        self.prior = (np.arange(self.split + self.trailing) < stop) * 1.0  # u's precision
        in_leading = self.entries[0] < self.split
        self.leading_entries = self.entries[:, self.entries[0] < self.size]
        self.trailing_entries = self.entries[:, ~in_leading] - [[self.split], [self.split], [0]]

    def effects(self, theta: Floats, u: Floats) -> Floats:
        """Return Λu."""
        rows, columns, owners = self.entries
        return np.bincount(rows, theta[owners] * u[columns], len(u)) + (1 - self.prior) * u

    def predictor(self, theta: Floats, u: Floats) -> Floats:
        """Return ZΛu."""
        effects, stop = self.effects(theta, u), self.split + self.others.width
        predictor: Floats = self.leading.matrix @ effects[: self.split]
        predictor += self.others.matrix @ effects[self.split : stop]
        predictor += self.dense @ effects[stop:]
        return predictor

    def totals(self, values: Floats) -> Floats:
        """Return Z' values."""
        sparse = [self.leading.transposed @ values, self.others.transposed @ values]
        return np.concatenate([*sparse, values @ self.dense])

    def scaled(self, theta: Floats, totals: Floats) -> Floats:
        """Return Λ' totals."""
        rows, columns, owners = self.entries
        sums = np.bincount(columns, theta[owners] * totals[rows], len(totals))
        return sums + (1 - self.prior) * totals

    def slope(self, totals: Floats, u: Floats) -> Floats:
        """Return the derivative of totals' Λ u by each parameter."""
        rows, columns, owners = self.entries
        return np.bincount(owners, totals[rows] * u[columns], self.parameters).astype(float)

    def reduce(self, weights: Floats) -> Reduced:
        leading, others, shape = self.leading, self.others, (self.count, self.size)

        def by_group(columns: Floats) -> Floats:
            sums: Floats = leading.transposed @ (weights[:, None] * columns)
            return sums.reshape(*shape, columns.shape[1])

        values, vectors = np.linalg.eigh(by_group(leading.values))
        lengths = np.sqrt(values * (values > 1e-12 * values[:, -1:]))[..., None]
        whitening = np.divide(vectors.mT, lengths, out=np.zeros_like(vectors), where=lengths > 0)
        trailing, left = whitening @ by_group(self.dense), self.dense
        if self.split:  # take away each group's least-squares fit
            left = left - leading.matrix @ _stacked(whitening.mT @ trailing)
        weighted = weights[:, None] * left
        within = left.T @ weighted
        if others.width:
            sparse = whitening @ leading.crossed(others, weights).reshape(*shape, others.width)
            corner = others.crossed(others, weights) - _stacked(sparse).T @ _stacked(sparse)
            edge = others.transposed @ weighted
            within = np.block([[corner, edge], [edge.T, within]])
            trailing = np.concatenate([sparse, trailing], axis=2)
        return Reduced(lengths * vectors.mT, trailing, within)


def _stacked(blocks: Floats) -> Floats:
    return blocks.reshape(len(blocks) * blocks.shape[1], blocks.shape[2])


class Equations:
    """C = Λ'Z'WZΛ + the prior precision, factored. Raises `LinAlgError` if it cannot be."""

    def __init__(self, design: Design, reduced: Reduced, theta: Floats) -> None:
        self._design, self._identity = design, np.eye(design.size)
        self._factor = np.zeros_like(self._identity)  # one leading group's part of Λ
        rows, columns, owners = design.leading_entries
        self._factor[rows, columns] = theta[owners]
        prior = design.prior[design.split :]
        self._scale: Any = np.diag(1 - prior)  # the trailing part
        rows, columns, owners = design.trailing_entries
        self._scale[rows, columns] = theta[owners]
        if design.trailing > SPARSE_FROM:
            self._scale = scipy.sparse.csr_array(self._scale)

        self._spread = reduced.leading @ self._factor
        root = np.linalg.cholesky(self._identity + self._spread @ self._spread.mT)
        whitening = np.linalg.inv(root)
        self._z, trailing = whitening @ reduced.leading, whitening @ reduced.trailing
        stacked = _stacked(trailing)
        self._half_scaled = (reduced.within + stacked.T @ stacked) @ self._scale
        triangle = np.linalg.cholesky(self._scale.T @ self._half_scaled + np.diag(prior))
        self.pivots: Floats = triangle.diagonal()
        self.inverse: Floats = lapack.dtrtri(triangle, lower=1)[0] if len(prior) else triangle
        self._leading_logs = float(np.log(root.diagonal(0, 1, 2)).sum())
        self._root = self._scale @ self.inverse.T  # of the trailing effects' covariance
        self._scores = (_stacked(self._z.mT @ trailing) @ self._root).reshape(trailing.shape)

    def half_log_determinant(self, shares: Floats | float = 1.0) -> float:
        """`shares` says how many times each trailing pivot counts."""
        return self._leading_logs + float((shares * np.log(self.pivots)).sum())

    def slope(self, shares: Floats | float = 1.0) -> Floats:
        """Return the derivative of that by each parameter, with the weights held fixed."""
        design, scores = self._design, self._scores
        by_entry = (self._z.mT @ self._z - (scores * shares) @ scores.mT).sum(axis=0) @ self._factor
        rows, columns, owners = design.leading_entries
        slope = np.zeros(design.parameters)
        slope[owners] = by_entry[rows, columns]
        rows, columns, owners = design.trailing_entries
        if len(owners):
            covariance = (self.inverse.T * shares) @ self.inverse
            by_entry = np.einsum("ij,ij->i", self._half_scaled[rows], covariance[columns])
            slope += np.bincount(owners, by_entry, design.parameters)
        return slope

    @cached_property
    def _ties(self) -> Floats:
        return np.asarray(self._factor.T @ self._scores)

    @cached_property
    def _own(self) -> Floats:
        """Each leading group's block of C, inverted."""
        return np.asarray(np.linalg.inv(self._identity + self._spread.mT @ self._spread), float)

    def solve(self, right: Floats) -> Floats:
        design = self._design
        first, rest = right[: design.split], right[design.split :]
        whitened = self.inverse @ rest - first @ _stacked(self._ties)
        own = self._own @ first.reshape(design.count, design.size, 1)
        return np.append(own.ravel() - _stacked(self._ties) @ whitened, whitened @ self.inverse)

    def regression(self) -> Floats:
        """Return the penalized coefficients of the last column on all the others."""
        last = np.append(_stacked(self._ties)[:, -1], -self.inverse[-1, :-1])
        return last * float(self.pivots[-1])

    def variances(self) -> Floats:
        """Return the diagonal of ZΛ C⁻¹ Λ'Z', without forming a row of effects for each row."""
        design = self._design
        others, dense = design.others, design.dense

        def along(matrix: Floats, picks: Positions) -> Floats:
            """Multiply each row of the trailing columns by the row of `matrix` that it picks."""
            sparse = np.einsum("ij,ij->i", matrix[picks[:, None], others.places], others.values)
            return np.asarray(sparse + np.einsum("ij,ij->i", matrix[picks, others.width :], dense))

        whitened = dense @ self._root[others.width :]
        total: Floats = np.einsum("ij,ij->i", whitened, whitened)
        if others.width:
            covariance = self._root[: others.width] @ self._root.T
            covariance[:, others.width :] *= 2
            for values, places in zip(others.values.T, others.places.T, strict=True):
                total += values * along(covariance, places)
        if design.groups is not None:
            z, ties = design.leading.values, self._factor @ self._ties
            covariance = self._factor @ self._own @ self._factor.T + ties @ ties.mT
            total += np.einsum("ij,ijk,ik->i", z, covariance[design.groups], z)
            covariance = _stacked(ties) @ self._root.T
            for values, places in zip(z.T, design.leading.places.T, strict=True):
                total -= 2 * values * along(covariance, places)
        return total
