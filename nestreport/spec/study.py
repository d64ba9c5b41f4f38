"""The keys of a study, and the rules among them that need no data."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    SerializationInfo,
    WrapValidator,
    field_serializer,
    field_validator,
    model_validator,
)

from nestreport import registry
from nestreport.errors import listing
from nestreport.spec import limits
from nestreport.spec.base import Label, Name, Real, Spec, Whole, plain
from nestreport.spec.document import Document
from nestreport.spec.estimator import Estimator
from nestreport.spec.fixed import Fixed
from nestreport.spec.forecasters import ARIMA, ETS, Season
from nestreport.spec.metric import Metric
from nestreport.spec.models import GAM, GLM, ElasticNet, Lasso, LastValue, Mixed, Ridge
from nestreport.spec.read import ReadOptions
from nestreport.spec.schemes import KFoldSpec, RollingOriginSpec, SchemeSpec
from nestreport.spec.scorecard import Scorecard
from nestreport.spec.statsmodels import Statsmodels

Family = Literal[
    "gaussian",
    "binomial",
    "poisson",
    "gamma",
    "tweedie",
    "negative_binomial",
    "multinomial",
    "ordinal",
    "cox",
    "quantile",
]


def _refuse_bare_model(model: Any) -> Any:
    if hasattr(model, "get_params"):
        raise ValueError("is a scikit-learn estimator: wrap it as Estimator(...)")
    if not isinstance(model, dict | Spec):
        raise ValueError(f"should be a model, such as GLM() or Lasso(), not {model!r:.60}")
    return model


def _or_registered(kind: str) -> WrapValidator:
    """Accept an extension's family or kind of model, where ours would be refused."""

    def validate(value: Any, ours: Callable[[Any], Any]) -> Any:
        try:
            return ours(value)
        except ValueError:
            name = value.get("type") if isinstance(value, dict) else getattr(value, "type", value)
            registry.load_installed()
            if not (found := registry.find(kind, str(name))):
                raise
        return found.model_validate(value) if kind == "model" else value

    return WrapValidator(validate)


def _own_keys(model: Spec, info: SerializationInfo) -> Any:
    return model.model_dump(mode=info.mode, by_alias=info.by_alias)


AnyModel = Annotated[
    GLM
    | Ridge
    | Lasso
    | ElasticNet
    | ARIMA
    | ETS
    | Fixed
    | LastValue
    | Mixed
    | GAM
    | Estimator
    | Statsmodels,
    Field(discriminator="type"),
    BeforeValidator(_refuse_bare_model),
    _or_registered("model"),
    PlainSerializer(_own_keys),
]
Aggregation = Literal["pooled", "fold_mean"]
CONFIDENCE_REPEATS = {"conservative_z": 10, "bates": 25}  # of the methods that refit, by default
Probability = Annotated[Real, Field(gt=0, lt=1)]
RiskTime = Annotated[Real, Field(gt=0)]
RiskTimes = Annotated[list[RiskTime], Field(min_length=1, max_length=limits.RISK_TIMES)]


def _refuse_bare_function(measure: Any) -> Any:
    if callable(measure):
        raise ValueError("needs its direction: wrap it as Metric(function, higher_is_better=...)")
    return measure


MeasureSpec = Annotated[Metric | Name, BeforeValidator(_refuse_bare_function)]


