"""The columns that statsmodels is given, and its results as a fit."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError, StudyError
from nestreport.families.base import Family
from nestreport.formula import parse
from nestreport.models.base import DROPPED, Features, Fit, State, Training
from nestreport.models.estimator_columns import frame_names
from nestreport.models.estimator_fit import quietly, reason
from nestreport.models.solvers.columns import independent_columns
from nestreport.spec.statsmodels import built, described
from nestreport.spec.study import StudySpec
from nestreport.words import Text, say

INTERCEPT = "(Intercept)"
ROWS_TRIED = 20
SEPARATED = 100  # a standard error, in log odds across one standard deviation of its column


class Design(NamedTuple):
    """statsmodels would share an effect among columns that repeat each other, or fail."""

    kept: list[int]
    intercept: bool
    is_whole: bool = True

    @classmethod
    def learn(cls, training: Training, intercept: bool, shown: bool = True) -> "Design":
        """If not `shown`, the model has a constant of its own."""
        kept = independent_columns(training.x, training.outcomes.weight, intercept or not shown)
        design = cls(kept, intercept and shown, len(kept) == training.encoding.width)
        if np.linalg.matrix_rank(x := design.matrix(training)) < x.shape[1]:
            raise FitError(
                "its columns differ too much in size for statsmodels; use `scale()` or `poly()`"
            )
        return design

    def matrix(self, features: Features) -> Floats:
        ones = np.ones((len(features.rows), int(self.intercept)))
        return np.hstack([ones, features.x[:, self.kept]])

    def names(self, names: Sequence[str]) -> list[str]:
        return frame_names([INTERCEPT] * self.intercept + [names[at] for at in self.kept], ())

    def frame(self, features: Features) -> pd.DataFrame:
        """Indexed by position in the data, so that residuals can be matched to their rows."""
        names = self.names(features.encoding.names)
        return pd.DataFrame(self.matrix(features), features.rows, names)

    @staticmethod
    def response(study: StudySpec, values: Any, rows: Rows) -> "pd.Series[Any]":
        response = parse(study.formula).response
        return pd.Series(values, rows, name=response and response.text)


class StoredFit(Fit):
    """Coefficients and a link."""

    def __init__(self, state: State) -> None:
        self.design = Design(state["kept"], state["intercept"])
        self.estimates, self.link = np.array(state["estimates"]), built("link", state["link"])

    def predict(self, features: Features) -> Floats:
        linear = self.design.matrix(features) @ self.estimates
        offset = 0 if features.offset is None else features.offset
        return np.asarray(self.link.inverse(linear + offset))[np.newaxis]


class StatsmodelsFit(Fit):
    def __init__(self, family: Family, design: Design, present: Rows | None, count: int) -> None:
        self.family, self.design, self.present, self.count = family, design, present, count
        self.results: dict[int, Any] = {}
        self.failures: dict[int, str] = {}
        self.notes: dict[int, list[Text]] = {}

    def add(self, at: int, results: Any, training: Training) -> None:
        self._check(results, training)
        self.results[at], self._training = results, training
        notes: list[Text] = [] if self.design.is_whole else [DROPPED]
        if self.family.link == "logit" and self.present is None:
            with quietly():
                spread = self.design.matrix(training).std(axis=0)
                errors = np.asarray(getattr(results, "bse", 0 * spread))[: len(spread)]
            notes += [say("models.separation")] * bool((errors * spread > SEPARATED).any())
        if notes:
            self.notes[at] = notes

    def _check(self, results: Any, training: Training) -> None:
        """Refuse a model that quietly drops rows, or takes an exposure for something else."""
        name, rows = type(results.model).__name__, len(training.rows)
        if (fitted := len(getattr(results.model, "endog", training.rows))) != rows:
            raise StudyError(
                f"is {name}, which fitted {fitted:,} rows when given {rows:,}. Leave the rows that"
                " it cannot model out of the data."
            )
        if self.family.study.exposure and training.offset is not None:
            x, offset = self.design.matrix(training)[:ROWS_TRIED], training.offset[:ROWS_TRIED]
            with quietly():
                once, twice = (results.predict(x, offset=offset + np.log(k)) for k in (1, 2))
            if not np.allclose(twice, 2 * once, atol=0, equal_nan=True):
                raise StudyError(
                    f"is {name}, whose predictions are not proportional to the study's `exposure`."
                    " Choose a model with a log link."
                )

    def _predicted(self, results: Any, features: Features) -> Floats:
        offset = {} if features.offset is None else {"offset": features.offset}
        with quietly():
            values = np.asarray(results.predict(self.design.matrix(features), **offset), float)
        if self.family.must_vary == "classes" and ((values < -1e-9) | (values > 1 + 1e-9)).any():
            raise FitError("a prediction is not a probability")
        if self.present is None:
            return values.reshape(len(features.rows))
        full = np.zeros((len(features.rows), len(self.family.outputs)))
        full[:, self.present] = values.reshape(len(features.rows), len(self.present))
        return full

    def predict(self, features: Features) -> Floats:
        classes = [] if self.present is None else [len(self.family.outputs)]
        predicted: Floats = np.full((self.count, len(features.rows), *classes), np.nan)
        for at, results in self.results.items():
            try:
                predicted[at] = self._predicted(results, features)
            except MemoryError:
                raise
            except Exception as error:  # the model's own, of any kind
                why = str(error) if isinstance(error, FitError) else reason(error)
                if self.count == 1:
                    raise FitError(why) from error
                self.failures[at] = why
        return predicted

    def state(self) -> State | None:
        """None unless coefficients and a link give what the model's own `predict` does."""
        results, training, design = self.results[0], self._training, self.design
        usual = "Log" if self.family.link == "log" else "Identity"
        link = getattr(getattr(results.model, "family", results.model), "link", usual)
        link = described("link", link)
        if self.present is not None or not isinstance(link, str | dict):
            return None
        estimates = np.asarray(results.params)[: len(design.kept) + design.intercept].tolist()
        state = {"kept": design.kept, "intercept": design.intercept, "link": link}
        state["estimates"] = estimates
        ours, theirs = StoredFit(state).predict(training)[0], self._predicted(results, training)
        return state if np.allclose(ours, theirs, rtol=1e-11, atol=1e-13) else None

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Thresholds and a precision are on their own scale, not as statsmodels codes them."""
        model, params = self.results[0].model, self.results[0].params
        own = self.design.names(self._training.encoding.names)
        readable = dict(zip(own, self.design.names(names), strict=True))
        classes = self.family.classes or []
        labels = [] if self.present is None else [classes[at] for at in self.present]
        if isinstance(params, pd.DataFrame):
            return [
                (f"{label} against {labels[0]}: {readable[str(name)]}", value)
                for label, (_, column) in zip(labels[1:], params.items(), strict=True)
                for name, value in column.items()
            ]
        if not isinstance(params, pd.Series) or not set(own) <= set(params.index):
            return []
        found = [(readable.get(str(name), f"({name})"), value) for name, value in params.items()]
        if hasattr(model, "link_precision"):
            found[-1] = found[-1][0], float(model.link_precision.inverse(params.iloc[-1]))
        if hasattr(model, "transform_threshold_params"):
            cuts = model.transform_threshold_params(params.to_numpy())[1:-1]
            found[len(own) :] = [
                (f"(Threshold {low} | {high})", float(cut))
                for (low, high), cut in zip(pairwise(labels), cuts, strict=True)
            ]
        return found

    def as_library_object(self, training: Training) -> Any:
        return self.results[0]
