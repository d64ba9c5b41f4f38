"""What `time` means in a study: its periods, and the defaults that follow from its series."""

import numpy as np

from nestreport.data.table import Table
from nestreport.errors import StudyError
from nestreport.families.catalogue import family_of
from nestreport.formula import Lag, Response
from nestreport.metrics.forecast import SCALED, Past
from nestreport.metrics.outputs import MEAN
from nestreport.planning.sample import coded, panel_of
from nestreport.spec.models import LastValue, ModelSpec
from nestreport.spec.study import StudySpec
from nestreport.splits.calendar import calendar_of
from nestreport.splits.layout import Coded, Layout

SEASONAL_NAIVE = "seasonal_naive"
FORECASTERS = ("arima", "ets", "last_value")


def periods_of(study: StudySpec, table: Table) -> Coded | None:
    if study.time and study.periods != "observed" and (calendar := calendar_of(table[study.time])):
        return calendar.periods(table[study.time])
    return coded(table, study.time)


def _scaled_measure(study: StudySpec) -> str | None:
    return next((name for name in SCALED if name in [study.loss, *(study.metrics or [])]), None)


def past_of(study: StudySpec, layout: Layout) -> Past | None:
    """None unless a measure needs it."""
    if not layout.periods or not (name := _scaled_measure(study)):
        return None
    return Past(panel_of(layout, f"`{name}`").earlier(study.season or 1), layout.series)


def with_season(spec: ModelSpec, study: StudySpec) -> ModelSpec:
    """The study's `season` is the default of each model's."""
    if not study.season or spec.type not in FORECASTERS:
        return spec
    is_own = "season" in {*spec.model_fields_set, *spec.grid}
    return spec if is_own else spec.model_copy(update={"season": study.season})


def rolls_origin(study: StudySpec) -> bool:
    return bool(study.time) and (study.outer is None or study.outer.scheme == "rolling_origin")


def seasonal_naive(study: StudySpec) -> dict[str, ModelSpec]:
    """The benchmark that `season` adds, unless the study has it already."""
    named = {**study.models, **study.benchmarks}
    own = [with_season(spec, study) for spec in named.values()]
    seasons = [1, *(spec.season for spec in own if isinstance(spec, LastValue))]
    is_due = (rolls_origin(study) or study.lead) and _is_number(study)
    if not is_due or (study.season or 1) in seasons or SEASONAL_NAIVE in named:
        return {}
    return {SEASONAL_NAIVE: LastValue()}


def _is_number(study: StudySpec) -> bool:
    """Whether the one thing predicted is a typical value of a numeric response."""
    family = family_of(study)
    is_typical = family.predicts_mean and family.outputs == (MEAN,) and not study.quantile
    return is_typical and family.link != "logit"


def check_forecasting(study: StudySpec, response: Response, table: Table, lags: list[Lag]) -> None:
    for clock in (lag for lag in lags if not lag.periods and lag.column != study.time):
        raise StudyError(
            f"`fourier()` counts the study's periods, so `{clock.column}` must be its `time`."
        )
    for key in ("recursive", "prediction_intervals"):
        if getattr(study, key) and not _is_number(study):
            raise StudyError(
                f"`{key}` needs predictions of a numeric response's mean, which the "
                f"{study.family} family does not make. Remove it."
            )
    fed = [lag for lag in lags if lag.column in response.columns] if study.recursive else []
    if fed and not response.inverse(table, study.functions):
        raise StudyError(
            f"`recursive` needs `{fed[0].name}` from a forecast of `{response.text}`, which does "
            f"not determine `{fed[0].column}`. Make the response a column, and lag that."
        )


def with_series_defaults(study: StudySpec, layout: Layout) -> StudySpec:
    """Each key is resolved only where it can change a number, and so a run's id."""
    if not layout.periods:
        return study
    periods, defaults = layout.periods.codes, dict[str, object]()
    if not np.bincount(periods[periods >= 0]).all():
        defaults["periods"] = "calendar"
    if layout.groups and _scaled_measure(study):
        # A series that is held out whole has no training rows to scale it.
        are_new = study.outer and (
            "group" in study.outer.scheme
            or getattr(study.outer, "group_folds", None)
            or getattr(study.outer, "by", None) == "groups"
        )
        defaults["mase_scale"] = "pooled" if are_new else "series"
    if layout.groups:
        specs = [*study.models.values(), *study.benchmarks.values()]
        at_first = periods == 0
        has_late = len(np.unique(layout.series[at_first])) < len(layout.groups.labels)
        if has_late or any(spec.type in FORECASTERS for spec in specs):
            defaults["fallback"] = True
    unset = {key: value for key, value in defaults.items() if getattr(study, key) is None}
    return study.model_copy(update=unset)
