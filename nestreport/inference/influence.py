"""A measure's mean over blocks of entries, and how much each entry moves that mean."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows
from nestreport.errors import StudyError
from nestreport.inference.parts import Parts, Statistics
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

    @np.errstate(all="ignore")
    def mean(self, repeats: list[list[slice]]) -> Mean:
        blocks = [block for repeat in repeats for block in repeat]
        shares = np.array([share for repeat in repeats for share in self._shares(repeat)])
        shares /= len(repeats)
        defined = shares > 0
        if not isinstance(self.measure, Average | Ranking):
            scores = np.array([self.score(block) for block in blocks])
            return Mean(float(shares @ np.where(defined, scores, 0)), scores, shares, None)
        scores, sizes, influence = self._of_blocks(blocks, defined)
        value, size = (float(shares @ np.where(defined, one, 0)) for one in (scores, sizes))
        size = abs(size) if isinstance(self.measure, Average) else 0.0
        return Mean(value, scores, shares, partial(influence, shares, value), size)

    @np.errstate(all="ignore")
    def means(self, blocks: list[slice], wanted: NDArray[np.bool_], parts: Parts) -> Statistics:
        """The mean in each run of blocks; NaN if one of them is undefined or not `wanted`."""
        if not isinstance(self.measure, Average | Ranking):
            scores = np.full(len(blocks), np.nan)
            for at in wanted.nonzero()[0]:
                with suppress(StudyError):  # the user's own need not accept a handful of rows
                    scores[at] = self.score(blocks[at])
            return Statistics(parts.total(scores) / parts.sizes, None)
        defined = wanted & np.greater(self._shares(blocks), 0)
        scores, _, influence = self._of_blocks(blocks, defined)
        means = parts.total(scores) / parts.sizes
        return Statistics(means, influence(parts.by_entry(1 / parts.sizes), parts.by_entry(means)))

    def _of_blocks(
        self, blocks: list[slice], defined: NDArray[np.bool_]
    ) -> tuple[Floats, Floats, Callable[[Floats, Floats | float], Influence]]:
        """Their scores and sizes; and the influence on a mean, given their shares of it."""
        above, below = self._terms(list(compress(blocks, defined)))
        starts = [block.start for block in blocks]
        totals = np.add.reduceat(below, starts)
        ratios = np.where(defined, np.add.reduceat(above, starts) / totals, np.nan)
        scores = self.measure.finish(ratios) if isinstance(self.measure, Average) else ratios
        slopes = self._slopes(ratios)

        @np.errstate(all="ignore")
        def influence(shares: Floats, value: Floats | float) -> Influence:
            """An entry's pull on its block's score, and its part of the block's on the mean."""
            by_entry = partial(np.repeat, repeats=[block.stop - block.start for block in blocks])
            scale = shares / totals
            leverage = by_entry(scale) * below
            values = by_entry(scale * slopes) * above
            values += by_entry(scores - value - slopes * ratios) * leverage
            if not defined.all():
                values, leverage = np.where(by_entry(defined), [values, leverage], 0)
            return Influence(values, leverage)

        return scores, slopes * ratios, influence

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
