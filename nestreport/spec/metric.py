"""A measure of the user's own."""

from collections.abc import Callable
from typing import Any

from pydantic import Field, model_validator

from nestreport.spec.base import Name, Spec


class Metric(Spec):
    """A loss or metric of your own.

    Args:
        function: Called as `function(observed, predicted)`, as in scikit-learn. In a study with
            weights or trials it is also given `sample_weight`.
        higher_is_better: Required, since a wrong guess would select the worst candidate.
        name: For the report; by default, the function's.

    Examples:
        >>> from sklearn.metrics import median_absolute_error
        >>> nr.Metric(median_absolute_error, higher_is_better=False).name
        'median_absolute_error'
    """

    first_argument = "function"
    function: Callable[..., float] | None = Field(default=None, exclude=True, kw_only=False)
    higher_is_better: bool
    name: Name = ""

    @model_validator(mode="before")
    @classmethod
    def _name_after_function(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and "name" not in keys:
            name = getattr(keys.get("function"), "__name__", "")
            if not name.isidentifier():
                raise ValueError("needs a `name` for the report")
            return {**keys, "name": name}
        return keys
