"""record.json, and the run that it heads."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, Literal

from nestreport.record.assessment import Assessment
from nestreport.record.base import Number, Part
from nestreport.record.descriptions import (
    Characteristic,
    DataInfo,
    Diagram,
    MeasureInfo,
    MethodInfo,
    ModelInfo,
    OutcomeInfo,
    Protocol,
    Refit,
    RowCounts,
)
from nestreport.record.diagnostics import Diagnostics
from nestreport.record.drivers import Drivers, ScorecardFacts
from nestreport.record.evidence import Audit, LockStatus
from nestreport.record.follow_up import FollowUp
from nestreport.record.forecasts import Forecasts
from nestreport.record.imputation import Imputation
from nestreport.record.results import (
    Candidate,
    CandidateScores,
    Check,
    Comparison,
    Estimate,
    Extent,
    FinalModel,
    FitProblem,
    Fits,
    OuterFold,
    Scored,
    StandardError,
)

if TYPE_CHECKING:
    import pandas as pd

FORMAT: Final = 2


class Record(Part):
    """Everything a report says. It holds no clock time, so that a rerun gives the same record."""

    format: Literal[2] = FORMAT
    run_id: str  # from the study and the data
    first_format: Literal[1, 2] = FORMAT  # in which the run was recorded
    study: dict[str, Any]  # every key, defaults resolved
    custom_code: list[str]  # the user's own code, which a rerun needs
    versions: dict[str, str]
    extensions: dict[str, str] = {}  # those that the run used, with their versions

    data: DataInfo
    rows: RowCounts
    extent: Extent  # of the rows used
    outcome: OutcomeInfo
    characteristics: list[Characteristic]  # roles first; a very wide table is cut short

    protocol: Protocol
    refit: Refit
    diagram: Diagram
    model_info: dict[str, ModelInfo]
    measure_info: dict[str, MeasureInfo]
    interval_methods: dict[str, MethodInfo]
    candidates: list[Candidate]
    benchmark_candidates: list[Candidate] = []  # of the benchmarks that were tuned
    fits: Fits

    estimate: Estimate
    metrics: dict[str, Estimate]  # the loss first
    models: dict[str, Scored]
    benchmarks: dict[str, Scored]
    comparisons: list[Comparison]  # in the loss
    metric_comparisons: list[Comparison] = []  # with the declared benchmarks, in the other measures
    standard_errors: list[StandardError] = []  # under a `confidence_method` that refits
    outer_folds: list[OuterFold]
    tuning: list[CandidateScores]  # one for each candidate; empty when there is only one
    tuned_gap: Number  # how much better the final inner score looks than the estimate
    final: FinalModel
    fit_problems: list[FitProblem]
    diagnostics: Diagnostics
    forecasts: Forecasts | None = None  # also any limits, and results on the original scale
    drivers: Drivers | None = None
    scorecard: ScorecardFacts | None = None
    follow_up: FollowUp | None = None
    imputation: Imputation | None = None
    checks: list[Check]

    hashes: dict[str, str]  # SHA-256 of the rows used, the splits and each table
    audit: Audit | None = None
    lock: LockStatus | None = None


@dataclass(frozen=True)
class Run:
    """The contents of a run folder."""

    record: Record
    tables: "dict[str, pd.DataFrame]"  # by file stem
    model: dict[str, Any]  # the final model, as plain data
    assessments: list[Assessment] = field(default_factory=list)
    baseline: dict[str, Any] = field(default_factory=dict)  # format 1 had none
