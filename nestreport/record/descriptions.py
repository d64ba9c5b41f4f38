"""What each scheme, model and measure says about itself, and what the data held."""

from typing import Literal

from nestreport.record.base import Number, Part
from nestreport.words import Text

Scale = Literal["mean", "probability", "risk"]
Ratio = Literal["odds", "hazard", "rate", "mean"]


class OutcomeInfo(Part):
    text: str  # the formula's left side
    description: Text  # such as 'whether type is "Yes"'
    predicted: Text  # such as "the probability of the event"
    transformed: bool  # scores are then on the transformed scale
    form: str = "value"  # of the left side; or "cbind", or "Surv"
    link: Literal["identity", "log", "logit"] = "identity"  # on which calibration is judged
    scale: Scale = "mean"  # of what is predicted
    ratio: Ratio | None = None  # what the exponential of a coefficient is a ratio of
    outputs: list[str] = ["predicted"]  # the predictions' columns in predictions.csv


class SchemeInfo(Part):
    phrase: Text  # complete, such as "5-fold cross-validation by Chick, repeated twice"
    details: Text  # whole sentences
    keeps: list[Literal["groups", "later", "gap"]]
    random: bool


class Protocol(Part):
    """The design in words. A phrase has no capital or full stop; the rest are sentences."""

    generalises_to: Text  # a phrase, such as "later periods of known groups"
    outer: SchemeInfo
    inner: SchemeInfo | None  # None when nothing is tuned
    aggregation: Text  # a phrase
    selection: Text  # a phrase
    ties: Text  # a phrase
    failures: Text
    seeds: Text
    missing: Text
    assumptions: list[Text]  # what the estimate takes for granted, a sentence each


class Refit(Part):
    outer: Text
    final: Text


class ModelInfo(Part):
    role: Literal["model", "benchmark"]
    phrase: Text  # such as "ridge logistic regression"
    details: Text  # whole sentences
    formula: str  # `.` expanded, unless it holds placeholders
    candidates: int
    learned: list[Text]  # in each training set
    is_fitted: bool = True
    has_parameters: bool = True  # the last value has none, nor has an offset alone
    ranks_only: bool = False  # a score, which is not on the outcome's scale


class MeasureInfo(Part):
    label: Text  # such as "mean squared error"
    higher_is_better: bool
    ideal: float | None = None  # if it is best at a value within its range
    equation: str  # TeX, in the subset that matplotlib draws; empty for the user's own
    details: Text  # whole sentences


class MethodInfo(Part):
    phrase: Text  # such as "a cluster-robust t interval"
    details: Text  # whole sentences
    equation: str = ""
    references: list[str] = []  # keys of the report's bibliography


class Strip(Part):
    """One split, as runs [start, stop) along the diagram's axis."""

    label: str
    train: list[tuple[int, int]]
    test: list[tuple[int, int]]


class Diagram(Part):
    """The actual splits. Rows and groups are ordered by fold, periods by time."""

    unit: Literal["row", "group", "period"]
    length: int
    ticks: list[tuple[int, str]]
    outer: list[Strip]  # of the first repeat, thinned if there are many
    opened: int  # the position in `outer` of the split that `inner` divides
    inner: list[Strip]


class Distribution(Part):
    """One column, in all the rows used or in those of one outcome class."""

    label: str
    rows: int
    known: int  # of those rows, how many have a value
    missing: int  # over the rows read
    quartiles: list[Number] = []
    counts: dict[str, int] = {}  # of the column's commonest levels


class Characteristic(Part):
    """One column over the rows used. `missing` counts over the rows read."""

    name: str
    role: str  # response, predictor, group, time, weights, exposure or subgroup
    kind: Literal["number", "logical", "date", "label"]
    missing: int
    missing_by_class: dict[str, int] = {}
    mean: Number = None
    sd: Number = None
    quartiles: list[Number] = []
    distinct: int
    counts: dict[str, int] = {}  # of the commonest levels
    is_coded: bool = False  # its numbers stand for levels, as a status's do
    overall: Distribution | None = None
    by_class: list[Distribution] = []


class DataInfo(Part):
    source: str
    notes: list[Text]  # how the file was read
    decimal: Literal[".", ","] = "."  # after a comma, a new file's 1.234 may be thousands
    columns: dict[str, str]  # name → SHA-256 of its values
    coding: dict[str, str]  # name → its kind, and any order given to its labels
    fingerprint: str
    dot: list[str] = []  # the columns that a formula's `.` stood for, in order
    labels: dict[str, str] = {}  # the file's own words for the columns used


class RowCounts(Part):
    read: int
    used: int
    scored: int  # distinct rows in some outer test set
    idle: int = 0  # used rows that no sliding window or test block reached
    excluded: dict[str, int]  # reason → rows; a row counts under the first reason that fits
    imputed: dict[str, int]  # column → cells

    @property
    def reached(self) -> int:
        return self.used - self.idle
