"""Chained equations with predictive mean matching, for all imputations at once.

Each regression is solved from cross-products that are kept up to date as cells change. A loop
over statsmodels' `MICEData` is too slow to run in every inner training set (docs/benchmarks.md).
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from nestreport.data.table import Floats, Rows
from nestreport.models.solvers.classes import Multinomial, Observed
from nestreport.models.solvers.smooth import descend

SWEEPS = 5
_OWN_SWEEPS, _SHARING = 2, 10  # before its own last sweeps, so many imputations share a chain
_RESIDUALS = 128  # drawn afresh for each regression, until the last sweep
_DONORS = 5
_CLASS_RIDGE = 0.25
_HELD_CELLS = 20_000_000  # of all the copies of the table that are worked on together
_TIE = 1e-10  # far above rounding, so that every machine finds the same ties


class Block(NamedTuple):
    """A variable's columns: one for a number, or one for each label."""

    columns: slice
    known: Rows
    gaps: Rows


class _Regression(NamedTuple):
    """(copies, columns, the block's columns)"""

    estimates: Floats
    drawn: Floats  # from their posterior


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
    np.einsum("...ii->...i", left)[...] += 1
    return left, right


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
            has_classes = block.columns.stop - block.columns.start > 1
            self._step(block, self._from_classes if has_classes else self._from_donors)
        return self._donors

    def _drawn(self, rows: Rows, *shape: int) -> Rows:
        if self.is_weighted:
            return self.random.choice(rows, shape, p=self.weight[rows] / self.weight[rows].sum())
        return rows[self.random.randint(len(rows), size=shape, dtype=np.int32)]

    def _rows(self, rows: Rows) -> Floats:
        return self.x.take(rows, axis=0).swapaxes(0, 1)

    def _step(self, block: Block, draw: Callable[[Block, _Regression, Floats], Floats]) -> None:
        own, known, gaps = block
        lacking, weight = self._rows(gaps), self.weight[gaps, None]
        seen = self.products - (lacking * weight if self.is_weighted else lacking).mT @ lacking
        fit = self._regression(seen, own, len(known))
        lacking[..., own] = values = draw(block, fit, lacking @ fit.drawn)
        self.x[gaps, :, own] = values.swapaxes(0, 1)
        changed = seen[:, own] + (values * weight).mT @ lacking
        self.products[:, own], self.products[..., own] = changed, changed.mT

    def _with_residuals(self, block: Block, fit: _Regression, predicted: Floats) -> Floats:
        """Cheaper than matching, and as good for bringing the regressions to their level."""
        pool = self._rows(self._drawn(block.known, _RESIDUALS))
        residuals = pool[..., block.columns] - pool @ fit.drawn
        residuals -= residuals.sum(axis=1, keepdims=True) / _RESIDUALS
        picks = self.random.randint(_RESIDUALS, size=predicted.shape[:2], dtype=np.int32)
        return np.asarray(predicted + residuals[self.chains, picks])

    def _regression(self, products: Floats, own: slice, rows: int) -> _Regression:
        left, right = normal_equations(products, own)
        noise = np.linalg.cholesky(left) @ self.random.standard_normal(right.shape)
        noise[:, own] = 0
        solved = np.linalg.solve(left, np.concatenate([right, noise], axis=2))
        estimates, errors = solved[..., : right.shape[2]], solved[..., right.shape[2] :]
        squares = products[:, own, own].diagonal(0, 1, 2) - (right * estimates).sum(axis=1)
        variances = np.maximum(squares, 0) / self.random.chisquare(rows, squares.shape)
        return _Regression(estimates, estimates + errors * np.sqrt(variances)[:, None])

    def _from_donors(self, block: Block, fit: _Regression, predicted: Floats) -> Floats:
        """As in mice, donors are ranked by the estimates and gaps by the drawn coefficients.

        A gap takes a row of the nearest run of donors, from its copy's bootstrap sample of it.
        """
        pool = self._drawn(block.known, len(block.known)) if self.is_weighted else block.known
        offered = (self._first @ fit.estimates[0, :, 0])[pool]
        line = offered[order := offered.argsort()]
        ranks = np.arange(len(line)) * (np.diff(line, prepend=-np.inf) > _TIE)
        runs = np.maximum.accumulate(ranks) // _DONORS  # so equal donors share one
        order = order[(runs * len(line) + order).argsort(kind="stable")]
        sizes = np.bincount(runs)
        starts = sizes.cumsum() - sizes
        own = runs[((line[1:] + line[:-1]) / 2).searchsorted(predicted[..., 0])]
        first, size = starts[own], sizes[own]
        sample = self.random.random((len(self.chains), len(line)))  # as shares of their runs
        places = (first + self.random.random(own.shape) * size).astype(np.intp)
        places = (first + sample[self.chains, places] * size).astype(np.intp)
        self._donors.append(pool[order[places]])
        return self._first[self._donors[-1], block.columns]

    def _from_classes(self, block: Block, *_: object) -> Floats:
        """By multinomial regression: in several dimensions, the nearest rows are too far off."""
        own, known, gaps = block
        classes, x = self._first[known, own].argmax(axis=1), np.delete(self._first[known], own, 1)
        observed = Observed(classes, self.weight[known] / len(known), np.zeros(0), intercept=True)
        model = _Shrunk(x, 1, observed)
        estimates = descend(model, model.start())[0]
        # One Newton step towards each bootstrap sample's fit. A normal posterior would make
        # rare labels far too common.
        noise = self.random.standard_normal((len(self.chains), len(known)))
        pulls = [model.pull(estimates, one) for one in noise]
        drawn = estimates + np.linalg.solve(model.hessian(estimates), np.transpose(pulls)).T
        equations = np.array([model.equations(one) for one in drawn])
        linear = np.delete(self._rows(gaps), own, 2) @ equations.mT
        labels = (linear + self.random.gumbel(size=linear.shape)).argmax(axis=2)
        self._donors.append(known[np.unique(classes, return_index=True)[1]][labels])
        return self._first[self._donors[-1], own]


class _Shrunk(Multinomial):
    """With a weak ridge on the slopes, so that it has a fit whatever the labels."""

    @cached_property
    def _ridge(self) -> Floats:
        is_slope = np.arange(len(self.start())) >= len(self.shares) - 1
        return is_slope * _CLASS_RIDGE / len(self.x)

    def value(self, parameters: Floats) -> float:
        return super().value(parameters) + float(self._ridge @ parameters**2) / 2

    def gradient(self, parameters: Floats) -> Floats:
        return super().gradient(parameters) + self._ridge * parameters

    def hessian(self, parameters: Floats) -> Floats:
        return super().hessian(parameters) + np.diag(self._ridge)

    def pull(self, parameters: Floats, changes: Floats) -> Floats:
        """How the gradient moves with these relative changes in the rows' weights."""
        residuals = (self._probabilities(parameters) - self._is_class) * self.observed.weights
        return np.asarray(((residuals * changes) @ self.x).take(self._cells))
