"""Which learner fits each kind of model, for each family."""

from typing import Any

from nestreport import registry
from nestreport.errors import MissingCodeError, StudyError, listing
from nestreport.models.base import Learner
from nestreport.spec.models import ModelSpec
from nestreport.spec.study import StudySpec

_PATHS = ("glm", "ridge", "lasso", "elastic_net")
# The learner, its kinds of model, and its families. With none, it refuses what it cannot fit.
_BUILT_IN: list[tuple[str, tuple[str, ...], tuple[str, ...]]] = [
    ("linear:LinearLearner", _PATHS, ("gaussian", "binomial", "poisson", "gamma", "tweedie")),
    ("negative_binomial:NegativeBinomialLearner", _PATHS, ("negative_binomial",)),
    ("classes:MultinomialLearner", _PATHS, ("multinomial",)),
    ("classes:OrdinalLearner", _PATHS, ("ordinal",)),
    ("cox:CoxLearner", _PATHS, ("cox",)),
    ("fixed:FixedLearner", ("fixed",), ()),
    ("last_value:LastValueLearner", ("last_value",), ()),
    ("estimator:EstimatorLearner", ("estimator",), ()),
    ("statsmodels:StatsmodelsLearner", ("statsmodels",), ()),
    ("quantile:QuantileLearner", ("glm",), ("quantile",)),
    ("arima:ARIMALearner", ("arima",), ()),
    ("ets:ETSLearner", ("ets",), ()),
    ("mixed:MixedLearner", ("mixed",), ("gaussian", "binomial", "poisson")),
    ("gam:GAMLearner", ("gam",), ("gaussian", "binomial", "poisson")),
]


def keys_for(types: tuple[str, ...], families: tuple[str, ...]) -> list[registry.Key]:
    return [("learner", kind, family) for kind in types for family in families or [""]]


for _name, _types, _families in _BUILT_IN:
    registry.add(dict.fromkeys(keys_for(_types, _families), f"nestreport.models.{_name}"))


def learner_for(spec: ModelSpec, study: StudySpec) -> Learner[Any]:
    for family in (str(study.family), ""):
        if found := registry.find("learner", spec.type, family):
            learner: Learner[Any] = found(spec, study)
            return learner
    known = registry.names("learner")
    if spec.type not in dict.fromkeys(kind for kind, _ in known):
        raise MissingCodeError(f'has `type = "{spec.type}"`, from an extension that is not here.')
    suited = listing(f'"{kind}"' for kind, family in known if family == study.family)
    raise StudyError(
        f'has `type = "{spec.type}"`, which cannot fit the {study.family} family. Use'
        f" {suited or 'a model that was written for it'}."
    )
