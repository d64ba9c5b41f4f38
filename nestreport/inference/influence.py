"""A measure's mean over blocks of entries, and how much each entry moves that mean."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.inference.sampling import Influence
from nestreport.metrics.measure import Average, Measure, Ranking
from nestreport.metrics.outcomes import Outcomes


class Mean(NamedTuple):
    """The mean over the repeats of the mean score of their blocks."""

    value: float
    by_block: Floats  # NaN where the block's responses leave the measure undefined
    shares: Floats  # of `value`; 0 for those blocks
    influence: Callable[[], Influence] | None  # None for the user's own measure
    size: float = 0.0  # the rate at which `value` would move if every row's loss grew in proportion


class Scorer:
    """Scores one set of predictions in blocks: whole repeats, or their folds."""

    def __init__(self, measure: Measure, outcomes: Outcomes, predicted: Floats) -> None:
        self.measure, self.outcomes, self.predicted = measure, outcomes, predicted

    def score(self, entries: slice | Rows) -> float:
        return float(self.measure.score(self.outcomes[entries], self.predicted[None, entries])[0])

    def mean(self, repeats: list[list[slice]]) -> Mean:
        blocks = [block for repeat in repeats for block in repeat]
        shares = np.array([share for repeat in repeats for share in self._shares(repeat)])
        shares /= len(repeats)
        defined, is_average = shares > 0, isinstance(self.measure, Average)
        with np.errstate(all="ignore"):
            if not isinstance(self.measure, Average | Ranking):
                scores = np.array([self.score(block) for block in blocks])
                return Mean(float(shares @ np.where(defined, scores, 0)), scores, shares, None)
            above, below = self._terms(list(compress(blocks, defined)))
            starts = [block.start for block in blocks]
            totals = np.add.reduceat(below, starts)
            ratios = np.where(defined, np.add.reduceat(above, starts) / totals, np.nan)
            scores = self.measure.finish(ratios) if isinstance(self.measure, Average) else ratios
            slopes = self._slopes(ratios)
            value, size = (
                float(shares @ np.where(defined, v, 0)) for v in (scores, slopes * ratios)
            )

        @np.errstate(all="ignore")
        def influence() -> Influence:
            """An entry's pull on its block's score, and its part of the block's on the mean."""
            by_entry = partial(np.repeat, repeats=[block.stop - block.start for block in blocks])
            scale = shares / totals
            leverage = by_entry(scale) * below
            values = by_entry(scale * slopes) * above
            values += by_entry(scores - value - slopes * ratios) * leverage
            if not defined.all():
                values, leverage = np.where(by_entry(defined), [values, leverage], 0)
            return Influence(values, leverage)

        return Mean(value, scores, shares, influence, abs(size) if is_average else 0.0)

    def _shares(self, blocks: list[slice]) -> list[float]:
        if isinstance(self.measure, Average) and self.measure.requires is None:
            return [1 / len(blocks)] * len(blocks)
        defined = [self.measure.is_defined(self.outcomes[block]) for block in blocks]
        count = sum(defined) or np.nan
        return [flag / count for flag in defined]

    def _terms(self, blocks: list[slice]) -> tuple[Floats, Floats]:
        """Each entry's part of its block's numerator and denominator."""
        if not isinstance(self.measure, Ranking):
            return self._weighted_terms
        above, below = np.zeros((2, len(self.outcomes)))
        for at in blocks:
            above[at], below[at] = self.measure.pairs(self.outcomes[at], self.predicted[at])
        return above, below

    @cached_property
    def _weighted_terms(self) -> tuple[Floats, Floats]:
        measure, weight = self.measure, self.outcomes.weight
        assert isinstance(measure, Average)
        above, below = (
            (term(self.outcomes, self.predicted[None]) * weight).ravel() if term else weight
            for term in (measure.numerator, measure.denominator)
        )
        return above, below

    def _slopes(self, ratios: Floats) -> Floats | float:
        if not isinstance(self.measure, Average):
            return 2.0  # a pair is counted at both of its rows, so the totals are double
        step = 1e-100  # an imaginary step gives the derivative without cancellation
        return self.measure.finish(ratios + step * 1j).imag / step  # type: ignore[arg-type]
