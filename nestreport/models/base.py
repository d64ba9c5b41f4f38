"""What a kind of model is given, and what it must provide.

A `Learner` fits one training set at many grid points at once, so that it can share work along
a path. The `Fit` it returns predicts for all of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows, Table
from nestreport.errors import StudyError
from nestreport.families.catalogue import family_of
from nestreport.metrics.follow_up import cut_short
from nestreport.metrics.held_out import held_out
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import MEAN, stacked
from nestreport.models.grid import COMPLEXITY
from nestreport.record.components import SmoothTerm, VarianceComponent
from nestreport.spec.models import UNTUNABLE, GridValue, ModelSpec, Params
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Layout
from nestreport.splits.rows import RowSet, Split
from nestreport.words import Text, say

if TYPE_CHECKING:
    from nestreport.formula import Encoding, Terms

DROPPED = say("models.dropped_columns")  # a fit's note

State = dict[str, Any]  # strict JSON
S = TypeVar("S", bound=ModelSpec)


@dataclass(frozen=True, eq=False)
class Sample:
    """The table as read, with its lag columns and roles. Every array has an entry for each row."""

    table: Table
    outcomes: Outcomes
    layout: Layout
    log_exposure: Floats | None
    entry: Floats | None = None  # when follow-up began, in its own unit, if splits go forward

    def known_in(self, split: Split) -> "Sample":
        """With only the follow-up that this split may know."""
        if split.known_until is None or self.entry is None:
            return self
        training, testing = split.known_until
        until = np.where(split.test.mask(), testing, training)
        return replace(self, outcomes=cut_short(self.outcomes, until - self.entry))

    def held_out(self, split: Split, measures: Iterable[Measure]) -> Outcomes:
        outcomes = self.known_in(split).outcomes
        return held_out(outcomes, split.train.rows, split.test.rows(), measures)


@dataclass(frozen=True, eq=False)
class Features:
    """Rows to predict, coded as a training set taught.

    Attributes:
        rows: Their positions in the data.
        origin: The last period observed when predicting, under a forward split.

    Examples:
        >>> def size(features):
        ...     return features.x.sum(axis=1)
    """

    sample: Sample
    encoding: "Encoding"
    rows: Rows
    origin: int | None  # the last period observed when predicting, under a forward split

    @cached_property
    def x(self) -> Floats:
        """The formula's columns, without an intercept. Read only."""
        return self.encoding.matrix(self.rows)

    @cached_property
    def offset(self) -> Floats | None:
        """The formula's offsets plus the log exposure."""
        offset = self.encoding.offset(self.rows)
        if self.sample.log_exposure is None:
            return offset
        log_exposure = self.sample.log_exposure[self.rows]
        return log_exposure if offset is None else offset + log_exposure


@dataclass(frozen=True, eq=False)
class Training(Features):
    """Rows to fit. Arrays are built when first asked for.

    It has all that `Features` has.

    Attributes:
        outcomes: These rows' responses and weights.
        seed: For a learner that draws at random.

    Examples:
        >>> def ratio(training):
        ...     return training.outcomes.observed.sum() / size(training).sum()
    """

    terms: "Terms"
    row_set: RowSet
    seed: int
    cache: dict[Hashable, Any]  # outlives the fit; whoever fills it keeps it bounded

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.sample.outcomes[self.rows]


class Fit(ABC):
    """One training set's fits, in the order of the grid points asked for.

    Attributes:
        failures: Grid point → why it has no fit.
        notes: Grid point → problems to count, such as a separation.

    Examples:
        >>> class Scaled(extend.Fit):
        ...     def __init__(self, factors):
        ...         self.factors = factors
        ...     def predict(self, features):
        ...         return np.outer(self.factors, size(features))
    """

    failures: Mapping[int, str] = {}  # grid point → why it has no fit
    notes: Mapping[int, Sequence[Text]] = {}  # grid point → such as a separation; these are counted
    variance_components: Sequence[VarianceComponent] = ()  # of the first point, for the record
    smooths: Sequence[SmoothTerm] = ()

    @abstractmethod
    def predict(self, features: Features) -> Floats | Mapping[str, Floats]:
        """Each output by name, as (points, rows); or all in one array (`metrics/outputs.py`)."""

    def predict_each(self, features: Features, points: int) -> Floats:
        """The rows come in equal runs, one a point. Each point predicts the mean for its own."""
        every = stacked((MEAN,), self.predict(features)).reshape(points, points, -1)
        return every.diagonal().T

    def as_predicted(self, features: Features) -> Features:
        """The rows that it last predicted, with the inputs that its first point had for them."""
        return features

    def squared_errors(self, test: RowSet, rows: Rows) -> Floats | None:
        """Each point's weighted sum of squared errors, if that is cheaper than predicting."""
        return None

    def state(self) -> State | None:
        """The first point's fit as plain data for `Learner.restore`, if it has such a form."""
        return None

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """The first point's labelled estimates on the original scale, given the columns' names."""
        return []

    def as_library_object(self, training: Training) -> Any:
        """The first point's fit as the object of the library that made it; None if ours did."""
        return None


