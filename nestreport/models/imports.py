"""Loading a class that a study file names, and nothing else; and the packages behind a model."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module, metadata
from typing import Any

from nestreport.errors import MissingCodeError, StudyError, respelling, suggestion

# Its parts that hold models. Others hold scripts, which run when imported.
STATSMODELS = (
    *("api", "discrete", "duration", "gam", "genmod"),
    *("miscmodels", "othermod", "regression", "robust", "tsa"),
)
_allowed: ContextVar[frozenset[str]] = ContextVar("allowed", default=frozenset())


@contextmanager
def allow_imports(packages: Iterable[str]) -> Iterator[None]:
    """Let studies planned in this context name estimator classes of these packages."""
    token = _allowed.set(_allowed.get() | set(packages))
    try:
        yield
    finally:
        _allowed.reset(token)


def _named(path: str) -> tuple[Any, str]:
    """The module, if it may be imported, and the name to look for in it."""
    module_name, _, name = path.rpartition(".")
    package, *inner = module_name.split(".")
    if not all(
        part.isidentifier() and not part.startswith("_") for part in [package, *inner, name]
    ):
        raise StudyError(f'names `{path}`. Give a public class in full, as "sklearn.svm.SVR".')
    if package == "sklearn":
        public = import_module("sklearn").__all__
        if len(inner) != 1 or inner[0] not in public:
            hint = suggestion(".".join(inner), public)
            raise StudyError(f"names `{module_name}`, which is not a module of scikit-learn.{hint}")
    elif package == "statsmodels":
        if not inner or inner[0] not in STATSMODELS or {"tests", "examples"} & set(inner):
            raise StudyError(f'names `{path}`. Give a model in full, as "statsmodels.api.RLM".')
    elif package not in _allowed.get():
        raise MissingCodeError(
            f"names `{path}`, and importing it would run that package's code. If you trust it, "
            f"pass --allow-import {package}; from Python, give the object itself."
        )
    try:
        return import_module(module_name), name
    except ImportError as error:
        raise MissingCodeError(
            f"needs `{module_name}`, which cannot be imported ({error}). Install it."
        ) from None


def estimator_class(path: str) -> Any:
    module, name = _named(path)
    found = getattr(module, name, None)
    if not (isinstance(found, type) and hasattr(found, "get_params") and hasattr(found, "fit")):
        raise StudyError(
            f"names `{path}`, which is not an estimator"
            f" class.{respelling(name, set(dir(module)) - {name})}"
        )
    return found


def model_class(path: str) -> Any:
    from statsmodels.base.model import Model

    module, name = _named(path)
    found = getattr(module, name, None)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise StudyError(
            f"names `{path}`, which is not a statsmodels model"
            f" class.{respelling(name, set(dir(module)) - {name})}"
        )
    return found


def packages_of(value: Any) -> set[str]:
    """Those that define a function, or an object's class and its bases."""
    sources = [value, *(value if isinstance(value, type) else type(value)).__mro__]
    modules = (getattr(source, "__module__", None) or "builtins" for source in sources)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names


_distributions = cache(metadata.packages_distributions)


def installed_version(library: str) -> str | None:
    """By the name of a distribution or of its package. A user's own script has none."""
    if own := getattr(sys.modules.get(library), "__version__", None):
        return str(own)
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return next(map(metadata.version, _distributions().get(library, [])), None)
