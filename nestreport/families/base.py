"""What a family provides. The defaults suit a response that is a plain number."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.families.reading import require_numbers
from nestreport.families.target import Link, Target
from nestreport.formula import Response
from nestreport.metrics import numeric
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import MEAN, Outputs
from nestreport.record.descriptions import Ratio, Scale
from nestreport.spec.study import StudySpec
from nestreport.splits.rows import RowSet, Split
from nestreport.words import Message, Text, say


class Coding(NamedTuple):
    """A response as `Outcomes` holds it, and the study keys that reading it settled.

    Args:
        observed: A number for each row, or NaN.
        extra: Further columns of the response, by name.
        keys: Values for the study's keys, such as its `levels`.

    Examples:
        >>> extend.Coding(np.array([0.0, 1.0]), keys={"event": "yes"}).extra
        {}
    """

    observed: Floats  # NaN where there is none
    extra: Mapping[str, Floats] = {}
    keys: Mapping[str, Any] = {}


class Side(NamedTuple):
    """One side of the response that a predictor might give away, with a value for each row."""

    label: Message
    values: Floats
    is_binary: bool


class Size(NamedTuple):
    """How many coefficients a fit estimates."""

    slopes: int
    intercepts: int


class Family:
    """A kind of response. Subclasses set `name`, and change what differs from a plain number.

    Args:
        study: The study that it serves.

    Examples:
        >>> class Amount(extend.Family):
        ...     name, link = "amount", "log"
        ...     default_measures = ("gamma_deviance", "mae")
        >>> Amount(nr.Study("y ~ x")).outputs
        ('predicted',)
    """

    name: ClassVar[str]
    link: ClassVar[Link] = "identity"
    scale: ClassVar[Scale] = "mean"  # of what is predicted
    ratio: ClassVar[Ratio | None] = None  # what the exponential of a coefficient is a ratio of
    forms: ClassVar[tuple[str, ...]] = ("value",)  # of the formula's left side
    keys: ClassVar[tuple[str, ...]] = ()  # the study keys that mean something only in some families
    default_measures: tuple[str, ...] = ("mse", "rmse", "mae", "r2")  # the loss first
    is_continuous: ClassVar[bool] = True
    predicts_mean: ClassVar[bool] = True  # its first output is on the response's own scale
    has_strata: ClassVar[bool] = False  # a formula may hold `strata()`
    is_followed_up: ClassVar[bool] = False  # a response comes to be known some time after `time`
    criteria: ClassVar[str] = ""  # for its sample size: "continuous", "binary" or "survival"
    must_vary: ClassVar[str] = ""  # what every training set needs: "classes" or "events"

    def __init__(self, study: StudySpec) -> None:
        self.study = study

    # The response

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        """Refuse values that cannot be this family's."""
        what = f"For the {self.name} family, the response `{response.text}`"
        require_numbers(columns[0], what, " Change the family.")
        return Coding(columns[0].values)

    def describe(self, response: Response) -> tuple[Text, Text]:
        """Phrases for the response, and for what is predicted of it."""
        return response.text, say("outcomes.mean", exposure=self.study.exposure)

    @property
    def classes(self) -> list[str] | None:
        """The labels that `observed` is a position among, if it is one."""
        return None

    def categories(self, outcomes: Outcomes) -> tuple[list[str], Floats]:
        """The kinds of row that tables tell apart, if any, and each row's position among them."""
        return [], outcomes.observed

    def is_stratified(self, outcomes: Outcomes) -> bool:
        """Whether folds are balanced by `categories` unless the study says otherwise."""
        return False

    def events(self, outcomes: Outcomes) -> Floats | None:
        """Each row's count of the event whose probability is predicted."""
        return None

    def scarce(self, outcomes: Outcomes, rows: Rows) -> tuple[Message, Floats] | None:
        """What limits learning, if not the rows, and each row's count of it."""
        return None

    def sides(self, outcomes: Outcomes, rows: Rows) -> list[Side]:
        return [Side(say("checks.the_response"), outcomes.observed, False)]

    # Fitting

    @property
    def outputs(self) -> Outputs:
        """What a fit predicts for each row, as predictions.csv names it."""
        return (MEAN,)

    def size(self, width: int, intercept: bool) -> Size:
        """Of a regression on this many columns."""
        return Size(width, intercept)

    def screening(self, outcomes: Outcomes, offset: Floats | None) -> tuple[Floats, Floats]:
        """What `screen` relates each column to, and the rows' weights."""
        observed, weight = outcomes.observed, outcomes.weight
        if offset is None or self.link == "logit":
            return observed, weight
        if self.link == "identity":
            return observed - offset, weight
        return observed / np.exp(offset), weight * np.exp(offset)

    def informing(self, outcomes: Outcomes) -> list[Floats]:
        """The response, as the regressions that impute training rows read it."""
        if self.classes:
            return [1.0 * (outcomes.observed == code) for code in range(len(self.classes))]
        return [outcomes.observed]

    def is_uniform(self, least: float, greatest: float) -> bool:
        """Whether rows whose `categories` lie between these lack what `must_vary` names."""
        return least == greatest

    def check_training(self, outcomes: Outcomes, training: Sequence[RowSet]) -> None:
        """Raise `StudyError` for a training set from which no model could learn the outputs."""

    # Scoring

    def defaults_for(self, outer: Sequence[Split], holds_out_units: bool) -> dict[str, Any]:
        """Study keys whose defaults depend on the splits: whether they keep groups or periods."""
        return {}

    def measures(self) -> list[Measure]:
        found: list[Measure] = [*numeric.ERRORS, numeric.POISSON_DEVIANCE, numeric.GAMMA_DEVIANCE]
        return [*found, numeric.tweedie_deviance(self.study.power)] if self.study.power else found

    def side_outputs(self) -> dict[str, StudySpec]:
        """Those that `targets` leaves out, each with the study that would predict it alone."""
        return {}

    def targets(
        self, outcomes: Outcomes, predicted: Mapping[str, Floats], exposure: Floats | None
    ) -> list[Target]:
        """The predicted means whose calibration is reported, given each output by name."""
        observed, mean, weight = outcomes.observed, predicted[self.outputs[0]], outcomes.weight
        if exposure is None:
            return [Target(self.link, observed, mean, weight)]
        return [Target(self.link, observed / exposure, mean / exposure, weight * exposure)]
