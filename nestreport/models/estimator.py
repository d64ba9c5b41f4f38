"""Any scikit-learn estimator or pipeline as a candidate.

Which classes a study file may name is settled in `imports`, with `allow_imports`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn import clone
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from nestreport.data.table import Floats
from nestreport.errors import MissingCodeError, StudyError, listing, suggestion
from nestreport.formula import Terms
from nestreport.models.base import Fit, Learner, Training
from nestreport.models.estimator_fit import EstimatorFit, Fitted, quietly
from nestreport.models.imports import estimator_class
from nestreport.models.scaling import Scaling
from nestreport.spec.estimator import Estimator
from nestreport.spec.models import Params
from nestreport.spec.study import StudySpec

OUR_PARAMETERS = ("screen", "pca", "missing_indicators", "standardize")
LOSSES_OF_ORDER = ("error_rate", "accuracy", "f1", "auc")  # which need no true probabilities


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator that predicts, after the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, last = _last_step(step)
    return f"{name}__{prefix}", last


def _rounds_parameter(estimator: Any) -> str | None:
    """The number of boosting rounds, if one fit can predict at every number."""
    prefix, last = _last_step(estimator)
    names = [name for name in ("n_estimators", "max_iter") if name in last.get_params(deep=False)]
    return prefix + names[0] if names and hasattr(last, "staged_predict") else None


def _unseeded(estimator: Any) -> list[str]:
    values = estimator.get_params()
    return [name for name in values if name.endswith("random_state") and values[name] is None]


def _own_validation(estimator: Any) -> Iterator[str]:
    """The parameters that make the estimator split its training rows, blind to groups and time."""
    values = estimator.get_params()
    for name, value in values.items():
        prefix, _, last = name.rpartition("__")
        beside = f"{prefix}__" * bool(prefix)
        stops_early = (
            f"{beside}validation_fraction" in values and f"{beside}early_stopping" not in values
        )
        if (
            last == "cv"
            or (last in ("early_stopping", "probability") and value in (True, "auto"))
            or (last == "n_iter_no_change" and stops_early and value is not None)
        ):
            yield name


class EstimatorLearner(Learner[Estimator]):
    libraries = ("scikit-learn",)

    def __init__(self, spec: Estimator, study: StudySpec) -> None:
        super().__init__(spec, study)
        if study.family == "cox":
            raise StudyError("is a scikit-learn estimator, which cannot fit a survival response.")
        self.prototype = _prototype(spec)
        self.custom_code = spec.code and f"the estimator {spec.code}"
        self.is_random = any(
            None in axis if isinstance(axis := spec.grid.get(name), list) else axis is None
            for name in _unseeded(self.prototype)
        )
        standardized = spec.standardize or "standardize" in spec.grid
        self.learned = ("column means and standard deviations",) * standardized
        # scikit-learn's "auto" holds rows out at random once there are 10,000.
        automatic = [
            name
            for name, value in self.prototype.get_params().items()
            if name.endswith("early_stopping") and value == "auto"
        ]
        self.switched_off = automatic if study.group or study.time else []
        self.prototype.set_params(**dict.fromkeys(self.switched_off, False))

    def parameters(self) -> dict[str, bool]:
        ours = {
            name: given for name, given in super().parameters().items() if name in OUR_PARAMETERS
        }
        return {
            name: name in (self.spec.model_extra or {}) for name in self.prototype.get_params()
        } | ours

    def point(self, values: Params) -> Estimator:
        ours = {name: values.get(name, getattr(self.spec, name)) for name in OUR_PARAMETERS}
        return Estimator.from_mapping({"class": type(self.prototype).__name__, **ours, **values})

    def _configured(self, values: Params | None) -> Any:
        return clone(self.prototype).set_params(**(values or {}))

    def check(self, terms: Terms, points: Sequence[Estimator]) -> None:
        super().check(terms, points)
        study = self.study
        has_classes = study.family == "binomial" or bool(study.levels)
        if not hasattr(self.prototype, "predict") or is_classifier(self.prototype) != has_classes:
            raise StudyError(
                f"needs a {'classifier' if has_classes else 'regressor'} for the {study.family}"
                " family."
            )
        if terms.has_offset and has_classes:
            raise StudyError(
                "has an `offset()`, which a classifier cannot use. Make it a predictor."
            )
        rates = study.family != "gaussian" and (study.exposure or terms.has_offset)
        weighted = study.weights or rates or (study.family == "binomial" and study.event is None)
        if weighted and not has_fit_parameter(_last_step(self.prototype)[1], "sample_weight"):
            raise StudyError(
                "takes no `sample_weight`, which weights, trials and exposure need. Choose an"
                " estimator that does."
            )
        for point in points:
            self._check_estimator(self._configured(point.model_extra), has_classes)

    def _check_estimator(self, estimator: Any, has_classes: bool) -> None:
        study = self.study
        for part in [estimator, *estimator.get_params().values()]:
            if hasattr(part, "_parameter_constraints") and not isinstance(part, type):
                try:
                    part._validate_params()
                except ValueError as error:
                    raise StudyError(f"has a bad parameter. {error}") from None
        if (study.group or study.time) and (names := list(_own_validation(estimator))):
            raise StudyError(
                f"makes a validation split of its own ({listing(f'`{name}`' for name in names)}), "
                "blind to the study's groups or time. Switch it off, and tune through `grid`: the "
                "number of boosting rounds, for instance, in place of early stopping."
            )
        shape = getattr(_last_step(estimator)[1], "decision_function_shape", None)
        if study.levels and shape == "ovo" and not hasattr(estimator, "predict_proba"):
            raise StudyError(
                "gives a decision value for each pair of classes, where one for each class is "
                'needed. Set `decision_function_shape` to "ovr", which fits the same model.'
            )
        if (
            has_classes
            and not hasattr(estimator, "predict_proba")
            and not (hasattr(estimator, "decision_function") and study.loss in LOSSES_OF_ORDER)
        ):
            raise StudyError(
                "gives no probabilities, which the loss needs. Wrap it in CalibratedClassifierCV, "
                f"or set `loss` to one of {listing(LOSSES_OF_ORDER)}."
            )

    def describe(self) -> str:
        steps = [step for _, step in getattr(self.prototype, "steps", [("", self.prototype)])]
        names = listing(type(step).__name__ for step in steps if not isinstance(step, str | None))
        ours = type(self.prototype).__module__.startswith("sklearn.")
        return (
            f"a pipeline of {names}"
            if len(steps) > 1
            else f"scikit-learn's {names}"
            if ours
            else f"the estimator {names}"
        )

    def details(self) -> str:
        spec, prototype = self.spec, self.prototype
        fixed = listing(
            (f"{name} = {value}" for name, value in (spec.model_extra or {}).items()), 50
        )
        made = f"{spec.code or spec.class_name}{f' with {fixed}' * bool(fixed)}"
        sentences = {
            f"Each fit used a fresh copy of {made}; other parameters kept their defaults.": True,
            "Columns were not standardized.": not self.learned,
            "Any random state left unset came from the study's seed.": self.is_random,
            "Its automatic early stopping was switched off.": self.switched_off,
            "One staged fit served every number of boosting rounds.": (
                _rounds_parameter(prototype) in spec.grid
            ),
            "It was fitted to rates, weighted by exposure.": self.study.exposure,
            "Any offset was taken out of the response before fitting, and put back after.": (
                "offset(" in (spec.formula or self.study.formula)
            ),
            "Only the pipeline's last step was given weights.": (
                isinstance(prototype, Pipeline) and (self.study.weights or self.study.exposure)
            ),
            "Its uncalibrated decision values, mapped to (0, 1), stood in for probabilities.": (
                is_classifier(prototype) and not hasattr(prototype, "predict_proba")
            ),
        }
        return " ".join(sentence for sentence, applies in sentences.items() if applies)

    def fit(self, training: Training, points: Sequence[Estimator]) -> Fit:
        fit, rounds_name = EstimatorFit(self.study, len(points)), _rounds_parameter(self.prototype)
        shared: dict[str, dict[int, int | None]] = {}  # points that differ only in their rounds
        for at, point in enumerate(points):
            values: Params = dict(point.model_extra or {})
            rounds = values.pop(str(rounds_name), None)
            shared.setdefault(repr((values, point.standardize)), {})[at] = rounds
        rows, y, weight = self._targets(training)
        for served in shared.values():
            longest = points[max(served, key=lambda at: served[at] or 0)]
            scaling = (
                Scaling.learn(training.x, training.outcomes.weight) if longest.standardize else None
            )
            estimator = self._configured(longest.model_extra)
            estimator.set_params(**dict.fromkeys(_unseeded(estimator), training.seed))
            weights = (
                {}
                if weight is None
                else {f"{_last_step(estimator)[0]}sample_weight": weight.copy()}
            )
            try:
                with quietly() as caught:
                    estimator.fit(
                        (scaling.apply(training.x) if scaling else training.x)[rows],
                        y.copy(),
                        **weights,
                    )
            except Exception as error:  # the estimator's own, of any kind
                fit.fail(served, error)
                continue
            fit.fitted.append(Fitted(estimator, scaling, served))
            if any(issubclass(one.category, ConvergenceWarning) for one in caught):
                fit.notes.update({at: ["stopped before converging"] for at in served})
        return fit

    def _targets(self, training: Training) -> tuple[Any, Any, Floats | None]:
        """Positions among the training rows, their targets, and any weights."""
        outcomes, offset = training.outcomes, training.offset
        rows, y, trials = np.arange(len(outcomes)), outcomes.observed, outcomes.extra.get("trials")
        # Weights are relative, and an estimator's penalty or leaf size is not.
        weight = outcomes.weight / np.mean(outcomes.weight / (1 if trials is None else trials))
        if trials is not None:
            both = np.concatenate([weight * y, weight * (1 - y)])
            present = both.nonzero()[0]
            return present % len(y), (present < len(y)).astype(np.intp), both[present]
        if offset is not None and self.study.family != "gaussian":
            exposure = np.exp(offset)
            return rows, y / exposure, weight * exposure / np.mean(weight * exposure)
        if is_classifier(self.prototype):
            return rows, y.astype(np.intp), weight if self.study.weights else None
        return rows, y if offset is None else y - offset, weight if self.study.weights else None


def _prototype(spec: Estimator) -> Any:
    if spec.estimator is not None:
        prototype = clone(spec.estimator)
    elif spec.class_name is None:
        raise MissingCodeError(f"is your own code, {spec.code}. Run the study from Python with it.")
    else:
        try:
            prototype = estimator_class(spec.class_name)()
        except TypeError as error:
            raise StudyError(
                f"cannot be built from a study file ({error}). Build it in Python."
            ) from None
    known = [*prototype.get_params(), *OUR_PARAMETERS, "formula", "grid", "draws"]
    for name in spec.model_extra or {}:
        if name not in known:
            raise StudyError(
                f"has `{name}`, which is not a parameter of"
                f" {type(prototype).__name__}.{suggestion(name, known)}"
            )
    return prototype.set_params(**(spec.model_extra or {}))
