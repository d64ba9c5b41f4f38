"""Centres and scales, learned from a training set."""

from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats


class Scaling(NamedTuple):
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, x: Floats, weight: Floats) -> "Scaling":
        """A column that is constant but for rounding gets an infinite scale, and so becomes 0."""
        centre = np.average(x, axis=0, weights=weight)
        spread = np.sqrt(np.average((x - centre) ** 2, axis=0, weights=weight))
        return cls(centre, np.where(spread > 1e-14 * np.abs(centre), spread, np.inf))

    def apply(self, x: Floats) -> Floats:
        return (x - self.centre) / self.scale
