"""model.json: the final model as plain data."""

from typing import Any, Literal

from nestreport.record.base import Part


class StoredModel(Part):
    model: str
    kinds: dict[str, Literal["number", "logical", "date", "label"]]  # of the columns it reads
    predictors: list[str]  # those read without a lag
    lags: list[tuple[str, int]]
    periods: list[float]  # the development data's values of `time`, if the model looks back
    period_levels: list[str]  # what those values number, if `time` holds labels
    period_zone: str = ""  # as `Column` holds it, with the next
    period_offsets: list[tuple[float, float]] = []
    zones: dict[str, str] = {}  # of the columns of times that have one
    ranges: dict[str, tuple[float, float]] = {}  # of numbers and dates, in training
    design: dict[str, Any]
    fit: dict[str, Any] | None  # None if the fit has no plain form, and must be made again
