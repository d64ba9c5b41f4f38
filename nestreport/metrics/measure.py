"""What a measure of predictive performance provides.

Predictions always come stacked, (candidates, rows) or (candidates, rows, outputs), and scores
come back one a candidate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import MEAN, Outputs
from nestreport.spec.study import Aggregation
from nestreport.words import Text

PerRow = Callable[[Outcomes, Floats], Floats]
RowFlags = Callable[[Outcomes], NDArray[np.bool_]]


class Influence(NamedTuple):
    """What each entry does to a statistic."""

    values: Floats  # their sum stands for its error
    leverage: Floats  # each entry's share of it; they sum to 1


class Reference(NamedTuple):
    """Something a measure learns in each split, kept as `Outcomes.extra[column]`."""

    column: str
    learn: Callable[[Outcomes, Rows, Rows], Floats]  # (every row's outcome, training, test)
    of_test: bool = False  # it learns from the test rows, and so afresh for any part of them


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A measure of predictive performance. A subclass defines `score`.

    Args:
        name: As `loss` and `metrics` give it.
        label: Its words in the report.
        equation: Its definition, in TeX.
        higher_is_better: False by default.
        bounds: Its range, which sets the scale of its interval.
        aggregation: Its default: "pooled" or "fold_mean".
        outputs: The predictions that it scores; by default, the mean.

    Examples:
        >>> class Worst(extend.Measure):
        ...     def score(self, outcomes, predicted):
        ...         return abs(outcomes.observed - predicted).max(axis=1)
        >>> Worst(name="worst", label="largest error").score(outcomes, np.array([[2, 2]])).tolist()
        [2.0]
    """

    name: str
    label: Text
    equation: str = ""
    details: Text = ""
    higher_is_better: bool = False
    ideal: float | None = None  # if it is best at a value within its range, and so ranks nothing
    bounds: tuple[float, float] = (0.0, math.inf)
    aggregation: Aggregation = "pooled"  # by default
    references: tuple[Reference, ...] = ()
    remedy: str = ""  # for a split that leaves it undefined
    undefined: Text = ""  # why it has no value, if it can say
    uses_order_only: bool = False  # so that a score, on any scale, can have it
    outputs: Outputs = (MEAN,)  # those that it scores

    def among(self, outputs: Outputs) -> Self:
        """The same measure, for predictions that hold all of these."""
        if outputs == self.outputs:
            return self
        places = [outputs.index(name) for name in self.outputs]
        own = places if places[1:] else places[0]
        return replace(self, outputs=outputs, **self._taking(lambda every: every[..., own]))

    def _taking(self, pick: Callable[[Floats], Floats]) -> dict[str, Any]:
        """Its functions of the predictions, with `pick` applied first."""

        def picking(term: Callable[..., Any]) -> Callable[..., Any]:
            return lambda observed, predicted, **more: term(observed, pick(predicted), **more)

        terms = ("numerator", "denominator", "pairs", "function")
        return {name: picking(term) for name in terms if (term := getattr(self, name, None))}

    def score(self, outcomes: Outcomes, predicted: Floats) -> Floats:
        """NaN where the measure is undefined."""
        raise NotImplementedError

    def is_defined(self, outcomes: Outcomes) -> bool:
        """Whether these responses can be scored at all, whatever the predictions."""
        return True


@dataclass(frozen=True, kw_only=True)
class Average(Measure):
    """`finish`(Σ w · `numerator` / Σ w · `denominator`). Folds pool by adding the two sums.

    It also takes the arguments of `Measure`.

    Args:
        numerator: Each row's term, from the outcomes and the predictions.
        denominator: The same; by default, 1 for every row.
        finish: Applied to the ratio, such as `np.sqrt`.

    Examples:
        >>> short = extend.Average(
        ...     name="short", label="shortfall", numerator=lambda y, p: (y.observed - p).clip(0)
        ... )
        >>> short.score(outcomes, np.array([[2, 2]])).tolist()
        [0.5]
    """

    numerator: PerRow
    denominator: PerRow | None = None  # 1 for every row
    is_mean: bool = False  # the denominator only leaves rows out
    finish: Callable[[Floats], Floats] = np.positive
    requires: Callable[[Outcomes], bool] | None = None
    covers: RowFlags | None = None  # see `over_rows`

    def sums(self, outcomes: Outcomes, predicted: Floats) -> Floats:
        """Shape (2, candidates)."""
        sums = np.empty((2, len(predicted)))
        with np.errstate(all="ignore"):
            sums[0] = self.numerator(outcomes, predicted) @ outcomes.weight
            if self.denominator:
                sums[1] = self.denominator(outcomes, predicted) @ outcomes.weight
            else:
                sums[1] = outcomes.weight.sum()
        return sums

    def from_sums(self, sums: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.finish(sums[0] / sums[1])

    def score(self, outcomes: Outcomes, predicted: Floats) -> Floats:
        if not self.is_defined(outcomes):
            return np.full(len(predicted), np.nan)
        return self.from_sums(self.sums(outcomes, predicted))

    def is_defined(self, outcomes: Outcomes) -> bool:
        return self.requires is None or self.requires(outcomes)


def over_rows(covers: RowFlags, term: PerRow, **about: Any) -> Average:
    """The mean of a term that only some rows have. The others are left out, and counted."""
    return Average(
        numerator=lambda outcomes, predicted: np.where(
            covers(outcomes), term(outcomes, predicted), 0
        ),
        denominator=lambda outcomes, _: covers(outcomes).astype(np.float64),
        requires=lambda outcomes: bool(covers(outcomes).any()),
        covers=covers,
        is_mean=True,
        **about,
    )


@dataclass(frozen=True, kw_only=True)
class Ranking(Measure):
    """The weighted share of comparable pairs of rows that the predictions put in the right order.

    `pairs` gives, for each row, the weight of the concordant pairs and of all the comparable
    pairs that it is part of. Their sums give the score, and the terms give its variance.
    """

    pairs: Callable[[Outcomes, Floats], tuple[Floats, Floats]]
    requires: Callable[[Outcomes], bool]
    higher_is_better: bool = True
    uses_order_only: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    aggregation: Aggregation = "fold_mean"
    is_maximum: bool = False  # over thresholds, and so higher in a smaller test set

    def score(self, outcomes: Outcomes, predicted: Floats) -> Floats:
        if not self.is_defined(outcomes):
            return np.full(len(predicted), np.nan)
        counts = (self.pairs(outcomes, one) for one in predicted)
        return np.array([concordant.sum() / comparable.sum() for concordant, comparable in counts])

    def is_defined(self, outcomes: Outcomes) -> bool:
        return self.requires(outcomes)
