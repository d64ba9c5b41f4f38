"""Chained equations with predictive mean matching, for all imputations at once.

Each regression is solved from cross-products that are kept up to date as cells change. A loop
over statsmodels' `MICEData` is too slow to run in every inner training set (docs/benchmarks.md).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from nestreport.data.table import Floats, Rows

SWEEPS = 5
_RESIDUALS = 128  # drawn afresh for each regression, until the last sweep
_HELD_CELLS = 20_000_000  # of all the copies of the table that are worked on together
_TIE = 1e-6  # far above rounding, so that every machine breaks ties in the same way


class Block(NamedTuple):
    """A variable's columns: one for a number, or one for each label."""

    columns: slice
    known: Rows
    gaps: Rows


def donors(
    x: Floats, blocks: Sequence[Block], weight: Floats, count: int, random: RandomState
) -> list[Rows]:
    """For each block, (imputations, gaps): the rows whose values fill its gaps.

    `x` has a constant and standardized columns, and `weight` a mean of 1.
    """
    together = max(_HELD_CELLS // x.size, 1)
    batches = [
        _Chains(x, weight, min(together, count - done), random).run(blocks)
        for done in range(0, count, together)
    ]
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def normal_equations(products: Floats, own: slice) -> tuple[Floats, Floats]:
    """Of the regression of some columns on the rest, whose own coefficients come out as 0.

    The ridge is a normal prior on each coefficient, as wide as the residuals.
    """
    left, right = products.copy(), products[..., own].copy()
    left[..., own, :] = left[..., own] = right[..., own, :] = 0
    return left + np.eye(left.shape[-1]), right


class _Chains:
    def __init__(self, x: Floats, weight: Floats, count: int, random: RandomState) -> None:
        self.x, self.weight, self.count, self.random = np.stack([x] * count), weight, count, random
        self.is_weighted, self.chains = bool(np.ptp(weight)), np.arange(count)[:, None]
        self.donors: list[Rows] = []

    def run(self, blocks: Sequence[Block]) -> list[Rows]:
        for own, known, gaps in blocks:
            self.x[:, gaps, own] = self.x[0, self._drawn(known, self.count, len(gaps)), own]
        self.products = np.stack([(one.T * self.weight) @ one for one in self.x])
        for _ in range(SWEEPS - 1 if blocks[1:] else 0):
            for block in blocks:
                self._step(block, self._with_residuals)
        for block in blocks:
            self._step(block, self._from_donors)
        return self.donors

    def _drawn(self, rows: Rows, *shape: int) -> Rows:
        shares = self.weight[rows] / self.weight[rows].sum() if self.is_weighted else None
        return self.random.choice(rows, shape, p=shares)

    def _step(self, block: Block, draw: Callable[[Block, Floats, Floats], Floats]) -> None:
        own, known, gaps = block
        lacking = self.x.take(gaps, axis=1)
        weighted = lacking * self.weight[gaps, None] if self.is_weighted else lacking
        seen = self.products - weighted.mT @ lacking
        coefficients = self._coefficients(seen, own, len(known))
        values = draw(block, coefficients, lacking @ coefficients)
        self.x[:, gaps, own] = lacking[..., own] = values
        changed = seen[:, own] + (values * self.weight[gaps, None]).mT @ lacking
        self.products[:, own], self.products[..., own] = changed, changed.mT

    def _with_residuals(self, block: Block, coefficients: Floats, predicted: Floats) -> Floats:
        """Cheaper than matching, and as good for bringing the regressions to their level."""
        pool = self.x.take(self._drawn(block.known, _RESIDUALS), axis=1)
        residuals = pool[..., block.columns] - pool @ coefficients
        residuals -= residuals.mean(axis=1, keepdims=True)
        picks = self.random.randint(_RESIDUALS, size=predicted.shape[:2])
        return np.asarray(predicted + residuals[self.chains, picks])

    def _from_donors(self, block: Block, coefficients: Floats, predicted: Floats) -> Floats:
        """A bootstrap sample of the donors carries the doubt about their distribution."""
        pool = self._drawn(block.known, self.count, len(block.known))
        offered = (self.x @ coefficients)[self.chains, pool]
        self.donors.append(pool[self.chains, self._matches(offered, predicted)])
        return self.x[0, self.donors[-1], block.columns]

    def _coefficients(self, products: Floats, own: slice, rows: int) -> Floats:
        """Drawn from their posterior."""
        left, right = normal_equations(products, own)
        noise = np.linalg.cholesky(left) @ self.random.standard_normal(right.shape)
        noise[:, own] = 0
        estimates, errors = np.split(np.linalg.solve(left, np.dstack([right, noise])), 2, axis=2)
        squares = products[:, own, own].diagonal(0, 1, 2) - (right * estimates).sum(axis=1)
        variances = squares.clip(0) / self.random.chisquare(rows, squares.shape)
        return np.asarray(estimates + errors * np.sqrt(variances)[:, None])

    def _matches(self, offered: Floats, wanted: Floats) -> Rows:
        """For each wanted prediction, the place of one of the nearest offered."""
        size, shape = offered.shape[1], wanted.shape[:2]
        offered[..., 0] += np.linspace(0, _TIE, size)
        wanted[..., 0] += self.random.uniform(0, _TIE, shape)
        if offered.shape[2] > 1:
            from scipy.spatial import KDTree

            ranks = self.random.randint(min(5, size), size=shape)
            near = [KDTree(a).query(b, 5)[1] for a, b in zip(offered, wanted, strict=True)]
            return np.take_along_axis(np.array(near), ranks[..., None], axis=2)[..., 0]
        # On a line: the nearer of the first, second or third on each side.
        chains, wanted = self.chains, wanted[..., 0]
        order = offered[..., 0].argsort()
        line = offered[chains, order, 0]
        places = np.array([a.searchsorted(b) for a, b in zip(line, wanted, strict=True)])
        skipped = self.random.randint(3, size=shape)
        below, above = np.maximum(places - 1 - skipped, 0), np.minimum(places + skipped, size - 1)
        is_lower = wanted - line[chains, below] < line[chains, above] - wanted
        return np.asarray(order[chains, np.where(is_lower, below, above)])
