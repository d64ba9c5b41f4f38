"""The settings of a scikit-learn estimator as a candidate."""

import json
from importlib import import_module
from typing import Any, Literal

from pydantic import ConfigDict, Field, JsonValue, model_validator

from nestreport.spec.base import plain
from nestreport.spec.models import ModelSpec
from nestreport.spec.objects import one_line, spelled


class Estimator(ModelSpec):
    """A scikit-learn estimator or pipeline, cloned for each fit, on the formula's columns.

    Its parameters may be grid axes, or given directly. Columns are standardized in each training
    set unless `standardize` is false. A study file names the `class` in place of an object.

    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> Estimator(KNeighborsRegressor(), grid={"n_neighbors": [25, 5]}).class_name
    'sklearn.neighbors.KNeighborsRegressor'
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)  # the estimator's parameters

    first_argument = "estimator"
    type: Literal["estimator"] = "estimator"
    estimator: Any = Field(default=None, exclude=True, kw_only=False)
    formula: str | None = None
    class_name: str | None = Field(default=None, alias="class")
    code: str | None = None  # describes an object that no class and parameters can rebuild
    standardize: bool = True

    @model_validator(mode="before")
    @classmethod
    def _as_plain_data(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        keys = {key: plain(value) for key, value in keys.items()}
        given = keys.get("estimator")
        if given is None:
            if not (keys.get("class") or keys.get("code")):
                raise ValueError('needs a `class`, such as "sklearn.tree.DecisionTreeRegressor"')
            return keys
        if isinstance(given, type) or not (hasattr(given, "get_params") and hasattr(given, "fit")):
            raise ValueError("needs a scikit-learn estimator, such as DecisionTreeRegressor()")
        if rebuilt := _class_and_parameters(given):
            tuned = keys.get("grid") or ()
            fixed = {name: value for name, value in rebuilt.items() if name not in tuned}
            return fixed | keys | {"estimator": None}
        from sklearn import clone

        return keys | {"estimator": clone(given), "code": _code(given)}


def _code(estimator: Any) -> str:
    """scikit-learn's own text, unless that leaves settings out."""
    text = one_line(estimator.__repr__(10_000)) if hasattr(estimator, "_repr_html_") else "..."
    return spelled(estimator) if "..." in text else text


def _class_and_parameters(estimator: Any) -> dict[str, Any] | None:
    """One of scikit-learn's own estimators as a study file would give it, if one can."""
    kind = type(estimator)
    module = ".".join(kind.__module__.split(".")[:2])
    if (
        not module.startswith("sklearn.")
        or getattr(import_module(module), kind.__name__, None) is not kind
    ):
        return None
    try:
        defaults = kind().get_params(deep=False)
        changed = {
            name: plain(value)
            for name, value in estimator.get_params(deep=False).items()
            if repr(value) != repr(defaults[name])
        }
        survives = json.loads(json.dumps(changed, allow_nan=False)) == changed
    except (TypeError, ValueError):
        return None
    return {"class": f"{module}.{kind.__name__}", **changed} if survives else None