class StudySpec(Spec):
    """A study. Keys left as None get their defaults once the data are known."""

    first_argument = "formula"
    formula: str = Field(kw_only=False)
    data: str | None = None
    family: Annotated[Family | None, _or_registered("family")] = None
    power: Real | None = Field(default=None, gt=1, lt=2)
    quantile: Probability | None = None
    event: Annotated[Label | None, BeforeValidator(plain)] = None
    levels: Annotated[list[Label] | None, BeforeValidator(plain)] = None
    censored: Annotated[Label | None, BeforeValidator(plain)] = None
    competing: Annotated[list[Label] | None, BeforeValidator(plain)] = None
    risk_time: Annotated[RiskTime | RiskTimes | None, BeforeValidator(plain)] = None
    time_unit: Literal["days", "weeks", "months", "years"] | None = None
    censoring: Literal["training", "test"] | None = None
    group: Name | None = None
    time: Name | None = None
    weights: Name | None = None
    exposure: Name | None = None
    lead: Whole | None = Field(default=None, ge=1)
    recursive: bool = False
    season: Season | None = None
    prediction_intervals: Annotated[list[Probability], BeforeValidator(plain)] = []
    periods: Literal["calendar", "observed"] | None = None
    fallback: bool | None = None
    mase_scale: Literal["series", "pooled"] | None = None
    missing: Literal["error", "drop", "impute", "multiple"] = "error"
    imputations: Whole | None = Field(default=None, ge=2, le=limits.IMPUTATIONS)
    impute_with_response: bool | None = None
    models: dict[Name, AnyModel] = {"glm": GLM()}
    benchmarks: dict[Name, AnyModel] = {}
    default_benchmarks: bool = True
    outer: SchemeSpec | None = None
    inner: SchemeSpec | None = None
    loss: MeasureSpec | None = None
    metrics: list[MeasureSpec] | None = None
    aggregation: Aggregation | None = None
    selection: Literal["best", "one_se"] = "best"
    seed: Whole = Field(default=0, ge=0)
    confidence: Real = Field(default=0.95, ge=0.5, lt=1)
    confidence_method: Literal["auto", "corrected_t", "conservative_z", "bates"] = "auto"
    confidence_repeats: Whole | None = Field(default=None, ge=2, le=1000)
    forecast_test: Literal["cosine", "diebold_mariano"] | None = None
    comparison_method: Literal["format_1"] | None = None
    factor_method: Literal["format_1"] | None = None
    sample_size: Literal["riley", "per_parameter"] | None = None
    subgroups: list[Name] = []
    thresholds: Annotated[list[Probability], BeforeValidator(plain)] = [0.5]
    importance: bool = False
    scorecard: Scorecard | None = None
    acceptance: dict[Name, Real] = {}
    functions: dict[Name, Callable[..., Any] | None] = {}
    title: str | None = None
    document: Document = Field(default_factory=Document)
    read: ReadOptions = Field(default_factory=ReadOptions)
    waive: dict[Name, str] = {}

    @classmethod
    def _home_of(cls, key: str, *, nested: bool) -> str:
        if nested and key in cls.model_fields:
            return "It is a key of the whole study: in a file, put it above the first [table]."
        homes: dict[str, list[type[Spec]]] = {
            "`outer` or `inner`": [KFoldSpec, RollingOriginSpec],
            "a model, under `models`": [ElasticNet],
            "`document`": [Document],
            "`read`": [ReadOptions],
            "`scorecard`": [Scorecard],
        }
        for home, parts in homes.items():
            if not nested and any(key in part.model_fields for part in parts):
                return f"It belongs in {home}."
        return ""

    @field_validator("data", mode="before")
    @classmethod
    def _path_as_text(cls, data: Any) -> Any:
        if hasattr(data, "columns"):
            raise ValueError("is a file's path; give a data frame to `run`")
        return str(data) if isinstance(data, PurePath) else data

    @field_validator("risk_time")
    @classmethod
    def _in_order(cls, times: float | list[float] | None) -> float | list[float] | None:
        if not isinstance(times, list):
            return times
        return sorted(set(times)) if len(set(times)) > 1 else times[0]

    @field_validator("prediction_intervals")
    @classmethod
    def _ascending(cls, levels: list[float]) -> list[float]:
        if len(distinct := sorted({round(level, 8) for level in levels})) > limits.LEVELS:
            raise ValueError(f"may list {limits.LEVELS} levels at most")
        return distinct

    @field_serializer("functions")
    def _names_only(self, functions: dict[str, Any]) -> dict[str, None]:
        return dict.fromkeys(functions)

    @field_validator("waive")
    @classmethod
    def _require_reasons(cls, waivers: dict[str, str]) -> dict[str, str]:
        if blank := [f"`{code}`" for code, reason in waivers.items() if not reason.strip()]:
            raise ValueError(f"needs a reason for {listing(blank)}; the report prints it")
        return waivers

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not self.models:
            raise ValueError("has an empty `models`; list one, or leave the key out")
        if shared := self.models.keys() & self.benchmarks.keys():
            raise ValueError(f"has a model and a benchmark named `{min(shared)}`; rename one")
        if "procedure" in self.models or "procedure" in self.benchmarks:
            raise ValueError("keeps the name `procedure` for the whole search; rename that model")
        own: dict[str, Metric] = {}
        for one in [self.loss, *(self.metrics or [])]:
            if isinstance(one, Metric) and own.setdefault(one.name, one) != one:
                raise ValueError(f"has two measures named `{one.name}`; give each its own `name`")
        for key in ("lead", "recursive", "season"):
            if getattr(self, key) and not self.time:
                raise ValueError(f"has `{key}` but no `time` column to count periods in; name one")
        for key in ("imputations", "impute_with_response"):
            if getattr(self, key) is not None and self.missing != "multiple":
                raise ValueError(f'has `{key}`, which needs missing = "multiple"; set that too')
        if self.recursive and self.lead:
            raise ValueError(
                "has `recursive`, which forecasts from one origin, and `lead`, which moves the "
                "origin each period; keep one"
            )
        if self.recursive and self.importance:
            raise ValueError(
                "has `importance`, which cannot permute lags that `recursive` takes from the "
                "forecasts themselves; keep one"
            )
        return self

    @property
    def imputes(self) -> bool:
        return self.missing in ("impute", "multiple")

    @property
    def risk_times(self) -> list[float]:
        """In ascending order; none outside a survival study."""
        return times if isinstance(times := self.risk_time or [], list) else [times]

    @model_validator(mode="after")
    def _check_inference(self) -> Self:
        refits = self.confidence_method in CONFIDENCE_REPEATS
        if refits and self.time:
            raise ValueError(
                f'has `time`, but confidence_method = "{self.confidence_method}" deals the data at '
                'random, which would train on the future; use "auto"'
            )
        if self.confidence_repeats and not refits:
            raise ValueError(
                'has `confidence_repeats`, which only confidence_method = "conservative_z" or '
                '"bates" uses; choose one, or leave the key out'
            )
        if self.forecast_test and not self.time:
            raise ValueError("has `forecast_test` but no `time`; name one, or leave the key out")
        return self

    @property
    def roles(self) -> dict[str, str]:
        """Role → column, for the columns that `.` leaves out."""
        named = {role: getattr(self, role) for role in ("group", "time", "weights", "exposure")}
        named["outer.column"] = getattr(self.outer, "column", None)
        named["inner.column"] = getattr(self.inner, "column", None)
        return {role: column for role, column in named.items() if column}
