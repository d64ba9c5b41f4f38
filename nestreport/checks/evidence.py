"""All that the checks may look at, once a study has run."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from nestreport.checks.columns import Predictors
from nestreport.data.table import Floats, Mask, Rows, Table
from nestreport.families.base import Family, Size
from nestreport.families.catalogue import family_of
from nestreport.formula import Response
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.models.base import Sample
from nestreport.models.fitted import Fitted
from nestreport.models.model import Candidate, Model
from nestreport.record.diagnostics import Calibration
from nestreport.record.results import Comparison, Estimate, FitProblem
from nestreport.spec.study import StudySpec
from nestreport.splits.rows import RowSet, Split
from nestreport.splits.scheme import Structure
from nestreport.words import Message, Text


class Data(NamedTuple):
    read: Table  # with the columns that the study does not use
    sample: Sample
    response: Response
    used: Mask
    rows: Rows  # the positions of those used
    excluded: dict[str, int]  # by reason
    predictors: Predictors


class Splits(NamedTuple):
    outer: list[Split]
    searches: list[tuple[RowSet, list[Split]]]  # a training set and its inner splits; may be []
    keeps: frozenset[Structure]
    inner_keeps: frozenset[Structure]
    waived: dict[str, Message]  # a stopping check's code → what it found
    are_made: bool = True  # in an external validation, every row is tested and none trained on

    @property
    def in_time(self) -> bool:
        return bool(self.keeps & {"later", "gap"})


class Fitting(NamedTuple):
    """Candidates are named by their place in `candidates`. Lists go by outer fold."""

    models: list[Model]
    benchmarks: list[Model]
    candidates: list[Candidate]  # the models' first
    chosen: list[int]  # by the procedure
    refitted: set[int]  # by the procedure, a model or a benchmark, in any fold or finally
    scores: list[Floats]  # inner ones, signed so that lower is better; [] if nothing was tuned
    standard_errors: list[Floats]
    undefined: int  # inner folds, over all searches, whose responses leave the loss undefined
    parameters: dict[str, Size]  # an unpenalized model → the most that it estimates
    problems: list[FitProblem]
    troubled: set[int]  # the candidates that had those problems
    final_notes: list[Text]
    final: Fitted
    final_rows: RowSet
    unseen: Counter[str]  # factor → the procedure's outer predictions
    extrapolated: int


class Performance(NamedTuple):
    """The procedure's. Arrays have an entry for each outer prediction."""

    loss: Measure
    metrics: dict[str, tuple[Measure, Estimate]]
    benchmarks: dict[str, Estimate]
    comparisons: list[Comparison]  # with the benchmarks, in the loss
    with_scores: list[Comparison]  # with those that only rank, in the first measure they have
    certain_misses: dict[str, int]  # a fixed model → the rows whose outcome it gave no chance
    is_given: bool  # the model was made from other data than these
    calibration: list[Calibration]
    rows: Rows
    outcomes: Outcomes
    predicted: Floats  # the last of the family's own outputs
    losses: Floats | None  # weighted; None unless the loss is a sum over rows
    errors: Floats | None  # weighted; None unless one mean is predicted
    influence: Floats | None  # on the estimate; only where periods are sampled


@dataclass(frozen=True, eq=False)
class Evidence:
    study: StudySpec
    data: Data
    splits: Splits
    fitting: Fitting
    performance: Performance

    @property
    def family(self) -> Family:
        return family_of(self.study)
