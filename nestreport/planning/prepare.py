"""A study meets its data: the response is coded, grids expanded and rows chosen."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nestreport.data import Reading, Wanted, read_table
from nestreport.data.table import Floats, Rows, Table
from nestreport.errors import StudyError, listing
from nestreport.families.catalogue import family_of
from nestreport.families.measures import measures_of
from nestreport.formula import Formula, Inverse, Lag, Response, parse
from nestreport.metrics.limits import measures_at
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.models.base import Sample
from nestreport.models.model import Candidate, Fitter, Model, build_model
from nestreport.planning.fixed import check_inputs, check_scores, ranking_first
from nestreport.planning.imputation import sharing_imputations, with_imputation_defaults
from nestreport.planning.outcome import code_outcome
from nestreport.planning.rows import RowFlow, choose_rows
from nestreport.planning.sample import (
    coded,
    log_exposure,
    missing_cells,
    require_columns,
    with_lags,
)
from nestreport.planning.timing import (
    check_forecasting,
    past_of,
    periods_of,
    rolls_origin,
    seasonal_naive,
    with_season,
    with_series_defaults,
)
from nestreport.record.base import NO_PREDICTORS
from nestreport.spec import limits
from nestreport.spec.models import GLM, ModelSpec
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded, Layout
from nestreport.splits.panel import Panel
from nestreport.splits.scheme import quantile_bins
from nestreport.words import Message, say


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything about a study and its data but the splits."""

    study: StudySpec  # defaults resolved, except the schemes'
    reading: Reading
    response: Response
    sample: Sample
    flow: RowFlow
    models: list[Model]
    benchmarks: list[Model]
    unavailable: dict[str, Message]  # benchmark → why these rows cannot serve it
    measures: dict[str, Measure]  # the loss first

    @property
    def loss(self) -> Measure:
        return next(iter(self.measures.values()))

    @cached_property
    def fit_loss(self) -> Measure:
        """The loss of what a fit predicts, before any limits are set round it."""
        if not self.study.prediction_intervals:
            return self.loss
        bare = self.study.model_copy(update={"prediction_intervals": [], "metrics": []})
        return _measures(bare, self.sample)[self.loss.name]

    @cached_property
    def inverse(self) -> Inverse | None:
        """From the response back to its column."""
        return self.response.inverse(self.sample.table, self.study.functions)

    @property
    def is_fixed(self) -> bool:
        """Whether the whole procedure is one model that is never fitted."""
        return not self.models[1:] and not self.models[0].learner.is_fitted

    @property
    def transformation(self) -> Inverse | None:
        """The same, where it changes anything."""
        return self.inverse if self.response.transformed else None

    @property
    def dot(self) -> list[str]:
        """What `.` stands for, if a formula has one."""
        used = any(formula.has_dot for formula in _formulas(self.study))
        return _dot(self.study, self.response, self.reading.table) if used else []

    @cached_property
    def rows(self) -> Rows:
        return self.flow.used.nonzero()[0]

    @cached_property
    def roles(self) -> dict[str, str]:
        """Each column used, and its first role."""
        study, models = self.study, [*self.models, *self.benchmarks]
        pairs = [(name, "response") for name in self.response.columns]
        pairs += [(name, "fold" if "." in role else role) for role, name in study.roles.items()]
        pairs += [(name, "predictor") for name in columns_of(models)]
        pairs += [(lag.column, "predictor") for lag in lags_of(models)]
        pairs += [(name, "subgroup") for name in study.subgroups]
        return dict(pairs) | dict(reversed(pairs))

    @cached_property
    def candidates(self) -> list[Candidate]:
        return [candidate for model in self.models for candidate in model.candidates]

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(self.sample, self.study)

    @cached_property
    def exposure(self) -> Floats | None:
        """Each row's, whether given as `exposure` or as an offset that all candidates share."""
        study, table = self.study, self.sample.table
        given = table[study.exposure].values if study.exposure else None
        null = parse(_without_predictors(self.models))
        if (
            family_of(study).link != "log"
            or not (terms := null.terms(table, [], {}, study.functions)).offsets
        ):
            return given
        exposure = np.full(table.n_rows, np.nan)
        offset = self.fitter.designer.learn(terms, self.rows).offset(self.rows)
        assert offset is not None
        exposure[self.rows] = np.exp(offset)
        return exposure if given is None else exposure * given

    def with_keys(self, keys: dict[str, Any]) -> "Problem":
        """With study keys that change how predictions are scored."""
        study = self.study.model_copy(update=keys)
        return replace(self, study=study, measures=_measures(study, self.sample))


