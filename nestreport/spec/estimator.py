"""The settings of another library's model as a candidate."""

from importlib import import_module
from typing import Any, Literal

from pydantic import ConfigDict, Field, JsonValue, field_serializer, model_validator

from nestreport.spec.base import plain
from nestreport.spec.models import ModelSpec
from nestreport.spec.objects import as_json, is_json, one_line, spelled


class LibraryModel(ModelSpec):
    """Its other keys are the library's parameters. One that is no plain data is held as text."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    first_argument = "estimator"
    estimator: Any = Field(default=None, exclude=True, kw_only=False)
    formula: str | None = None
    class_name: str | None = Field(default=None, alias="class")
    code: str | None = None  # describes an object that no class and parameters can rebuild
    objects: dict[str, Any] = Field(default={}, repr=False)  # by that text; None in a record

    @classmethod
    def as_data(cls, name: str, value: Any) -> Any:
        """A parameter's value as plain data, if it has such a form."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _hold_objects(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or keys.get("objects"):
            return keys
        objects: dict[str, Any] = {}

        def held(name: str, value: Any) -> Any:
            if is_json(data := as_json(cls.as_data(name, value))):
                return data
            text = spelled(value)
            while objects.setdefault(text, value) is not value:  # two lambdas read the same
                text += "′"
            return text

        def axes(grid: Any) -> Any:
            if isinstance(grid, list | tuple):
                return [axes(one) for one in grid]
            if not isinstance(grid, dict):
                return grid
            return {
                name: [held(name, one) for one in axis] if isinstance(axis, list | tuple) else axis
                for name, axis in grid.items()
            }

        ours = {"class", *cls.model_fields}
        keys = {name: one if name in ours else held(name, one) for name, one in keys.items()}
        keys |= {"grid": axes(keys["grid"])} if "grid" in keys else {}
        return keys | {"objects": objects} if objects else keys

    @field_serializer("objects")
    def _texts_only(self, objects: dict[str, Any]) -> dict[str, None]:
        return dict.fromkeys(objects)


class Estimator(LibraryModel):
    """A scikit-learn estimator or pipeline, cloned for each fit, on the formula's columns.

    Its own parameters may be grid axes, or given directly.

    Args:
        estimator: The object. A study file names its `class` instead.
        standardize: Whether columns are standardized in each training set, as they are by default.
        raw_columns: Give it the columns as the data have them, with categories and missing values.
        **shared: `formula`, `grid` and the rest of [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> from sklearn.neighbors import KNeighborsRegressor
        >>> nr.Estimator(KNeighborsRegressor(), grid={"n_neighbors": [25, 5]}).class_name
        'sklearn.neighbors.KNeighborsRegressor'
    """

    type: Literal["estimator"] = "estimator"
    standardize: bool = True
    raw_columns: bool = False

    @model_validator(mode="before")
    @classmethod
    def _as_plain_data(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        if keys.get("raw_columns") is True:
            keys = {"standardize": False} | keys
        given = keys.get("estimator")
        if given is None:
            if not (keys.get("class") or keys.get("code")):
                raise ValueError('needs a `class`, such as "sklearn.tree.DecisionTreeRegressor"')
            return keys
        if isinstance(given, type) or not (hasattr(given, "get_params") and hasattr(given, "fit")):
            raise ValueError("needs a scikit-learn estimator, such as DecisionTreeRegressor()")
        if rebuilt := _class_and_parameters(given):
            tuned = keys.get("grid")
            fixed = {
                name: value
                for name, value in rebuilt.items()
                if not (isinstance(tuned, dict) and name in tuned)
            }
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
    except (TypeError, ValueError):
        return None
    return {"class": f"{module}.{kind.__name__}", **changed} if is_json(changed) else None
