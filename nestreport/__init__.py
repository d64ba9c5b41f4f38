"""Nested cross-validation from R-style formulas, with a methods report of what ran."""

from importlib import import_module
from typing import TYPE_CHECKING

from nestreport.collector import collector_paused
from nestreport.errors import NestreportError

if TYPE_CHECKING:
    from nestreport.extend import register
    from nestreport.result import Result, load
    from nestreport.spec.estimator import Estimator
    from nestreport.spec.fixed import Fixed
    from nestreport.spec.forecasters import ARIMA, ETS
    from nestreport.spec.metric import Metric
    from nestreport.spec.models import GAM, GLM, ElasticNet, Lasso, LastValue, Mixed, Ridge
    from nestreport.spec.statsmodels import Statsmodels
    from nestreport.splits.folds import GroupKFold, KFold, LeaveOneGroupOut, Predefined
    from nestreport.splits.holdout import Holdout
    from nestreport.splits.temporal import Blocked, RollingOrigin
    from nestreport.study import Study
    from nestreport.verify.rerun import verify

__version__ = "0.1.0"
__all__ = [
    "ARIMA",
    "ETS",
    "GAM",
    "GLM",
    "Blocked",
    "ElasticNet",
    "Estimator",
    "Fixed",
    "GroupKFold",
    "Holdout",
    "KFold",
    "Lasso",
    "LastValue",
    "LeaveOneGroupOut",
    "Metric",
    "Mixed",
    "NestreportError",
    "Predefined",
    "Result",
    "Ridge",
    "RollingOrigin",
    "Statsmodels",
    "Study",
    "load",
    "register",
    "verify",
]

# Names load on first use, so that `nestreport --help` need not wait for pandas.
_MODULES = ("spec.study", "splits.catalogue", "result", "study", "extend")

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "verify":  # the subpackage, which can be called
            return import_module("nestreport.verify")
        for module in _MODULES if name in __all__ else ():
            with collector_paused():  # importing leaves no garbage, but many objects
                found = getattr(import_module(f"nestreport.{module}"), name, None)
            if found:
                globals()[name] = found
                return found
        raise AttributeError(f"module 'nestreport' has no attribute {name!r}")

    def __dir__():
        return __all__
