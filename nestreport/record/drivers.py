"""What drives the predictions, and the final model as a scorecard."""

from nestreport.record.base import Interval, Number, Part
from nestreport.record.diagnostics import Band


class Effect(Part):
    """The final model's predictions as one predictor varies, and the others are held."""

    predictor: str  # a column, or a lag of one
    is_date: bool = False  # `values` are then days since 1970
    values: list[float] = []  # of a measurement, or else:
    levels: list[str] = []
    rows: list[int] = []  # in training, for each level
    predicted: dict[str, list[Number]]  # by output


class Held(Part):
    """A predictor's value in the effects of the others."""

    predictor: str
    value: str | None  # None for a group that training lacks
    rows: int | None = None  # in training, if it is a level


class Importance(Interval):
    """How much worse the loss gets when a predictor is permuted within each outer test set."""

    predictor: str


class CoefficientRange(Part):
    """Over the outer folds in which it was not zero."""

    name: str
    final: Number
    folds: int
    low: Number
    median: Number
    high: Number


class TermStability(Part):
    term: str
    kept: int  # outer folds whose chosen model used it
    in_final: bool
    coefficients: list[CoefficientRange]  # none where each fold defines the columns anew


class Drivers(Part):
    effects: list[Effect] = []
    held: list[Held] = []
    importance: list[Importance] = []  # the largest first
    permutations: int = 0  # of each test set
    terms: list[TermStability] = []


class Attribute(Part):
    """A bin of a `woe()` term, in the final model's training rows; or any other column."""

    label: str
    above: str | None = None  # the ends of a bin that was learned, as numbers or dates
    up_to: str | None = None
    rows: int | None = None
    event_rate: Number = None
    woe: Number = None
    points: Number = None
    per_unit: bool = False  # of the column; or else for a row in the bin, or with the level


class ScoredTerm(Part):
    term: str
    columns: list[str]  # of the data
    information: Number = None  # of a `woe()` term, as is
    coefficient: Number = None
    attributes: list[Attribute]


class Rating(Band):
    """The test rows whose predicted probability is above `low`, and at most `high`."""

    number: int  # from 1, the safest
    low: float
    high: float
    top_score: Number  # at `low`
    bottom_score: Number


class ScorecardFacts(Part):
    base_score: float
    base_odds: float
    points_to_double: float
    base_points: Number = None  # None unless the final model's log odds are a sum of points
    terms: list[ScoredTerm] = []
    bands: list[float] = []  # the probabilities at which one rating ends and the next begins
    ratings: list[Rating] = []
