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
_OWN_SWEEPS, _SHARING = 2, 10  # before its own last sweeps, so many imputations share a chain
# A pool of donors that is smaller than the data adds at most about 1% to a standard error.
_DONORS_A_GAP, _FEWEST_DONORS = 4, 256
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
    together, batches = min(max(_HELD_CELLS // x.size, 1), _SHARING), []
    for done in range(0, count, together):
        start = _Chains(x, weight, 1, random, blocks, is_filled=False)
        start.sweep(SWEEPS - _OWN_SWEEPS)
        chains = _Chains(start.x[:, 0], weight, min(together, count - done), random, blocks)
        chains.sweep(_OWN_SWEEPS - 1)
        batches.append(chains.finish())
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def normal_equations(products: Floats, own: slice) -> tuple[Floats, Floats]:
    """Of the regression of some columns on the rest, whose own coefficients come out as 0.

    The ridge is a normal prior on each coefficient, as wide as the residuals.
    """
    left, right = products.copy(), products[..., own].copy()
    left[..., own, :] = left[..., own] = right[..., own, :] = 0
    return left + np.eye(left.shape[-1]), right


class _Chains:
    """Copies of a table, held as (rows, copies, columns) so that a row is read in one piece."""

    def __init__(
        self,
        x: Floats,
        weight: Floats,
        count: int,
        random: RandomState,
        blocks: Sequence[Block],
        is_filled: bool = True,
    ) -> None:
        self.x, self.weight, self.blocks = x[:, None].repeat(count, axis=1), weight, blocks
        self.random, self.chains = random, np.arange(count)[:, None]
        self.is_weighted = bool(np.ptp(weight))
        for own, known, gaps in () if is_filled else blocks:
            self.x[gaps, :, own] = self.x[self._drawn(known, len(gaps)), :, own]
        self.products = np.stack([(self.x[:, 0].T * weight) @ self.x[:, 0]] * count)

    def sweep(self, times: int) -> None:
        """With one block, nothing that it learns could change."""
        for block in list(self.blocks) * times if self.blocks[1:] else []:
            self._step(block, self._with_residuals)

    def finish(self) -> list[Rows]:
        self._donors: list[Rows] = []
        self._first = self.x[:, 0].copy()  # the donors' own gaps are taken from one copy
        for block in self.blocks:
            self._step(block, self._from_donors)
        return self._donors

    def _drawn(self, rows: Rows, *shape: int) -> Rows:
        if self.is_weighted:
            return self.random.choice(rows, shape, p=self.weight[rows] / self.weight[rows].sum())
        return rows[self.random.randint(len(rows), size=shape, dtype=np.int32)]

    def _rows(self, rows: Rows) -> Floats:
        return self.x.take(rows, axis=0).swapaxes(0, 1)

    def _step(self, block: Block, draw: Callable[[Block, Floats, Floats], Floats]) -> None:
        own, known, gaps = block
        lacking, weight = self._rows(gaps), self.weight[gaps, None]
        seen = self.products - (lacking * weight if self.is_weighted else lacking).mT @ lacking
        coefficients = self._coefficients(seen, own, len(known))
        lacking[..., own] = values = draw(block, coefficients, lacking @ coefficients)
        self.x[gaps, :, own] = values.swapaxes(0, 1)
        changed = seen[:, own] + (values * weight).mT @ lacking
        self.products[:, own], self.products[..., own] = changed, changed.mT

    def _with_residuals(self, block: Block, coefficients: Floats, predicted: Floats) -> Floats:
        """Cheaper than matching, and as good for bringing the regressions to their level."""
        pool = self._rows(self._drawn(block.known, _RESIDUALS))
        residuals = pool[..., block.columns] - pool @ coefficients
        residuals -= residuals.mean(axis=1, keepdims=True)
        picks = self.random.randint(_RESIDUALS, size=predicted.shape[:2], dtype=np.int32)
        return np.asarray(predicted + residuals[self.chains, picks])

    def _from_donors(self, block: Block, coefficients: Floats, predicted: Floats) -> Floats:
        """A bootstrap sample of the donors carries the doubt about their distribution."""
        size = min(len(block.known), max(_DONORS_A_GAP * len(block.gaps), _FEWEST_DONORS))
        pool = self._drawn(block.known, len(self.chains), size)
        offered = np.tensordot(self._first, coefficients, (1, 1))[pool, self.chains]
        self._donors.append(pool[self.chains, self._matches(offered, predicted)])
        return self._first[self._donors[-1], block.columns]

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
        """For each wanted prediction, the place of one of the nearest offered.

        The very nearest would be too often the same row, and hide the doubt about a gap.
        """
        size, shape = offered.shape[1], wanted.shape[:2]
        offered[..., 0] += np.linspace(0, _TIE, size)
        wanted[..., 0] += self.random.uniform(0, _TIE, shape)
        if offered.shape[2] > 1:
            from scipy.spatial import KDTree

            ranks = self.random.randint(min(10, size), size=shape, dtype=np.int32)
            near = [KDTree(a).query(b, 10)[1] for a, b in zip(offered, wanted, strict=True)]
            return np.take_along_axis(np.array(near), ranks[..., None], axis=2)[..., 0]
        # On a line: the nearer of the first, second or third on each side.
        chains, wanted = self.chains, wanted[..., 0]
        order = offered[..., 0].argsort()
        line = offered[chains, order, 0]
        places = np.array([a.searchsorted(b) for a, b in zip(line, wanted, strict=True)])
        skipped = self.random.randint(3, size=shape, dtype=np.int32)
        below, above = np.maximum(places - 1 - skipped, 0), np.minimum(places + skipped, size - 1)
        is_lower = wanted - line[chains, below] < line[chains, above] - wanted
        return np.asarray(order[chains, np.where(is_lower, below, above)])
