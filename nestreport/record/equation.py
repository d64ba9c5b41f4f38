"""The final model in full: its equation, a worked example, and its ratios."""

from typing import Literal

from nestreport.record.base import Interval, Number, Part

# How linear predictors become predictions: three links, classes, ordered classes, and hazards.
Form = Literal["identity", "log", "logit", "softmax", "cumulative", "hazard", "causes"]
Errors = Literal["model", "robust", "clustered"]
Obstacle = Literal[
    "penalty",
    "selection",
    "evidence",
    "imputation",
    "response",
    "separation",
    "time",
    "groups",
    "model",
]


class Summand(Part):
    term: str  # in R's notation; empty for the constant
    coefficient: float
    example: float  # the term's value in the worked example


class LinearPredictor(Part):
    outcome: str | None  # the class or cause, if each has its own
    summands: list[Summand]


class BaselineRisk(Part):
    """Where the linear predictor is 0."""

    stratum: str | None
    time: float
    risk: float


class HazardSteps(Part):
    """Each competing cause's baseline hazard over successive intervals of follow-up."""

    by_cause: list[list[float]]
    counts: list[int]  # of the intervals up to each risk time
    gap: float  # the most that the risks from these missed the model's by


class Equation(Part):
    form: Form
    digits: int  # significant ones, with which the coefficients reproduce the predictions
    predictors: list[LinearPredictor]
    thresholds: dict[str, float] = {}  # by the highest class below each
    baselines: list[BaselineRisk] = []
    steps: HazardSteps | None = None
    for_new_group: bool = False  # it leaves out the groups' own effects
    pooling_gap: Number = None  # the most that it missed the imputations' mean prediction by
    example: dict[str, str]  # made up of typical values; no row of the data
    predicted: dict[str, Number]  # for the example, by output


class Ratio(Interval):
    """A ratio: of a level to the reference, for a step of `per`, or from `low` to `high`."""

    outcome: str | None = None
    predictor: str
    level: str | None = None
    is_reference: bool = False
    per: float | None = None
    low: str | None = None
    high: str | None = None
    rows: int | None = None
    exposure: Number = None
    interacts: bool = False  # so it holds only at the example's other values


class Ratios(Part):
    ratios: list[Ratio]
    against: str | None = None  # the class with which the others are compared
    errors: Errors | None = None  # the standard errors behind the intervals
    obstacle: Obstacle | None = None  # why there are none
