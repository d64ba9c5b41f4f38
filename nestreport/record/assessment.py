"""assessment-N.json: the final model and the benchmarks, scored on other data."""

from collections.abc import Sequence
from typing import Any, Literal

from nestreport.record.base import Part
from nestreport.record.descriptions import Characteristic, MethodInfo
from nestreport.record.diagnostics import Diagnostics
from nestreport.record.drivers import Rating
from nestreport.record.results import Check, Comparison, Estimate, Extent, Scored
from nestreport.words import Text


class Scores(Part):
    """Of all the rows, or of those with one value of `by`. Without outcomes, stability alone."""

    label: str | None = None
    rows_predicted: int | None = None
    rows_scored: int
    metrics: dict[str, Estimate]  # the final model's, the loss first
    benchmarks: dict[str, Scored] = {}
    comparisons: list[Comparison] = []  # in the loss
    metric_comparisons: list[Comparison] = []  # with the declared benchmarks; a part has none
    diagnostics: Diagnostics = Diagnostics()  # its `stability` is against the development data

    @property
    def rows(self) -> int:
        return self.rows_scored or self.rows_predicted or 0

    @property
    def benchmark_headlines(self) -> dict[str, Estimate]:
        """Each one's loss or, for a score, the first measure that it has."""
        return {name: one.leading for name, one in self.benchmarks.items()}

    @property
    def prediction_shift(self) -> float | None:
        """The stability index of the predictions: the largest, if there are several outputs."""
        own = [one.index for one in self.diagnostics.stability if one.is_prediction]
        return max((index for index in own if index is not None), default=None)


class Assessment(Scores):
    format: Literal[1, 2] = 2
    run_id: str
    source: str
    fingerprint: str
    rows_read: int
    warnings: list[Text]  # why this is no fair test, what was left out, and missed thresholds
    checks: list[Check] = []  # format 1 made none, and scored only the final model
    extent: Extent | None = None
    characteristics: list[Characteristic] = []
    ratings: list[Rating] = []  # in the bands of the run's scorecard
    original_scale: dict[str, Estimate] = {}  # the final model's, for a response such as log(y)
    by: str | None = None
    parts: list[Scores] = []
    interval_methods: dict[str, MethodInfo] = {}
    withheld: dict[str, int] = {}  # in a PDF: how many small parts, subgroups and groups
    # What it takes to make it again, besides the data.
    all_columns: str = ""  # a hash, of those that only a benchmark or a table needs too
    read: dict[str, Any] = {}
    had_history: bool = False
    had_development_data: bool = False


def latest(assessments: Sequence[Assessment]) -> int:
    """The position of the one that a report gives in full: the last with outcomes, if any has."""
    scored = (at for at, one in enumerate(assessments) if one.metrics)
    return max(scored, default=len(assessments) - 1)
