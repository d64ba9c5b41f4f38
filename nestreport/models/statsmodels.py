"""Any statsmodels model with the `(endog, exog)`, `fit` and `predict` convention as a candidate."""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nestreport.errors import FitError, StudyError, respelling
from nestreport.families.log_linked import LogLinked, NegativeBinomial
from nestreport.formula import Terms
from nestreport.models.base import Fit, State, Training
from nestreport.models.estimator_fit import quietly, reason, warned_of_convergence
from nestreport.models.imports import model_class, packages_of
from nestreport.models.library import LibraryLearner
from nestreport.models.statsmodels_convergence import (
    BY_GRADIENT,
    MORE_ITERATIONS,
    gee_start,
    has_converged,
    is_finite,
)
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
    "cov_kwds": 'For `cov_type = "cluster"`, give the study `group`.',
    **dict.fromkeys(
        "endog exog exog_precision exog_infl sigma dep_data constraint start_params".split(),  # noqa: SIM905
        "Leave it out.",
    ),
}
TOLERANCES = ("tol", "atol", "rtol", "gtol", "pgtol", "xtol", "ftol")  # which `**kwargs` hide
OURS_INSTEAD = {  # by the start of a class's path in statsmodels
    "tsa": 'Use `type = "arima"` or "ets".',
    "duration": 'Use `type = "glm"` with a `Surv()` response.',
    "gam": 'Use `type = "gam"`.',
    "regression.mixed_linear_model": 'Use `type = "mixed"`.',
    "regression.recursive_ls": 'Use `type = "glm"` with rolling-origin splits.',
    "genmod.bayes_mixed_glm": 'Use `type = "mixed"`.',
    "genmod.generalized_estimating_equations.OrdinalGEE": 'Use `type = "glm"`.',
    "genmod.generalized_estimating_equations.NominalGEE": 'Use `type = "glm"`.',
    "discrete.conditional_models": 'Use `type = "mixed"`.',
}
Attempt = tuple[Any, bool]  # the results, and whether they converged


