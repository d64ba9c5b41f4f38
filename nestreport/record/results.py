"""The record's numbers: estimates, comparisons, choices and checks."""

import json
from typing import Literal, Self

from pydantic import JsonValue

from nestreport.record.base import Interval, Number, Part
from nestreport.record.components import SmoothTerm, VarianceComponent
from nestreport.record.equation import Equation, Ratios
from nestreport.record.imputation import Pooled
from nestreport.words import Text
from nestreport.words.rounding import Rounding, level


class Estimate(Interval):
    """A measure over the outer test rows. `value` is `pooled` or `fold_mean`, by `aggregation`."""

    measure: str
    aggregation: Literal["pooled", "fold_mean"]
    pooled: Number = None
    fold_mean: Number = None
    undefined_folds: int = 0  # left out of the fold mean
    undefined_rows: int = 0  # outer predictions that the measure could not score
    rows_left_out: int = 0  # for want of a fixed benchmark's inputs
    confidence: float
    method: str | None = None  # a key of `Record.interval_methods`
    unit: str | None = None  # what the interval takes as independent: row, group, period or fold
    df: Number = None
    target: Text | None = None  # what the interval is about
    reason: Text | None = None  # why there is no value, or no interval

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.measure} not estimated ({self.reason})"
        if self.lower is None or self.upper is None:
            return f"{self.measure} {self.value:.4g}"
        limits = f"{100 * self.confidence:g}% CI {self.lower:.4g} to {self.upper:.4g}"
        return f"{self.measure} {self.value:.4g} ({limits})"


def stated(estimate: Estimate) -> str:
    """Such as "2.43 (95% CI 2.21 to 2.67)"."""
    if estimate.value is None:
        return "not estimated"
    show = Rounding.matching(estimate)
    if estimate.lower is None or estimate.upper is None:
        return show(estimate.value)
    return f"{show(estimate.value)} ({level(estimate.confidence)} CI {show.limits(estimate)})"


class Scored(Estimate):
    """One model's loss, with its every measure."""

    metrics: dict[str, Estimate] = {}

    @classmethod
    def of(cls, metrics: dict[str, Estimate]) -> Self:
        return cls(**vars(next(iter(metrics.values()))), metrics=metrics)

    @property
    def leading(self) -> Estimate:
        """Its loss or, for a score that has none, its first measure with a value."""
        return next((one for one in (self, *self.metrics.values()) if one.value is not None), self)


class Comparison(Part):
    """The paired difference in a measure, `first` minus `second`, on the same rows."""

    first: str
    second: str
    measure: str
    difference: Number
    lower: Number = None
    upper: Number = None
    confidence: float
    p_value: Number = None
    p_holm: Number = None  # over the comparisons made together
    method: str | None = None  # a key of `Record.interval_methods`
    df: Number = None
    rows_left_out: int = 0  # for want of a fixed benchmark's inputs
    verdict: Literal["better", "worse", "not shown to differ", "not tested"]
    sentence: Text
    ordinary_lower: Number = None  # at `confidence`; `lower` and `upper` match Holm's verdict
    ordinary_upper: Number = None

    @property
    def printed(self) -> Interval:
        """With the ordinary limits; format 1 had only the others."""
        if self.ordinary_lower is None:
            return Interval(value=self.difference, lower=self.lower, upper=self.upper)
        return Interval(value=self.difference, lower=self.ordinary_lower, upper=self.ordinary_upper)

    def __str__(self) -> str:
        return str(self.sentence)


class StandardError(Part):
    """From running the procedure again: of one model's score, or of the difference of two."""

    measure: str
    models: list[str]
    value: float


class Candidate(Part):
    model: str
    params: dict[str, JsonValue]

    def is_same(self, other: "Candidate") -> bool:
        """By spelling: `==` takes 1 for 1.0, which to scikit-learn are one column and all."""
        ours, theirs = (json.dumps(one.params, sort_keys=True) for one in (self, other))
        return self.model == other.model and ours == theirs


class CandidateScores(Part):
    """How one candidate fared in tuning. None of these is a performance estimate."""

    final: Number  # its inner score in the final search, on all rows
    final_se: Number
    mean: Number  # of its inner scores over the outer folds' searches
    low: Number
    high: Number
    wins: int  # outer folds in which the procedure chose it
    failed_searches: int


class Extent(Part):
    """What a set of rows holds."""

    rows: int
    events: Number = None
    groups: int | None = None
    periods: int | None = None
    first: str | None = None
    last: str | None = None


class OuterFold(Candidate):
    """One outer split, the candidate that its inner search chose, and that choice's test loss."""

    repeat: int
    fold: int
    n_train: int
    n_test: int
    inner_score: Number
    loss: Number
    held_out: str | None = None  # the group or fold label, where the test set is just one
    train: Extent
    test: Extent
    inner_splits: int
    smallest_inner_train: int | None


class Coefficient(Part):
    name: str
    value: Number


class LearnedValue(Part):
    term: str
    what: str  # such as "knots" or "reference level"
    value: str


class FinalModel(Candidate):
    inner_score: Number
    formula: str
    n_train: int
    coefficients: list[Coefficient]  # on the original scale
    variance_components: list[VarianceComponent] = []
    smooths: list[SmoothTerm] = []
    pooled: list[Pooled] = []
    equation: Equation | None = None
    ratios: Ratios | None = None
    learned: list[LearnedValue]
    notes: list[Text]


class Check(Part):
    code: str
    status: Literal["passed", "warning", "waived", "not_applicable"]
    title: Text  # what was looked for
    evidence: Text
    remedy: Text | None = None
    waiver: str | None = None  # the author's reason

    @property
    def facts(self) -> dict[str, JsonValue]:
        """What `evidence` words."""
        return getattr(vars(self)["evidence"], "facts", {})


class Fits(Part):
    """Numbers of fits. Those that splits have in common are counted each time, and made once."""

    inner: int
    outer: int
    final_inner: int
    final: int
    other: int  # for benchmarks, and at most this many refits for each model's own estimate
    interval: int = 0  # at most, for a `confidence_method` that runs the procedure again


class FitProblem(Part):
    """Something that happened in `count` distinct fits of a model."""

    model: str
    what: Text
    failed: bool
    count: int
