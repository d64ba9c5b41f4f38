"""Fitted scikit-learn estimators, predicting for the grid points that each serves."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from nestreport.data.table import Floats
from nestreport.errors import FitError
from nestreport.models.base import Features, Fit
from nestreport.models.scaling import Scaling
from nestreport.spec.study import StudySpec


@contextmanager
def quietly() -> Iterator[list[warnings.WarningMessage]]:
    # Threads would add a forest's trees in a varying order, and so change the last bit.
    with warnings.catch_warnings(record=True) as caught, joblib.parallel_config("sequential"):
        warnings.simplefilter("always")
        yield caught


def _reason(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"[:200].rstrip(".")


def _as_probabilities(decisions: Floats) -> Floats:
    """In the decision values' order. A logistic curve would tie all those beyond about 28."""
    if decisions.ndim == 2:
        return np.asarray(softmax(decisions, axis=1))
    return np.asarray(0.5 + np.arctan(np.c_[-decisions, decisions]) / np.pi)


class Fitted(NamedTuple):
    estimator: Any
    scaling: Scaling | None
    rounds: dict[int, int | None]  # the grid points that it serves, and their boosting rounds


class EstimatorFit(Fit):
    def __init__(self, study: StudySpec, count: int) -> None:
        self.study, self.count = study, count
        self.fitted: list[Fitted] = []
        self.failures: dict[int, str] = {}
        self.notes: dict[int, list[str]] = {}

    def fail(self, points: Any, error: Exception) -> None:
        self.failures.update(dict.fromkeys(points, _reason(error)))

    def predict(self, features: Features) -> Floats:
        classes = [len(self.study.levels)] if self.study.levels else []
        predicted: Floats = np.full((self.count, len(features.rows), *classes), np.nan)
        for estimator, scaling, rounds in self.fitted:
            x = scaling.apply(features.x) if scaling else features.x.copy()
            try:
                with quietly():
                    for stage, values in enumerate(self._stages(estimator, x, len(rounds) > 1), 1):
                        # A fit that stopped early serves the later points with its last stage.
                        for point in (at for at, last in rounds.items() if stage <= (last or 1)):
                            predicted[point] = values
            except Exception as error:  # the estimator's own, of any kind
                if self.count == 1:
                    raise FitError(_reason(error)) from error
                self.fail(rounds, error)
        if features.offset is None:
            return predicted
        if self.study.family == "gaussian":
            return predicted + features.offset
        return predicted * np.exp(features.offset)

    def _stages(self, estimator: Any, x: Any, staged: bool) -> Iterator[Floats]:
        while staged and isinstance(estimator, Pipeline):
            x, estimator = estimator[:-1].transform(x) if len(estimator) > 1 else x, estimator[-1]
        method = "predict"
        if is_classifier(estimator):
            method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
        for values in (
            getattr(estimator, f"staged_{method}")(x) if staged else [getattr(estimator, method)(x)]
        ):
            if method == "predict":
                yield np.ravel(values)
                continue
            if method == "decision_function":
                values = _as_probabilities(values)
            full = np.zeros((len(values), len(self.study.levels or "01")))
            full[:, estimator.classes_] = values  # a class may be absent from training
            yield full if self.study.levels else full[:, 1]