def _arguments(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [one.name for one in parameters if one.default is not one.empty or one.name == "groups"]


class StatsmodelsLearner(LibraryLearner[Statsmodels]):
    def __init__(self, spec: Statsmodels, study: StudySpec) -> None:
        super().__init__(spec, study)
        self.kind = spec.estimator or model_class(str(spec.class_name))
        self.libraries = tuple({"statsmodels", *packages_of(self.kind)})
        self.of_model, self.of_fit = _arguments(self.kind), _arguments(self.kind.fit)
        if inspect.getfullargspec(self.kind.fit).varkw:
            self.of_fit += TOLERANCES
        self.weights = next((key for key in ("var_weights", "weights") if key in self.of_model), "")
        self.limit = next((key for key in ("maxiter", "max_iter") if key in self.of_fit), "")
        limit = inspect.signature(self.kind.fit).parameters.get(self.limit)
        self.usual_limit: int = (limit and limit.default) or 0
        self.bases = {base.__name__ for base in self.kind.__mro__}
        # Autoregressive errors take the rows' order for the order in time.
        self.follows_time = bool(study.time and {"time", "rho"} & set(self.of_model))

    @property
    def _has_trials(self) -> bool:
        return self.classifies and self.study.event is None and not self.family.classes

    def own_parameters(self) -> list[str]:
        return [name for name in [*self.of_model, *self.of_fit] if name not in OF_THE_DATA]

    def complexity(self, axis: str) -> int:
        return int(axis in ("screen", "pca"))

    def check(self, terms: Terms, points: Sequence[Statsmodels]) -> None:
        super().check(terms, points)
        study, name, known = self.study, self.kind.__name__, self.own_parameters()
        for home, remedy in OURS_INSTEAD.items():
            if f"{self.kind.__module__}.{name}".startswith(f"statsmodels.{home}"):
                raise StudyError(f"is {name}, which does not predict from columns alone. {remedy}")
        for key in self.spec.model_extra or {}:
            if key in OF_THE_DATA:
                raise StudyError(
                    f"has `{key}`, which differs in each training set. {OF_THE_DATA[key]}"
                )
            if key not in known:
                raise StudyError(
                    f"has `{key}`, which is not an option of {name} or of its `fit`."
                    + respelling(key, known)
                )
        needs = {
            "the study's `weights`": study.weights and not self.weights,
            "the trials of `cbind()`": self._has_trials and not self.weights,
            "the study's `exposure`": study.exposure and "offset" not in self.of_model,
            "an `offset()`": terms.has_offset and "offset" not in self.of_model,
        }
        for what, is_unmet in needs.items():
            if is_unmet:
                raise StudyError(
                    f"is {name}, which cannot take {what}. Choose a model that does, such as GLM."
                )
        if bool(self.bases & {"MNLogit", "OrderedModel"}) != bool(self.family.classes):
            if not self.family.classes:
                raise StudyError(f"is {name}, which needs the multinomial or ordinal family.")
            if "statsmodels" in self.kind.__module__:
                raise StudyError(
                    f"is {name}, which gives no probability for each class. Use MNLogit or"
                    " OrderedModel."
                )
        for point in points:
            self._check_options(self._options(point))

    def _check_options(self, options: dict[str, Any]) -> None:
        study, name = self.study, self.kind.__name__
        if ("groups" in self.of_model or options.get("cov_type") == "cluster") and not study.group:
            raise StudyError(f"is {name}, which needs groups here. Give the study `group`.")
        is_overdispersed = isinstance(self.family, NegativeBinomial)
        if is_overdispersed and "family" in self.of_model and "family" not in options:
            raise StudyError(
                f"is {name}, which does not estimate the negative binomial's dispersion. Give its"
                " `family`, or use statsmodels' NegativeBinomial model."
            )
        link = getattr(options.get("family"), "link", None)
        if study.exposure and link and type(link).__name__.lower() != "log":
            raise StudyError(
                f"has the {type(link).__name__} link, but the study's `exposure` needs Log."
            )

    def _implied(self) -> dict[str, Any]:
        """The options that the study settles, unless the user gives them."""
        family, implied = self.family, dict[str, Any]()
        if "q" in self.of_fit and self.study.quantile:
            implied["q"] = self.study.quantile
        if "family" not in self.of_model or isinstance(family, NegativeBinomial):
            return implied
        if isinstance(family, LogLinked):
            tweedie = {"class": "Tweedie", "var_power": family.power}
            by_power = {1.0: {"class": "Poisson"}, 2.0: {"class": "Gamma"}}
            implied["family"] = by_power.get(family.power, tweedie) | {"link": "Log"}
        elif family.link == "logit":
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
        fixed = self.spelled(implied | (self.spec.model_extra or {}))
        return say(
            "statsmodels.details",
            made=self.spec.code or self.spec.class_name,
            fixed=fixed,
            weights=self.weights if study.weights or self._has_trials else None,
            group=study.group if "groups" in self.of_model else None,
            time=study.time if self.follows_time else None,
            exposure=bool(study.exposure),
            trials=self._has_trials,
            continued=bool(self.limit) and self.limit not in [*fixed, *self.spec.grid],
            iterations=MORE_ITERATIONS,
        )

    def fit(self, training: Training, points: Sequence[Statsmodels]) -> Fit:
        layout = training.sample.layout
        if self.follows_time:
            keys = layout.require_periods().codes[training.rows], layout.series[training.rows]
            training = replace(training, rows=training.rows[np.lexsort(keys)])
        # Thresholds take the intercept's place.
        design = Design.learn(
            training, training.encoding.intercept, "OrderedModel" not in self.bases
        )
        outcomes, rows = training.outcomes, training.rows
        y: Any = outcomes.observed
        present = None
        if "BetaModel" in self.bases and not 0 < y.min() <= y.max() < 1:
            raise StudyError(
                "is BetaModel, which needs responses strictly between 0 and 1. GLM with the"
                " Binomial `family` takes 0 and 1 too."
            )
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
        groups = layout.groups and layout.groups.codes[rows]
        data |= {"endog": design.response(self.study, y, rows), "exog": design.frame(training)}
        for at, point in enumerate(points):
            try:
                attempt = partial(self._attempt, data, groups, point)
                fit.add(at, self._results(attempt, point), training)
            except (StudyError, MemoryError):
                raise
            except NotImplementedError as error:
                raise StudyError(
                    f"is {self.kind.__name__}, which cannot fit this study ({reason(error)})."
                    " Choose another model."
                ) from error
            except Exception as error:  # the model's own, of any kind
                fit.failures[at] = str(error) if isinstance(error, FitError) else reason(error)
        return fit

    def _results(self, attempt: Callable[[dict[str, Any]], Attempt], point: Statsmodels) -> Any:
        """A fit that does not converge is tried again, unless the user limited its iterations."""
        given, (results, is_done) = self._options(point), attempt({})
        if not is_done and self.limit and self.limit not in given:
            more: dict[str, Any] = {self.limit: max(MORE_ITERATIONS, 2 * self.usual_limit)}
            if getattr(results, "mle_retvals", None) and "method" not in given:
                if not is_finite(results):  # a simplex cannot overshoot, as a gradient's step did
                    results, _ = attempt(more | {"method": "nm"})
                more |= {"method": "newton", "start_params": np.asarray(results.params)}
            elif "max_start_irls" in self.of_fit and "method" not in given:
                more |= BY_GRADIENT
            results, is_done = attempt(more)
        if not is_done:
            raise FitError("the fit did not converge")
        return results

    def _attempt(
        self, data: dict[str, Any], groups: Any, point: Statsmodels, more: dict[str, Any]
    ) -> Attempt:
        options, data = self._options(point), copy.deepcopy(data)
        of_model = {key: options.pop(key) for key in self.of_model if key in options}
        given = ({"disp": False} if "disp" in self.of_fit else {}) | more | options
        if given.get("cov_type") == "cluster":
            given["cov_kwds"] = {"groups": groups}
        with quietly() as caught:
            model = self.kind(data.pop("endog"), data.pop("exog"), **data, **of_model)
            if "GEE" in self.bases:
                given["start_params"] = gee_start(model, data.get("offset"))
            results = model.fit(**given)
        for one in caught:
            if one.category.__name__ == "PerfectSeparationWarning" and self.classifies:
                raise FitError("the predictors separate the classes perfectly")
            if one.category.__name__ == "NotImplementedWarning":
                raise StudyError(f"cannot honour its `weights` or options: {one.message}")
        has_stopped = has_converged(results, given.get(self.limit, self.usual_limit))
        return results, has_stopped and is_finite(results) and not warned_of_convergence(caught)

    def restore(self, state: State) -> Fit:
        return StoredFit(state)
