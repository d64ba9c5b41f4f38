"""What ARIMA and ETS share: one fit for each series, and forecasts from the end of training."""

import json
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError, StudyError
from nestreport.models.base import DROPPED, Features, Fit, Learner, S, State, Training
from nestreport.models.last_value import fall_back, stand_in
from nestreport.spec.study import StudySpec
from nestreport.words import Text, say

CACHED_CHARACTERS = 2**28  # a quarter of a gigabyte
Forecast = Callable[[State, Rows, Floats], Floats]  # (a series' fit, steps ahead, columns)


def _each_series(features: Features) -> Iterator[tuple[str, Rows, Rows]]:
    """Each series' label, its positions among the rows in time order, and their periods."""
    layout = features.sample.layout
    periods = layout.require_periods().codes[features.rows]
    groups = layout.series[features.rows]
    order = np.lexsort([periods, groups])
    for positions in np.split(order, np.diff(groups[order]).nonzero()[0] + 1):
        label = layout.groups.labels[groups[positions[0]]] if layout.groups else ""
        yield label, positions, periods[positions]


class SeriesFit(Fit):
    """Each fit is plain data that holds no response after its series' `last` training period."""

    def __init__(
        self, forecast: Forecast, points: list[dict[str, State]], mean: float | None
    ) -> None:
        """Without a `mean` there is no fallback."""
        self.forecast, self.points, self.mean = forecast, points, mean
        self.failures: dict[int, str] = {}
        self.notes: dict[int, list[Text]] = {}

    def predict(self, features: Features) -> Floats:
        predicted = np.full((len(self.points), len(features.rows)), np.nan)
        offset = np.zeros(len(features.rows)) if features.offset is None else features.offset
        for label, positions, periods in _each_series(features):
            for at, series in enumerate(self.points):
                if at in self.failures:
                    continue
                if (fit := series.get(label)) is None:
                    predicted[at, positions] = self._untrained(features, positions, at)
                elif (steps := periods - fit["last"]).min() < 1:
                    raise FitError("it forecasts only periods after those it was fitted to")
                elif "repeats" in fit:
                    predicted[at, positions] = fit["repeats"]
                else:
                    ahead = self.forecast(fit, steps, features.x[positions])
                    predicted[at, positions] = ahead + offset[positions]
        return predicted

    def _untrained(self, features: Features, positions: Rows, point: int) -> Floats:
        if self.mean is None or features.origin is None:
            raise FitError("a series has no training rows to forecast from")
        rows = replace(features, rows=features.rows[positions])
        values, notes = fall_back(rows, features.origin, self.mean)
        self.notes.setdefault(point, []).extend(notes)
        return values

    def state(self) -> State:
        return {"series": self.points[0]} | ({} if self.mean is None else {"mean": self.mean})

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        return [
            (f"{label}: {name}" if label else name, value)
            for label, fit in self.points[0].items()
            for name, value in [
                *fit["estimates"].items(),
                *(
                    (names[at], slope)
                    for at, slope in enumerate(fit.get("slopes", []))
                    if at not in fit["dropped"]
                ),
            ]
        ]