def columns_of(models: Iterable[Model]) -> list[str]:
    """The columns that these models read without a lag."""
    return list(
        dict.fromkeys(name for model in models for terms in model.terms for name in terms.columns)
    )


def needed_by(models: Iterable[Model]) -> list[str]:
    """Those of their columns whose gaps the formulas leave to `missing`."""
    every = [terms for model in models for terms in model.terms]
    return list(
        dict.fromkeys(x for one in every for x in one.columns if x not in one.may_be_missing)
    )


def lags_of(models: Iterable[Model]) -> list[Lag]:
    return list(
        dict.fromkeys(lag for model in models for terms in model.terms for lag in terms.lags)
    )


def _formulas(study: StudySpec) -> list[Formula]:
    own = [spec.right_side for spec in [*study.models.values(), *study.benchmarks.values()]]
    return [parse(text) for text in dict.fromkeys([study.formula, *own]) if text]


def _dot(study: StudySpec, response: Response, table: Table) -> list[str]:
    reserved = {*response.columns, *study.roles.values()}
    return [name for name in table if name not in reserved]


def read_data(study: StudySpec, source: Any, dot: list[str] | None = None) -> Reading:
    """Give `dot` if it is already known which columns `.` stands for."""
    specs, formulas = [*study.models.values(), *study.benchmarks.values()], _formulas(study)
    roles = study.roles
    names = [name for formula in formulas for name in formula.mentioned]
    # A placeholder may stand for a column.
    axes = [axis for spec in specs for axis in spec.grid.values() if isinstance(axis, list)]
    names += [value for axis in axes for value in axis if isinstance(value, str)]
    wanted = Wanted(
        names=[*names, *roles.values(), *study.subgroups, *(dot or [])],
        everything=dot is None and any(formula.has_dot for formula in formulas),
        identifiers=[
            roles[key] for key in ("group", "outer.column", "inner.column") if key in roles
        ],
        time=study.time,
        # R's constants: `b == T` must not come to mean the column `t`.
        exact=[name for name in ("T", "F", "pi") if name not in roles.values()],
    )
    return read_table(source, study.read, wanted)


def response_of(study: StudySpec) -> Response:
    response = parse(study.formula).response
    if response is None:
        raise StudyError('The study\'s `formula` needs a response left of the `~`, as in "y ~ x".')
    return response


def prepare(study: StudySpec, reading: Reading) -> Problem:
    table, response = reading.table, response_of(study)
    require_columns(
        table, [*study.roles.items(), *(("subgroups", name) for name in study.subgroups)]
    )
    study, outcomes = code_outcome(with_imputation_defaults(study), response, table)

    dot = _dot(study, response, table)
    models = [
        build_model(name, with_season(spec, study), study, table, dot)
        for name, spec in study.models.items()
    ]
    if (count := sum(len(model.candidates) for model in models)) > limits.CANDIDATES:
        raise StudyError(
            f"The models have {count:,} grid points, past the limit of {limits.CANDIDATES:,}. Use"
            " fewer."
        )
    benchmarks = [
        build_model(name, with_season(spec, study), study, table, dot)
        for name, spec in _benchmarks(study, models).items()
    ]
    check_forecasting(study, response, table, lags_of([*models, *benchmarks]))

    fold_columns = [name for key, name in study.roles.items() if key.endswith(".column")]
    layout = Layout(
        table.n_rows,
        groups=coded(table, study.group),
        periods=periods_of(study, table),
        fold_columns={name: Coded(*table[name].codes()) for name in fold_columns},
        observed=outcomes.observed,
    )
    table = with_lags(table, layout, lags_of([*models, *benchmarks]))
    raw = [one for one in models if one.learner.raw_columns or not one.learner.is_fitted]
    coded_columns = needed_by(model for model in models if model not in raw)
    lags = [lag.name for lag in lags_of(models)]
    flow = choose_rows(study, table, outcomes, coded_columns, lags, columns_of(raw))
    check_inputs(models, table, flow.used)
    layout = _with_strata(layout, study, outcomes, flow.used.nonzero()[0])
    sample = Sample(table, outcomes, layout, log_exposure(study, table, flow.used))

    unavailable = {}
    for model in benchmarks:
        if not (is_fitted := model.learner.is_fitted) and not study.prediction_intervals:
            continue  # it is scored on the rows that it can predict
        needed = [lag.name for lag in lags_of([model])]
        if not is_fitted or (not study.imputes and not model.learner.raw_columns):
            needed += needed_by([model])
        if missing := missing_cells(table, needed, flow.used):
            unavailable[model.name] = say("estimates.lacks", columns=list(missing))

    models = sharing_imputations(models, table, flow.used)
    benchmarks = [  # each by itself, so that none gains from the models' columns, or changes them
        one if one.name in unavailable else sharing_imputations([one], table, flow.used)[0]
        for one in benchmarks
    ]
    study = with_series_defaults(_with_default_measures(study, layout, models), layout)
    measures = _measures(study, sample)
    _check_acceptance(study, measures)
    check_scores(study, models, benchmarks, measures)
    resolved = {
        "models": {model.name: model.spec for model in models},
        "benchmarks": {model.name: model.spec for model in benchmarks},
        "aggregation": study.aggregation or next(iter(measures.values())).aggregation,
    }
    study = study.model_copy(update=resolved)
    return Problem(
        study, reading, response, sample, flow, models, benchmarks, unavailable, measures
    )


