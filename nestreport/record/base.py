"""What the parts of a record share."""

import math
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

PROCEDURE = "procedure"  # stands beside the models' names for "choose among all, then refit"
NO_PREDICTORS = "no_predictors"  # the benchmark that every study has


def _finite_or_none(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


Number = Annotated[float | None, AfterValidator(_finite_or_none)]  # strict JSON has no NaN


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Interval(Part):
    """A value with its confidence limits, where it has them."""

    value: Number
    lower: Number = None
    upper: Number = None