class SeriesLearner(Learner[S]):
    needs_origin = True
    varies_by_processor = True
    libraries = ("statsmodels",)

    def __init__(self, spec: S, study: StudySpec) -> None:
        super().__init__(spec, study)
        if not study.time:
            raise StudyError("forecasts a series, so the study needs `time`.")
        if self.family.link != "identity":
            raise StudyError(
                f"needs the gaussian family, not {study.family}. Transform the response, as in"
                " log1p(y)."
            )
        if study.weights:
            raise StudyError(
                "cannot weight the periods of a series. Remove `weights`, or this model."
            )
        if study.lead:
            raise StudyError(
                "forecasts from the origin alone, so it cannot honour `lead`. Use `gap` and"
                " `horizon` instead."
            )

    @staticmethod
    @abstractmethod
    def forecast(fit: State, steps: Rows, x: Floats) -> Floats: ...

    @abstractmethod
    def fit_series(self, y: Floats, x: Floats, point: S) -> State:
        """Fit consecutive periods; `y` is NaN in a period with no row."""

    @staticmethod
    @abstractmethod
    def advance(fit: State, y: Floats, x: Floats) -> State:
        """The fit after these further periods, with its parameters as they were."""

    def updated(self, state: State, later: Features) -> State:
        """A stored fit, with each series' origin moved to the last of its `later` rows."""
        series = dict(state["series"])
        lasts = {label: fit["last"] for label, fit in series.items()}
        for label, y, x, last, latest in histories_of(later, lasts):
            if "repeats" in (fit := series[label]):
                series[label] = fit | {"repeats": latest, "last": last}
            else:
                series[label] = self.advance(fit, y, x) | {"last": last}
        return state | {"series": series}

    def _fitted(self, fits: "_Fits", y: Floats, x: Floats, point: S) -> State:
        """Rolling origins fit the same series in the inner loop, the outer, and finally."""
        key = blake2b(repr(point.model_dump()).encode() + y.tobytes() + x.tobytes()).digest()
        if key not in fits:
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # convergence is checked, not heard about
                    fits.keep(key, self.fit_series(y, x, point))
            except (FitError, ValueError) as error:
                fits.keep(key, {"failure": str(error).rstrip(".")})
        found: State = json.loads(fits[key])
        return found

    def _scope(self) -> Text:
        return say("models.series_scope", group=self.study.group)

    def fit(self, training: Training, points: Sequence[S]) -> Fit:
        falls_back = self.study.group and self.study.fallback is not False
        fit = SeriesFit(self.forecast, [], stand_in(training) if falls_back else None)
        histories, fits = list(histories_of(training)), training.cache.setdefault(_Fits, _Fits())
        for at, point in enumerate(points):
            series: dict[str, State] = {}
            fit.points.append(series)
            reasons = []
            for label, y, x, last, latest in histories:
                series[label] = self._fitted(fits, y, x, point) | {"last": last}
                if "failure" in series[label]:
                    reasons.append(series[label]["failure"])
                    series[label] = {"estimates": {}, "repeats": latest, "last": last}
                    if not falls_back:
                        break
            if len(reasons) == (len(series) if falls_back else 1):
                fit.failures[at] = reasons[0]
                continue
            notes: list[Text] = [say("forecasts.repeated", reason=why) for why in reasons]
            if notes := notes + [DROPPED] * any(one.get("dropped") for one in series.values()):
                fit.notes[at] = notes
        return fit

    def restore(self, state: State) -> Fit:
        return SeriesFit(self.forecast, [dict(state["series"])], state.get("mean"))


class _Fits(dict[bytes, str]):
    """As JSON, which is compact and exact. The oldest go first: later loops want later origins."""

    characters = 0

    def keep(self, key: bytes, fit: State) -> None:
        while self.characters > CACHED_CHARACTERS:
            self.characters -= len(self.pop(next(iter(self))))
        self[key] = json.dumps(fit)
        self.characters += len(self[key])


def histories_of(
    training: Features, after: Mapping[str, int] | None = None
) -> Iterator[tuple[str, Floats, Floats, int, float]]:
    """Each series' label, response less offset, columns, last period and last response.

    With `after`, only of the series that it names, and from the period after the one it gives.
    """
    observed = training.sample.outcomes.observed[training.rows]
    response = observed - (0 if training.offset is None else training.offset)
    for label, every, times in _each_series(training):
        if not np.diff(times).all():
            raise FitError("a series has several rows in one period")
        start = times[0] if after is None else after.get(label, times[-1]) + 1
        if start > times[-1]:
            continue
        positions, periods = every[times >= start], times[times >= start]
        places = periods - start
        y, x = np.full(places[-1] + 1, np.nan), np.zeros((places[-1] + 1, training.x.shape[1]))
        y[places], x[places] = response[positions], training.x[positions]
        yield label, y, x, int(periods[-1]), float(observed[positions[-1]])


def require_periods(y: Floats, needed: int) -> None:
    if np.count_nonzero(~np.isnan(y)) < needed:
        raise FitError(
            f"a training series is shorter than the {needed} periods that the model needs"
        )


def settings_text(spec: Any, names: Sequence[str]) -> list[str]:
    """Each setting's value, or its name where it is tuned."""
    return [name if name in spec.grid else str(getattr(spec, name)) for name in names]
