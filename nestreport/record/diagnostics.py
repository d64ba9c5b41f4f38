"""Aggregates of the procedure's outer predictions. What does not apply is left empty."""

from typing import Literal

from nestreport.record.base import Interval, Number, Part
from nestreport.record.follow_up import RiskCurve
from nestreport.words import Text


class Band(Part):
    """Rows with similar predictions, from low to high, for calibration and residual plots.

    Here and in `Slice`, means are per unit of exposure where there is one, and a survival study's
    `observed` is the Kaplan–Meier risk.
    """

    outcome: str | None = None  # the class, where there are more than two
    rows: int
    weight: Number  # its share of the total, by exposure where there is one
    predicted: Number
    observed: Number
    lower: Number = None  # limits for `observed`
    upper: Number = None
    residual_quantiles: list[Number] = []  # 10%, 50% and 90%


class Point(Part):
    x: Number
    y: Number


class Calibration(Part):
    outcome: str | None = None
    risk_time: float | None = None
    slope: Interval | None = None
    intercept: Interval | None = None  # with the slope held at 1
    actual_to_expected: Interval | None = None
    curve: list[Point] = []  # observed against predicted, smoothed


class Threshold(Part):
    threshold: float
    sensitivity: Number
    specificity: Number
    positive_predictive_value: Number
    negative_predictive_value: Number


class NetBenefit(Part):
    threshold: float
    model: Number
    treat_all: Number


class Slice(Interval):
    """The loss on some of the scored rows, with their mean observed and predicted values."""

    label: str
    rows: int  # distinct rows
    observed: Number = None
    predicted: Number = None
    benchmark: Number = None  # the no-predictor model's loss on the same rows
    best_benchmark: str | None = None  # by step or subgroup: that with the best loss on these rows
    best_benchmark_value: Number = None


class Shift(Part):
    """The population stability index of a column, or of the predictions."""

    name: str
    index: Number
    is_prediction: bool = False
    p_value: Number = (
        None  # in an assessment: of so large an index by chance, if rows are independent
    )


class GroupMeasure(Interval):
    label: str
    rows: int
    theta: float  # the value on the pooling scale
    se: float


class AcrossGroups(Interval):
    """One measure in each held-out group, with their random-effects mean."""

    measure: str
    label: Text
    scale: Literal["logit", "log", "plain"]  # of the pooling, and so of `tau2`
    ideal: Number = None
    prediction_lower: Number  # limits for the true value in a new group
    prediction_upper: Number
    tau2: float
    is_too_narrow: bool = False  # the mean's interval is narrower than the groups' own errors allow
    groups: list[GroupMeasure]
    groups_left_out: int  # too small, or without a finite value and standard error


class ModelDiagnostics(Part):
    """What a benchmark has as well as the procedure."""

    bands: list[Band] = []
    calibration: list[Calibration] = []
    roc: list[Point] = []  # sensitivity against 1 − specificity
    thresholds: list[Threshold] = []
    decision_curve: list[NetBenefit] = []
    across_groups: list[AcrossGroups] = []


class Diagnostics(ModelDiagnostics):
    by_model: dict[str, ModelDiagnostics] = {}  # benchmarks; and candidates, for calibration alone
    residuals: list[Point] = []  # a histogram: the share of rows against the bin's centre
    lorenz: list[Point] = []
    gini: Number = None
    by_group: list[Slice] = []
    by_period: list[Slice] = []
    by_step: list[Slice] = []  # periods ahead of the origin
    by_subgroup: dict[str, list[Slice]] = {}
    slices_left_out: dict[str, int] = {}  # column → its smallest groups or subgroups not listed
    risk_time: float | None = None  # the last, which all of the above describe
    risk_curves: list[RiskCurve] = []  # from the lowest band
    earlier: list["Diagnostics"] = []  # calibration and curves at each other risk time
    stability: list[Shift] = []
    stability_basis: Text | None = None  # what was compared with what
