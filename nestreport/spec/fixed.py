"""The settings of a model that is never fitted."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from nestreport.errors import listing
from nestreport.spec.base import Name, Real
from nestreport.spec.models import ModelSpec


def _keys_as_text(prediction: Any) -> Any:
    if hasattr(prediction, "__array__") and getattr(prediction, "ndim", 0) > 0:
        raise ValueError("should name a column or give an expression, not hold the values")
    if isinstance(prediction, dict):
        return {str(key): value for key, value in prediction.items()}
    return prediction


class Fixed(ModelSpec):
    """A published equation, a column of someone else's predictions, or a points score.

    It is never fitted. Give one of its two arguments.

    Args:
        prediction: A row-wise expression, or a number, on the scale of the study's predictions.
            With several classes or risk times, a dict with one for each.
        score: An expression that only ranks the rows: higher means a higher outcome.

    Examples:
        >>> nr.Fixed("plogis(-3 + 0.04 * age)")
        Fixed(prediction='plogis(-3 + 0.04 * age)')
        >>> nr.Fixed(score="2 * smoker + (age > 65)").right_side
        '~ as.numeric(2 * smoker + (age > 65))'
    """

    first_argument = "prediction"
    type: Literal["fixed"] = "fixed"
    prediction: Annotated[
        Name | Real | dict[Name, Name | Real] | None, BeforeValidator(_keys_as_text)
    ] = None
    score: Name | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        fields = ModelSpec.model_fields
        fitted = [key for key in fields if key != "type" and getattr(self, key)]
        if fitted:
            keys = listing(f"`{key}`" for key in fitted)
            raise ValueError(
                f"is never fitted, so it takes no {keys}; give `prediction` or `score`"
            )
        if (self.prediction is None) == (self.score is None):
            raise ValueError("needs either `prediction` or `score`, and not both")
        if any(text.lstrip().startswith("~") for text in self.expressions):
            raise ValueError('needs an expression without `~`, such as "plogis(-3 + 0.04 * age)"')
        return self

    @property
    def expressions(self) -> list[str]:
        """The distinct ones, which leaves out plain numbers."""
        given = self.score or self.prediction
        every = given.values() if isinstance(given, dict) else [given]
        return list(dict.fromkeys(one for one in every if isinstance(one, str)))

    @property
    def right_side(self) -> str:
        return "~ " + (" + ".join(f"as.numeric({text})" for text in self.expressions) or "1")
