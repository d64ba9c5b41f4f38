"""What the parts of a record share."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict

from nestreport.words import Message, unworded, worded

PROCEDURE = "procedure"  # stands beside the models' names for "choose among all, then refit"
NO_PREDICTORS = "no_predictors"  # the benchmark that a study has by default
AUTOMATIC = (NO_PREDICTORS, "last_value", "seasonal_naive")  # all that the author need not name


def _finite_or_none(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


Number = Annotated[float | None, AfterValidator(_finite_or_none)]  # strict JSON has no NaN


def holds_text(annotation: object) -> bool:
    return annotation is Message or any(map(holds_text, get_args(annotation)))


class _WordedOnReading:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, part: "Part | None", owner: type) -> Any:
        if part is None:
            raise AttributeError(self.name)  # or pydantic would take this for a default
        return worded(vars(part)[self.name])

    def __set__(self, part: "Part", value: object) -> None:
        raise AttributeError(self.name)


class Part(BaseModel):
    """Frozen plain data. A `Text` field stores a message, and reads as a `str` of its words.

    `vars(part)` and `model_dump` give the message itself, without wording it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        for name, field in cls.model_fields.items():
            if holds_text(field.annotation):
                setattr(cls, name, _WordedOnReading(name))

    def __iter__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return ((name, getattr(self, name)) for name in vars(self))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        changes = {name: unworded(value) for name, value in (update or {}).items()}
        return super().model_copy(update=changes, deep=deep)


class Interval(Part):
    """A value with its confidence limits, where it has them."""

    value: Number
    lower: Number = None
    upper: Number = None
