"""The naive forecast."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import FitError, StudyError
from nestreport.models.base import Features, Fit, Learner, Sample, State, Training
from nestreport.spec.models import LastValue
from nestreport.spec.study import StudySpec
from nestreport.splits.panel import Panel

_known_responses: WeakKeyDictionary[Sample, dict[int, Panel]] = WeakKeyDictionary()


def _panel(sample: Sample, season: int) -> Panel:
    panels = _known_responses.setdefault(sample, {})
    if season not in panels:
        # Of no trials there is no proportion, though it is coded as 0.
        known = ~np.isnan(sample.outcomes.observed) & (sample.outcomes.extra.get("trials", 1) != 0)
        panel = Panel(sample.layout, known, season)
        if panel.repeated():
            raise FitError("a series has several rows in one period, so it has no one last value")
        panels[season] = panel
    return panels[season]


class LastValueFit(Fit):
    def __init__(self, seasons: list[int], lead: int | None) -> None:
        self.seasons, self.lead = seasons, lead

    def predict(self, features: Features) -> Floats:
        sample, rows = features.sample, features.rows
        periods = sample.layout.require_periods().codes[rows]
        if self.lead:
            known = periods - self.lead
        elif features.origin is not None:
            known = np.minimum(periods - 1, features.origin)
        else:
            raise FitError("there is no origin to forecast from; use rolling origin, or set `lead`")
        sources = np.array([_panel(sample, season).latest(rows, known) for season in self.seasons])
        if (sources < 0).any(axis=1).all():
            raise FitError("a row has no earlier response in its series")
        return np.where(sources < 0, np.nan, sample.outcomes.observed[sources])

    def state(self) -> State:
        return {"season": self.seasons[0]}


class LastValueLearner(Learner[LastValue]):
    uses_formula = False
    uses_history = True

    def __init__(self, spec: LastValue, study: StudySpec) -> None:
        super().__init__(spec, study)
        if not study.time:
            raise StudyError("repeats the last value, so the study needs `time`.")
        if not self.family.predicts_mean:
            raise StudyError(f"repeats a number, which does not suit the {study.family} family.")

    def describe(self) -> str:
        seasonal = f" of the same season ({self.spec.season} periods)" * (self.spec.season > 1)
        if "season" in self.spec.grid:
            seasonal = " of the same season"
        unscaled = " without regard to exposure" * bool(self.study.exposure)
        return f"the last known value{seasonal}{unscaled}"

    def fit(self, training: Training, points: Sequence[LastValue]) -> Fit:
        return LastValueFit([point.season for point in points], self.study.lead)

    def restore(self, state: State) -> Fit:
        return LastValueFit([max(int(state["season"]), 1)], self.study.lead)
