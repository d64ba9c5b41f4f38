"""The settings of a statsmodels model class as a candidate."""

import inspect
import warnings
from importlib import import_module
from typing import Any, Literal

from pydantic import model_validator

from nestreport.errors import StudyError, respelling
from nestreport.spec.base import plain
from nestreport.spec.estimator import LibraryModel

_LINKS = "statsmodels.genmod.families.links", "Link"
# The options that take one of statsmodels' objects: its module, and its base class.
HOMES = {
    "M": ("statsmodels.robust.norms", "RobustNorm"),
    "cov_struct": ("statsmodels.genmod.cov_struct", "CovStruct"),
    "family": ("statsmodels.genmod.families.family", "Family"),
    "link": _LINKS,
    "link_precision": _LINKS,
}


class Statsmodels(LibraryModel):
    """A statsmodels model class, fitted to the formula's columns and an intercept.

    The options of its constructor and of `fit` may be grid axes, or given directly. A study file
    names the `class`, and gives a norm, family, link or covariance structure by its name.

    Args:
        estimator: The class itself, and not a model made from it.
        **shared: `formula`, `grid` and the rest of [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> import statsmodels.api as sm
        >>> nr.Statsmodels(sm.RLM, M=sm.robust.norms.TukeyBiweight(c=4)).M
        {'class': 'TukeyBiweight', 'c': 4}
    """

    type: Literal["statsmodels"] = "statsmodels"

    @model_validator(mode="before")
    @classmethod
    def _name_the_class(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        given = keys.get("estimator")
        if given is None:
            if not (keys.get("class") or keys.get("code")):
                raise ValueError('needs a `class`, such as "statsmodels.api.RLM"')
            return keys
        if not (isinstance(given, type) and hasattr(given, "fit") and hasattr(given, "predict")):
            raise ValueError(
                "needs a model's class, such as sm.RLM, and not a model or its results"
            )
        if not given.__module__.startswith("statsmodels."):
            return keys | {"code": given.__name__}
        return keys | {"estimator": None, "class": f"{given.__module__}.{given.__name__}"}

    @classmethod
    def as_data(cls, name: str, value: Any) -> Any:
        return described(name, value)


def built(name: str, value: Any) -> Any:
    """A new object from its name, or from a table of its `class` and arguments."""
    if name not in HOMES or not isinstance(value, str | dict):
        return value
    arguments = {"class": value} if isinstance(value, str) else dict(value)
    module, wanted = import_module(HOMES[name][0]), str(arguments.pop("class", ""))
    base = getattr(module, HOMES[name][1])
    known = {
        key: kind
        for key, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, base) and kind is not base
    }
    if wanted not in known:
        raise StudyError(
            f"has `{name}` = {wanted!r}, which is no class of {module.__name__}."
            f"{respelling(wanted, known)}"
        )
    try:
        return known[wanted](**{key: built(key, one) for key, one in arguments.items()})
    except (TypeError, ValueError) as error:
        raise StudyError(f"has a bad `{name}`: {error}") from None


def described(name: str, value: Any) -> Any:
    """What `built` makes an equal object from; the object itself if there is no such thing."""
    if name in HOMES and isinstance(value, type) and value.__module__ == HOMES[name][0]:
        return value.__name__
    if name not in HOMES or type(value).__module__ != HOMES[name][0]:
        return value
    kind = type(value)
    data: dict[str, Any] = {"class": kind.__name__}
    with warnings.catch_warnings(action="ignore"):  # about defaults
        for key in inspect.signature(kind).parameters:
            given = described(key, plain(getattr(value, key, None)))
            if isinstance(given, bool | int | float | str | dict):
                data[key] = given
        try:
            if _state(built(name, data)) != _state(value):
                return value
            # Leave out the defaults, but a family's link is worth saying.
            for key in list(data)[1:]:
                fewer = {other: one for other, one in data.items() if other != key}
                if key != "link" and _state(built(name, fewer)) == _state(value):
                    data = fewer
        except StudyError:
            return value
    return data if len(data) > 1 else data["class"]


def _state(value: Any) -> Any:
    if inspect.isfunction(value):
        return value.__code__
    if type(value).__module__.startswith("statsmodels."):
        return type(value), {key: _state(one) for key, one in vars(value).items()}
    return plain(value)
