"""The naive forecast."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError, StudyError
from nestreport.formula import Terms
from nestreport.models.base import Features, Fit, Learner, Sample, State, Training
from nestreport.spec.models import LastValue
from nestreport.spec.study import StudySpec
from nestreport.splits.panel import Panel
from nestreport.words import Text, say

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


def last_known(features: Features, through: Rows | int, season: int = 1) -> Floats:
    """Each row's latest response of the same season, up to a period; NaN if there is none."""
    sources = _panel(features.sample, season).latest(features.rows, through)
    return np.where(sources < 0, np.nan, features.sample.outcomes.observed[sources])


def stand_in(training: Features) -> float:
    """The forecast for a series of which nothing is known yet."""
    outcomes = training.sample.outcomes[training.rows]
    return float(np.average(outcomes.observed, weights=outcomes.weight))


def fall_back(features: Features, through: Rows | int, mean: float) -> tuple[Floats, list[Text]]:
    """The last value or, failing that, the mean; and a note for each series that needed one."""
    values, series = last_known(features, through), features.sample.layout.series[features.rows]
    unknown = np.isnan(values)
    notes: list[Text] = [say("forecasts.too_short")] * len(set(series[~unknown]))
    notes += [say("forecasts.not_begun")] * len(set(series[unknown]))
    return np.where(unknown, mean, values), notes


class LastValueFit(Fit):
    def __init__(self, seasons: list[int], lead: int | None, mean: float | None = None) -> None:
        """Without a `mean` there is no fallback."""
        self.seasons, self.lead, self.mean = seasons, lead, mean
        self.notes: dict[int, list[Text]] = {}

    def predict(self, features: Features) -> Floats:
        periods = features.sample.layout.require_periods().codes[features.rows]
        if self.lead:
            known = periods - self.lead
        elif features.origin is not None:
            known = np.minimum(periods - 1, features.origin)
        else:
            raise FitError("there is no origin to forecast from; use rolling origin, or set `lead`")
        predicted = np.array([last_known(features, known, season) for season in self.seasons])
        for at, lacking in enumerate(np.isnan(predicted)):
            if self.mean is not None and lacking.any() and not lacking.all():
                rest = replace(features, rows=features.rows[lacking])
                predicted[at, lacking], self.notes[at] = fall_back(rest, known[lacking], self.mean)
        if np.isnan(predicted).any(axis=1).all():
            raise FitError("a row has no earlier response in its series")
        return predicted

    def state(self) -> State:
        return {"season": self.seasons[0]} | ({} if self.mean is None else {"mean": self.mean})


class LastValueLearner(Learner[LastValue]):
    uses_formula = False
    uses_history = True

    def __init__(self, spec: LastValue, study: StudySpec) -> None:
        super().__init__(spec, study)
        if not study.time:
            raise StudyError("repeats the last value, so the study needs `time`.")
        if not self.family.predicts_mean:
            raise StudyError(f"repeats a number, which does not suit the {study.family} family.")

    def has_parameters(self, terms: Terms) -> bool:
        return False

    def describe(self) -> Text:
        tuned, exposure = "season" in self.spec.grid, self.study.exposure
        return say("models.last_value", season=self.spec.season, tuned=tuned, exposure=exposure)

    def fit(self, training: Training, points: Sequence[LastValue]) -> Fit:
        mean = stand_in(training) if self.study.group and self.study.fallback is not False else None
        return LastValueFit([point.season for point in points], self.study.lead, mean)

    def restore(self, state: State) -> Fit:
        return LastValueFit([max(int(state["season"]), 1)], self.study.lead, state.get("mean"))
