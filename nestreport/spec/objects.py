"""Python objects among a model's settings, as the record spells them."""

import inspect
import json
import re
from typing import Any

import numpy as np

from nestreport.spec.base import plain


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_distribution(value: Any) -> bool:
    """One of SciPy's, frozen."""
    return hasattr(value, "dist") and hasattr(value, "ppf")


def as_json(value: Any) -> Any:
    """With lists for tuples, and Python's numbers for NumPy's, at every depth."""
    value = plain(value)
    if isinstance(value, dict):
        return {key: as_json(one) for key, one in value.items()}
    return [as_json(one) for one in value] if isinstance(value, list) else value


def is_json(value: Any) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError):
        return False


def changed_settings(estimator: Any) -> dict[str, Any]:
    """Those that are not its class's defaults, which a subclass's own signature overrides."""
    kinds: tuple[Any, ...] = type(estimator).__mro__
    defaults = {
        name: parameter.default
        for kind in reversed(kinds)
        for name, parameter in inspect.signature(kind.__init__).parameters.items()
    }
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in defaults or spelled(value) != spelled(defaults[name])
    }


def spelled(value: Any) -> str:
    """Like `repr`, but never cut short, and the same in every process."""
    if is_estimator(value):
        settings = (f"{name}={spelled(one)}" for name, one in changed_settings(value).items())
        return f"{type(value).__name__}({', '.join(settings)})"
    if isinstance(value, np.generic | np.ndarray):
        return spelled(value.tolist())
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spelled(k)}: {spelled(one)}" for k, one in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(spelled, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(spelled, value))) + "}"
    return one_line(repr(value))


def one_line(text: str) -> str:
    return re.sub(r" at 0x\w+", "", " ".join(text.split()))