class Learner(ABC, Generic[S]):
    """A kind of model. A grid point is its spec with the point's values filled in.

    Args:
        spec: The model as declared.
        study: The study that it serves.

    Examples:
        This uses the examples of `ModelSpec`, `Features`, `Training` and `Fit`.

        >>> class RatioLearner(extend.Learner):
        ...     types = ("ratio",)
        ...     def describe(self):
        ...         return "a ratio estimator"
        ...     def fit(self, training, points):
        ...         return Scaled([point.markup * ratio(training) for point in points])
        >>> nr.register("ratio_estimator", Ratio, RatioLearner)
        >>> data = pd.DataFrame({"area": range(40), "crop": [2 * k + k % 3 for k in range(40)]})
        >>> models = {"ratio": Ratio(grid={"markup": [0.5, 1.0, 2.0]})}
        >>> nr.Study("crop ~ area", models=models).run(data).record.final.params
        {'markup': 1.0}
    """

    types: tuple[str, ...] = ()  # for `register`: the kinds of model that it fits
    families: tuple[str, ...] = ()  # and for which families; none means any
    uses_formula = True  # else it gets no columns
    raw_columns = False  # gets the data's own, with their categories and missing values
    is_fitted = True  # else it is given whole, and predicts NaN for a row that lacks an input
    ranks_only = False  # predicts a score, and not the outcome
    uses_history = False  # reads its group's earlier responses when predicting
    needs_origin = False  # can only forecast later periods of the series it was fitted to
    is_random = False  # draws on `Training.seed`
    varies_by_processor = False  # by more than rounding, since its optimizer stops early
    custom_code: str | None = None  # names the user's own code, if a rerun needs any
    codes_from: float = np.inf  # columns of one factor, from which it fits without forming them
    libraries: tuple[str, ...] = ()  # distributions it fits with, whose versions are recorded
    learned: tuple[Text, ...] = ()  # what else it learns in each training set, for the report

    def __init__(self, spec: S, study: StudySpec) -> None:
        """`study` has its family, and its `levels` if it has classes. Refuse what cannot suit."""
        self.spec = spec
        self.study = study
        self.family = family_of(study)
        self.outputs = self.family.outputs

    def has_parameters(self, terms: "Terms") -> bool:
        """Whether a training set teaches it anything."""
        return True

    def default_grid(self) -> dict[str, list[GridValue]]:
        """Axes to search beside the user's own."""
        return {}

    def parameters(self) -> dict[str, bool]:
        """What a grid may tune, and whether the spec already fixes it."""
        fields = type(self.spec).model_fields
        return {
            name: getattr(self.spec, name) != field.default
            for name, field in fields.items()
            if name not in UNTUNABLE
        }

    def complexity(self, axis: str) -> int:
        """1 if a parameter's larger values give a more complex model, -1 if simpler, or 0."""
        return COMPLEXITY.get(axis, 0)

    def point(self, values: Params) -> S:
        """The spec with these parameters set, and validated."""
        return self.spec.from_mapping({**vars(self.spec), "grid": {}, "grids": [], **values})

    def check(self, terms: "Terms", points: Sequence[S]) -> None:
        """Raise `StudyError` for a formula or grid points that this learner cannot honour."""
        if terms.smooths:
            raise StudyError('has a smooth, `s()`, which needs `type = "gam"`.')
        if terms.random_effects:
            raise StudyError('has random effects, which need `type = "mixed"`.')
        if terms.strata and not self.family.has_strata:
            raise StudyError("has `strata()`, which needs a `Surv()` response.")

    def working_cells(self, rows: int, width: int) -> float:
        """About how many numbers one fit holds at once: copies of the design, and its factors."""
        return 4.5 * rows * width + 3 * min(rows, width) ** 2

    def unpenalized(self, training: Training) -> NDArray[np.bool_] | None:
        """The columns that the user wants kept as they are."""
        return None

    @abstractmethod
    def describe(self) -> Text:
        """A noun phrase for the report, such as "ridge logistic regression"."""

    def details(self) -> Text:
        """Whole sentences for the report on how it is fitted, defaults filled in."""
        return ""

    @abstractmethod
    def fit(self, training: Training, points: Sequence[S]) -> Fit:
        """Fit every point. Raise `FitError` if none can be fitted."""

    def restore(self, state: State) -> Fit:
        """Rebuild a fit from `Fit.state`."""
        raise NotImplementedError
