"""Weighted means and cross-products of blocks of rows, which merge by adding only.

Each block is measured from its own first row. Nothing is ever subtracted from a total or centred
on rows outside it, so a row that is left out cannot change a bit of the result.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nestreport.models.solvers.columns import subtract_row
from nestreport.models.solvers.path import Floats


class Moments(NamedTuple):
    """The moments of some columns and, last, a response."""

    weight: float
    anchor: Floats  # one of the rows
    shift: Floats  # the mean less the anchor: kept apart, since their sum would be rounded
    scatter: Floats  # weighted cross-products about the mean

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats) -> Self:
        """Measure one block of rows."""
        anchor = np.concatenate([x[0], y[:1]])
        block = np.empty((len(y), len(anchor)), order="C" if x.flags.c_contiguous else "F")
        np.subtract(x, x[0], out=block[:, :-1])
        np.subtract(y, y[0], out=block[:, -1])
        weight = float(weights.sum())
        shift = weights @ block / weight
        subtract_row(block, shift)
        if (weights != 1).any():
            block *= np.sqrt(weights)[:, None]
        return cls(weight, anchor, shift, block.T @ block)

    @classmethod
    def merged(cls, blocks: Sequence[Self]) -> Self:
        """Return the moments of all the blocks' rows together."""
        if len(blocks) == 1:
            return blocks[0]
        anchor = blocks[0].anchor
        weights = np.array([block.weight for block in blocks])
        means = np.array([(block.anchor - anchor) + block.shift for block in blocks])
        weight = float(weights.sum())
        shift = weights @ means / weight
        between = (means - shift) * np.sqrt(weights)[:, None]
        scatter = between.T @ between
        for block in blocks:
            scatter += block.scatter
        return cls(weight, anchor, shift, scatter)