def _measures(study: StudySpec, sample: Sample) -> dict[str, Measure]:
    return measures_of(
        study,
        weighted=bool(study.weights) or "trials" in sample.outcomes.extra,
        past=past_of(study, sample.layout),
    )


def _check_acceptance(study: StudySpec, measures: dict[str, Measure]) -> None:
    if unmeasured := [name for name in study.acceptance if name not in measures]:
        raise StudyError(
            f"`acceptance` names {listing(unmeasured)}, which is not measured. Add it to `metrics`."
        )
    for name, threshold in study.acceptance.items():
        low, high = measures[name].bounds
        if measures[name].ideal is not None and not measures[name].higher_is_better:
            raise StudyError(
                f"`acceptance` names {name}, which can miss on either side, so one threshold "
                "cannot judge it. Choose another measure."
            )
        if not low <= threshold <= high:  # or `error_rate = 20` would always be met
            raise StudyError(
                f"`acceptance` sets {name} to {threshold:g}, but it runs from {low:g} to {high:g}. "
                "Give a value on that scale, such as 0.2 for 20%."
            )


def _with_default_measures(study: StudySpec, layout: Layout, models: list[Model]) -> StudySpec:
    defaults = list(family_of(study).default_measures)
    if models[0].learner.ranks_only:
        defaults = ranking_first(study, defaults)
    if (
        study.metrics is None
        and rolls_origin(study)
        and "mae" in defaults
        and not Panel(layout).repeated()
    ):
        defaults = [*defaults, "mase"]
    loss = study.loss or defaults[0]
    metrics = (
        [name for name in defaults if name != loss] if study.metrics is None else study.metrics
    )
    of_limits = [one.name for level in study.prediction_intervals for one in measures_at(level)]
    metrics = [*metrics, *(name for name in of_limits if name not in metrics)]
    return study.model_copy(update={"loss": loss, "metrics": metrics})


def _without_predictors(models: list[Model]) -> str:
    """Like R's null model it keeps the offsets, or an offset alone would pass for skill."""
    offsets = [
        {one.text for one in terms.offsets}
        for model in models
        if model.learner.uses_formula
        for terms in model.terms
    ]
    shared = sorted(set.intersection(*offsets)) if offsets else []
    return " + ".join(["~ 1", *shared])


def _benchmarks(study: StudySpec, models: list[Model]) -> dict[str, ModelSpec]:
    if not study.default_benchmarks:
        return dict(study.benchmarks)
    null = GLM(_without_predictors(models))
    automatic = {} if NO_PREDICTORS in study.models else {NO_PREDICTORS: null}
    return {**automatic, **seasonal_naive(study), **study.benchmarks}


def _with_strata(layout: Layout, study: StudySpec, outcomes: Outcomes, rows: Rows) -> Layout:
    family = family_of(study)
    has_classes = family.is_stratified(outcomes)
    if not has_classes and not any(
        getattr(scheme, "stratify", False) for scheme in (study.outer, study.inner)
    ):
        return layout
    values = family.categories(outcomes)[1][rows]
    strata = np.full(layout.n_rows, -1)
    strata[rows] = values if has_classes else quantile_bins(values)
    return replace(layout, strata=strata, has_classes=has_classes)
