"""Any scikit-learn estimator or pipeline as a candidate.

Which classes a study file may name is settled in `imports`, with `allow_imports`.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn import clone, config_context
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from nestreport.data.table import Floats, Rows
from nestreport.errors import StudyError, listing, respelling
from nestreport.formula import Terms
from nestreport.models import estimator_parts as parts
from nestreport.models.base import Fit, Training
from nestreport.models.estimator_classes import Classes, check_thresholds
from nestreport.models.estimator_columns import (
    Columns,
    about_values,
    check_columns,
    check_selectors,
    encodes_categories,
)
from nestreport.models.estimator_fit import (
    EstimatorFit,
    Fitted,
    quietly,
    scoring_method,
    warned_of_convergence,
)
from nestreport.models.grid import COMPLEXITY
from nestreport.models.imports import estimator_class, packages_of
from nestreport.models.library import LibraryLearner
from nestreport.models.raw import check_raw
from nestreport.models.scaling import Scaling
from nestreport.spec.estimator import Estimator
from nestreport.spec.objects import is_estimator
from nestreport.spec.study import StudySpec
from nestreport.words import Text, say

LOSSES_WITHOUT_PROBABILITIES = {
    "predict": ("error_rate", "accuracy", "f1"),
    "decision_function": ("error_rate", "accuracy", "f1", "auc", "gini", "ks"),
}


def _rounds_parameter(estimator: Any) -> str | None:
    """The number of boosting rounds, if one fit can predict at every number."""
    prefix, last = parts.last_step(estimator)
    names = [name for name in ("n_estimators", "max_iter") if name in last.get_params(deep=False)]
    return prefix + names[0] if names and hasattr(last, "staged_predict") else None


class EstimatorLearner(LibraryLearner[Estimator]):
    tunable = (*LibraryLearner.tunable, "standardize")
    libraries: tuple[str, ...] = ("scikit-learn",)

    def __init__(self, spec: Estimator, study: StudySpec) -> None:
        super().__init__(spec, study)
        self.prototype, self.raw_columns = _prototype(spec), spec.raw_columns
        known = [*self.prototype.get_params(), *self.tunable, "raw_columns", "formula", "draws"]
        for name in spec.model_extra or {}:
            if name not in known:
                raise StudyError(
                    f"has `{name}`, which is not a parameter of"
                    f" {type(self.prototype).__name__}.{respelling(name, [*known, 'grid'])}"
                )
        self.prototype = parts.with_values(self.prototype, self.values_of(spec))
        self.about_values: list[str] = []  # what keeps the columns from being standardized
        self.facts: dict[str, Any] = {}  # true of some point, for the report

    def own_parameters(self) -> list[str]:
        """Those of any estimator in the grid too."""
        names = list(self.prototype.get_params())
        for axis, values in self.spec.grid.items():
            for text in values if isinstance(values, list) else ():
                held: Any = self.spec.objects.get(str(text))
                if is_estimator(held):
                    names += [f"{axis}__{name}" for name in held.get_params()]
        return names

    def complexity(self, axis: str) -> int:
        if axis in self.tunable:
            return super().complexity(axis)
        prefix, _, key = axis.rpartition("__")
        owner = self.prototype.get_params().get(prefix, self.prototype)
        kind = type(owner).__name__
        if kind.startswith(("XGB", "LGBM")) or "Boost" in kind:
            rounds = dict.fromkeys(["n_estimators", "max_iter", "learning_rate"], 1)
            # Here `gamma` is a penalty, and `alpha` may be a quantile.
            return (COMPLEXITY | rounds | {"gamma": -1, "alpha": 0}).get(key, 0)
        return 0 if key in ("p", "q") else COMPLEXITY.get(key, 0)

    def _configured(self, point: Estimator) -> Any:
        values = self.values_of(point)
        estimator = parts.complete(parts.with_values(self.prototype, values))
        # scikit-learn's "auto" holds rows out at random once there are 10,000.
        for one in parts.settings(estimator) if self.study.group or self.study.time else ():
            if one.key == "early_stopping" and one.value == "auto" and one.name not in values:
                one.replace(False)
                self.facts["switched_off"] = True
        return estimator

    def check(self, terms: Terms, points: Sequence[Estimator]) -> None:
        """It also notes what the points' estimators have in them, for the record."""
        super().check(terms, points)
        study, has_classes = self.study, self.classifies
        if terms.has_offset and has_classes:
            raise StudyError(
                'has an `offset()`, which a classifier cannot use. `type = "glm"` can.'
            )
        if self.raw_columns:
            check_raw(terms)
            if steps := [key for key in self.tunable if any(getattr(one, key) for one in points)]:
                raise StudyError(
                    f"has `raw_columns`, which take no `{steps[0]}`. Put such a step in the"
                    " estimator's pipeline."
                )
        rates = self.family.link == "log" and (study.exposure or terms.has_offset)
        weighted = (
            study.weights or rates or (has_classes and study.event is None and not study.levels)
        )
        for point in points:
            estimator = self._configured(point)
            if not hasattr(estimator, "predict") or is_classifier(estimator) != has_classes:
                raise StudyError(
                    f"needs a {'classifier' if has_classes else 'regressor'} for the"
                    f" {study.family} family."
                )
            if weighted and (unweighted := parts.without_weights(estimator)):
                raise StudyError(
                    f"has {listing(unweighted)}, which takes no `sample_weight`. Weights, trials"
                    " and exposure need one: choose an estimator that does."
                )
            if has_classes:
                check_thresholds(estimator)
                self._check_probabilities(estimator)
            parts.check_splits(estimator, study)
            self._note(estimator, point)

    def _note(self, estimator: Any, point: Estimator) -> None:
        held = [estimator, *(one.value for one in parts.settings(estimator))]
        packages = {package for value in held for package in packages_of(value)}
        self.libraries = tuple({*self.libraries, *packages} - {"sklearn", "numpy", "scipy"})
        self.is_random = self.is_random or bool(parts.unseeded(estimator))
        facts = {
            "staged": _rounds_parameter(estimator) in self.spec.grid,
            "encodes": encodes_categories(estimator),
            "by_group": bool(parts.group_splitters(estimator)),
            "last_step_weighted": bool(self.study.weights or self.study.exposure)
            and any(isinstance(part, Pipeline) for part in held),
            "scored_by": self.classifies and scoring_method(estimator).replace("predict_proba", ""),
        }
        self.facts |= {name: fact for name, fact in facts.items() if fact}
        names = about_values(estimator) * point.standardize
        if names and "standardize" in self.spec.grid:
            raise StudyError(
                f"has `{names[0]}`, which needs the columns' own values, so `standardize` cannot be"
                " tuned. Remove it from the grid."
            )
        self.about_values = list(dict.fromkeys([*self.about_values, *names]))
        if point.standardize and not names:
            self.learned = (say("learned.standardization"),)

    def _check_probabilities(self, estimator: Any) -> None:
        method, last = scoring_method(estimator), parts.last_step(estimator)[1]
        if method == "predict_proba":
            return
        if self.study.levels and getattr(last, "decision_function_shape", None) == "ovo":
            raise StudyError(
                "gives a decision value for each pair of classes, where one for each class is "
                'needed. Set `decision_function_shape` to "ovr", which fits the same model.'
            )
        if self.study.loss not in (losses := LOSSES_WITHOUT_PROBABILITIES[method]):
            votes = hasattr(last, "voting")
            remedy = 'Set `voting` to "soft"' if votes else "Wrap it in CalibratedClassifierCV"
            raise StudyError(
                f"gives no probabilities, which the loss needs. {remedy}, or set `loss` to one of"
                f" {listing(losses)}."
            )

    def describe(self) -> Text:
        steps, names = getattr(self.prototype, "steps", [("", self.prototype)]), []
        for name, step in steps:
            texts = self.spec.grid.get(name)
            tried = (
                map(self.spec.objects.get, map(str, texts)) if isinstance(texts, list) else [step]
            )
            if kinds := dict.fromkeys(type(one).__name__ for one in tried if is_estimator(one)):
                names.append("/".join(kinds))
        ours = type(self.prototype).__module__.startswith("sklearn.")
        return say("estimators.phrase", names=names, pipeline=len(steps) > 1, ours=ours)

    def details(self) -> Text:
        spec, study = self.spec, self.study
        facts = "switched_off", "staged", "encodes", "by_group", "last_step_weighted", "scored_by"
        return say(
            "estimators.details",
            made=spec.code or spec.class_name,
            fixed=self.spelled(spec.model_extra or {}),
            raw=self.raw_columns,
            standardized=bool(self.learned),
            about_values=self.about_values,
            seeded=self.is_random,
            rates=bool(study.exposure),
            offset="offset(" in (spec.formula or study.formula),
            **dict.fromkeys(facts, False) | self.facts,
        )

    def fit(self, training: Training, points: Sequence[Estimator]) -> Fit:
        rows, y, weight = self._targets(training)
        present = np.empty(0, dtype=np.intp)
        if self.classifies:
            present, y = np.unique(y, return_inverse=True)
        # A pipeline's first step knows raw columns by the data's names, whatever comes after it.
        keeps_names = self.raw_columns and isinstance(self.prototype, Pipeline)
        columns = Columns.of(training.encoding, () if keeps_names else self.libraries)
        fit = EstimatorFit(self.family, len(points), columns, present)
        estimators = [self._configured(point) for point in points]
        shared: dict[str, dict[int, int | None]] = {}  # points that differ only in their rounds
        for at, (point, estimator) in enumerate(zip(points, estimators, strict=True)):
            values, name = dict(point.model_extra or {}), _rounds_parameter(estimator)
            rounds = values.pop(name, None) if name else None
            shared.setdefault(repr((values, point.standardize, rounds is None)), {})[at] = rounds
        for served in shared.values():
            longest = max(served, key=lambda at: served[at] or 0)
            estimator, scaling = estimators[longest], None
            keeps_values = self.about_values and about_values(estimator)
            if points[longest].standardize and not keeps_values:
                scaling = Scaling.learn(training.x, training.outcomes.weight)
            x = (scaling.apply(training.x) if scaling else training.x)[rows]
            self._adapt(estimator, training, fit)
            try:
                with quietly() as caught:
                    estimator = columns.give(
                        partial(_fitted, estimator, y, weight, _groups(training, rows)), x
                    )
            except MemoryError:
                raise
            except Exception as error:  # the estimator's own, of any kind
                if type(error).__name__ == "InvalidParameterError":
                    raise StudyError(f"has a bad parameter. {error}") from None
                fit.fail(served, error, standardized=bool(scaling))
                continue
            fit.fitted.append(Fitted(estimator, scaling, served))
            if warned_of_convergence(caught):
                fit.notes.update({at: [say("models.stopped_before_converging")] for at in served})
        return fit

    def _adapt(self, estimator: Any, training: Training, fit: EstimatorFit) -> None:
        """Make its parameters mean, in this training set, what the user meant by them."""
        parts.seed(estimator, training.seed)
        check_columns(
            estimator, fit.columns.names, training.encoding.term_of_column, self.raw_columns
        )
        check_selectors(estimator, fit.columns)
        if len(fit.present):
            if Classes not in training.cache:
                training.cache[Classes] = Classes.of(self.study, training.sample.table)
            training.cache[Classes].check(estimator)
            training.cache[Classes].translate(estimator, fit.present.tolist())

    def _targets(self, training: Training) -> tuple[Rows, Any, Floats | None]:
        """Positions among the training rows, their targets, and any weights."""
        outcomes, offset = training.outcomes, training.offset
        rows, y, trials = np.arange(len(outcomes)), outcomes.observed, outcomes.extra.get("trials")
        # Weights are relative, and an estimator's penalty or leaf size is not.
        weight = outcomes.weight / np.mean(outcomes.weight / (1 if trials is None else trials))
        if trials is not None:
            both = np.concatenate([weight * y, weight * (1 - y)])
            present = both.nonzero()[0]
            return present % len(y), (present < len(y)).astype(np.intp), both[present]
        if offset is not None and self.family.link == "log":
            exposure = np.exp(offset)
            return rows, y / exposure, weight * exposure / np.mean(weight * exposure)
        if self.classifies:
            return rows, y.astype(np.intp), weight if self.study.weights else None
        return rows, y if offset is None else y - offset, weight if self.study.weights else None


def _groups(training: Training, rows: Rows) -> Rows | None:
    groups = training.sample.layout.groups
    return groups.codes[training.rows[rows]] if groups else None


def _fitted(estimator: Any, y: Any, weight: Floats | None, groups: Rows | None, x: Any) -> Any:
    estimator, weights, routed = clone(estimator), {}, False
    for one in [] if groups is None else parts.group_splitters(estimator):
        one.replace(list(one.value.split(x, y, groups)))
    if weight is not None:
        keyword, routed = parts.weight_keyword(estimator)
        weights[keyword] = weight.copy()
    with config_context(enable_metadata_routing=routed):
        estimator.fit(x, y.copy(), **weights)
    return estimator


def _prototype(spec: Estimator) -> Any:
    if spec.estimator is not None:
        return spec.estimator
    try:
        return estimator_class(str(spec.class_name))()
    except TypeError as error:
        raise StudyError(
            f"cannot be built from a study file ({error}). Build it in Python."
        ) from None
