"""model.json and baseline.json: the final fits as plain data."""

from typing import Any, Literal

from pydantic import JsonValue

from nestreport.record.base import Number, Part


class Limits(Part):
    """How far prediction limits lie from a prediction, in units of its series' scale."""

    half_widths: list[list[Number]]  # by level, then by step ahead from 1
    by_step: bool  # if not, the one step stands for every row
    scales: dict[str, float]  # by series; another gets their mean, and all get 1 if there are none


class StoredModel(Part):
    model: str
    kinds: dict[str, Literal["number", "logical", "date", "label"]]  # of the columns it reads
    predictors: list[str]  # those read without a lag
    may_be_missing: list[str] = []  # those whose gaps the formula handles itself
    imputed: list[str] | None = None  # the columns of its chained equations, its own or not
    lags: list[tuple[str, int]]
    periods: list[float]  # the development data's values of `time`, if the model looks back
    period_levels: list[str]  # what those values number, if `time` holds labels
    period_zone: str = ""  # as `Column` holds it, with the next
    period_offsets: list[tuple[float, float]] = []
    zones: dict[str, str] = {}  # of the columns of times that have one
    ranges: dict[str, tuple[float, float]] = {}  # of numbers and dates, in training
    design: dict[str, Any]
    fit: dict[str, Any] | None  # None if the fit has no plain form, and must be made again
    limits: Limits | None = None


class Benchmark(Part):
    params: dict[str, JsonValue]
    final: StoredModel


class Histogram(Part):
    """Counts in right-closed bins and then above them, or of labels; missing values come last."""

    edges: list[float] = []
    labels: list[str] | None = None
    counts: list[int]


class Baseline(Part):
    """What later data are set against."""

    benchmarks: dict[str, Benchmark]
    inputs: dict[str, Histogram]  # of the final model
    predictions: dict[str, Histogram]  # by output
    held_out: bool  # whether those are the outer folds' predictions, or the final model's
