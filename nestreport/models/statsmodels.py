"""Any statsmodels model with the `(endog, exog)`, `fit` and `predict` convention as a candidate."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import FitError, StudyError, suggestion
from nestreport.families.log_linked import LogLinked
from nestreport.formula import Terms
from nestreport.models.base import Fit, State, Training
from nestreport.models.estimator_fit import quietly, reason, warned_of_convergence
from nestreport.models.imports import model_class, packages_of
from nestreport.models.library import LibraryLearner
from nestreport.models.statsmodels_fit import Design, StatsmodelsFit, StoredFit
from nestreport.spec.statsmodels import Statsmodels, built
from nestreport.spec.study import StudySpec
from nestreport.words import Message, say

# Arguments with a value for each row or column, which each training set has afresh.
OF_THE_DATA = {
    **dict.fromkeys(["weights", "var_weights", "freq_weights"], "Give the study `weights`."),
    "exposure": "Give the study `exposure`.",
    "offset": "Put `offset()` in the formula.",
    "groups": "Give the study `group`.",
    "time": "Give the study `time`.",
    **dict.fromkeys(
        "endog exog exog_precision exog_infl sigma dep_data constraint start_params".split(),  # noqa: SIM905
        "Leave it out.",
    ),
}
TOLERANCES = ("tol", "atol", "rtol", "gtol", "pgtol", "xtol", "ftol")  # which `**kwargs` hide
OURS_INSTEAD = {
    "statsmodels.tsa": 'Use `type = "arima"` or "ets".',
    "statsmodels.duration": 'Use `type = "glm"` with a `Surv()` response.',
    "statsmodels.regression.mixed_linear_model": 'Use `type = "mixed"`.',
}
MORE_ITERATIONS = 1000


def _arguments(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [one.name for one in parameters if one.default is not one.empty or one.name == "groups"]


def _has_converged(results: Any, maxiter: int | None) -> bool:
    if retvals := getattr(results, "mle_retvals", None):
        return bool(retvals.get("converged", True))
    if hasattr(results, "converged"):
        return bool(results.converged)
    # RLM stops at its limit without a word.
    return not maxiter or getattr(results, "fit_history", {}).get("iteration", 0) < maxiter


class StatsmodelsLearner(LibraryLearner[Statsmodels]):
    def __init__(self, spec: Statsmodels, study: StudySpec) -> None:
        super().__init__(spec, study)
        self.kind = spec.estimator or model_class(str(spec.class_name))
        self.libraries = tuple({"statsmodels", *packages_of(self.kind)})
        self.of_model, self.of_fit = _arguments(self.kind), _arguments(self.kind.fit)
        if inspect.getfullargspec(self.kind.fit).varkw:
            self.of_fit += TOLERANCES
        self.weights = next((key for key in ("var_weights", "weights") if key in self.of_model), "")
        # Its thresholds take the intercept's place.
        self.has_thresholds = any(base.__name__ == "OrderedModel" for base in self.kind.__mro__)

    def own_parameters(self) -> list[str]:
        return [name for name in [*self.of_model, *self.of_fit] if name not in OF_THE_DATA]

    def complexity(self, axis: str) -> int:
        return int(axis in ("screen", "pca"))

    def check(self, terms: Terms, points: Sequence[Statsmodels]) -> None:
        super().check(terms, points)
        study, name, known = self.study, self.kind.__name__, self.own_parameters()
        for home, remedy in OURS_INSTEAD.items():
            if self.kind.__module__.startswith(home):
                raise StudyError(f"is {name}, which does not predict from columns alone. {remedy}")
        for key in self.spec.model_extra or {}:
            if key in OF_THE_DATA:
                raise StudyError(
                    f"has `{key}`, which differs in each training set. {OF_THE_DATA[key]}"
                )
            if key not in known:
                raise StudyError(
                    f"has `{key}`, which is not an option of {name} or of its `fit`."
                    + suggestion(key, known)
                )
        has_trials = self.classifies and study.event is None and not self.family.classes
        needs = {
            "the study's `weights`": study.weights and not self.weights,
            "the trials of `cbind()`": has_trials and not self.weights,
            "the study's `exposure`": study.exposure and "offset" not in self.of_model,
            "an `offset()`": terms.has_offset and "offset" not in self.of_model,
        }
        for what, is_unmet in needs.items():
            if is_unmet:
                raise StudyError(
                    f"is {name}, which cannot take {what}. Choose a model that does, such as GLM."
                )
        if "groups" in self.of_model and not study.group:
            raise StudyError(f"is {name}, which needs groups. Give the study `group`.")
        for point in points:
            link = getattr(self._options(point).get("family"), "link", None)
            if study.exposure and link and type(link).__name__.lower() != "log":
                raise StudyError(
                    f"has the {type(link).__name__} link, but the study's `exposure` needs Log."
                )

    def _implied(self) -> dict[str, Any]:
        """The options that the study settles, unless the user gives them."""
        family, implied = self.family, dict[str, Any]()
        if "q" in self.of_fit and self.study.quantile:
            implied["q"] = self.study.quantile
        if "family" in self.of_model and isinstance(family, LogLinked):
            tweedie = {"class": "Tweedie", "var_power": family.power}
            by_power = {1.0: {"class": "Poisson"}, 2.0: {"class": "Gamma"}}
            implied["family"] = by_power.get(family.power, tweedie) | {"link": "Log"}
        elif "family" in self.of_model and family.link == "logit":
            implied["family"] = {"class": "Binomial", "link": "Logit"}
        return implied

    def _options(self, point: Statsmodels) -> dict[str, Any]:
        """New objects each time, as a covariance structure keeps the last fit's estimate."""
        with quietly():
            given = self._implied() | copy.deepcopy(
                self.values_of(self.spec) | self.values_of(point)
            )
            return {key: built(key, value) for key, value in given.items()}

    def describe(self) -> Message:
        ours = self.kind.__module__.startswith("statsmodels.")
        return say("statsmodels.phrase", name=self.kind.__name__, ours=ours)

    def details(self) -> Message:
        study = self.study
        implied = {key: one for key, one in self._implied().items() if key not in self.spec.grid}
        return say(
            "statsmodels.details",
            made=self.spec.code or self.spec.class_name,
            fixed=self.spelled(implied | (self.spec.model_extra or {})),
            weights=self.weights if study.weights else None,
            group=study.group if "groups" in self.of_model else None,
            time=study.time if "time" in self.of_model else None,
            exposure=bool(study.exposure),
            iterations=MORE_ITERATIONS,
        )

    def fit(self, training: Training, points: Sequence[Statsmodels]) -> Fit:
        design = Design.learn(training, training.encoding.intercept, not self.has_thresholds)
        outcomes, layout, rows = training.outcomes, training.sample.layout, training.rows
        y, present = outcomes.observed, None
        if self.family.classes:
            present, y = np.unique(y.astype(np.intp), return_inverse=True)
        data: dict[str, Any] = {}
        if self.study.weights or "trials" in outcomes.extra:
            data[self.weights] = outcomes.weight
        if training.offset is not None:
            data["offset"] = training.offset
        for key, coded in ("groups", layout.groups), ("time", layout.periods):
            if coded and key in self.of_model:
                data[key] = coded.codes[rows]
        fit = StatsmodelsFit(self.family, design, present, len(points))
        endog, exog = design.response(self.study, y), design.frame(training)
        for at, point in enumerate(points):
            try:
                fit.add(at, self._results(endog, exog, data, point), training)
            except StudyError:
                raise
            except Exception as error:  # the model's own, of any kind
                fit.failures[at] = str(error) if isinstance(error, FitError) else reason(error)
        return fit

    def _results(self, y: Any, x: Any, data: dict[str, Floats], point: Statsmodels) -> Any:
        """A fit that runs out of iterations gets more, unless the user set their number."""
        more: dict[str, Any] = {}
        while True:
            options = self._options(point)
            of_model = {key: options.pop(key) for key in self.of_model if key in options}
            limit = next((key for key in ("maxiter", "max_iter") if key in self.of_fit), "")
            given = ({"disp": False} if "disp" in self.of_fit else {}) | more | options
            with quietly() as caught:
                results = self.kind(y.copy(), x.copy(), **data, **of_model).fit(**given)
            for one in caught:
                if one.category.__name__ == "PerfectSeparationWarning" and self.classifies:
                    raise FitError("the predictors separate the classes perfectly")
                if one.category.__name__ == "NotImplementedWarning":
                    raise StudyError(f"cannot honour its `weights` or options: {one.message}")
            default = inspect.signature(self.kind.fit).parameters.get(limit)
            maxiter = given.get(limit, default and default.default)
            if _has_converged(results, maxiter) and not warned_of_convergence(caught):
                return results
            if not limit or limit in given:
                raise FitError("the fit did not converge")
            more = {limit: max(MORE_ITERATIONS, 2 * (maxiter or 0))}
            if getattr(results, "mle_retvals", None) and "method" not in given:
                more |= {"method": "newton", "start_params": np.asarray(results.params)}

    def restore(self, state: State) -> Fit:
        return StoredFit(state)
