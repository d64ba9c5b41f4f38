"""Fitted scikit-learn estimators, predicting for the grid points that each serves."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError
from nestreport.families.base import Family
from nestreport.models.base import Features, Fit, Training
from nestreport.models.estimator_columns import Columns, encodes_categories
from nestreport.models.raw import RawEncoding
from nestreport.models.scaling import Scaling
from nestreport.words import Text

UNCONVERGED = re.compile(
    r"ConvergenceWarning|IterationLimit|(not|n't|failed to|without) converg|convergence fail", re.I
)


@contextmanager
def quietly() -> Iterator[list[warnings.WarningMessage]]:
    # Threads would add a forest's trees in a varying order, and so change the last bit.
    with warnings.catch_warnings(record=True) as caught, joblib.parallel_config("sequential"):
        warnings.simplefilter("always")
        yield caught


def warned_of_convergence(caught: list[warnings.WarningMessage]) -> bool:
    """Each library has a class of its own for this, or none."""
    return any(UNCONVERGED.search(f"{one.category.__mro__} {one.message}") for one in caught)


def reason(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"[:200].rstrip(".")


def scoring_method(estimator: Any) -> str:
    methods = ("predict_proba", "decision_function") if is_classifier(estimator) else ()
    return next((method for method in methods if hasattr(estimator, method)), "predict")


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
    def __init__(self, family: Family, count: int, columns: Columns, present: Rows) -> None:
        self.family, self.count, self.columns = family, count, columns
        self.present = present  # the classes in training, which the estimator numbers from 0
        self.fitted: list[Fitted] = []
        self.failures: dict[int, str] = {}
        self.notes: dict[int, list[Text]] = {}

    def fail(self, points: Any, error: Exception, *, standardized: bool = False) -> None:
        why = reason(error)
        if standardized and re.search("NaN|negative|positive", why, re.I):
            why += " (the columns were standardized; see `standardize`)"
        self.failures.update(dict.fromkeys(points, why))

    def predict(self, features: Features) -> Floats:
        classes = [len(self.family.classes)] if self.family.classes else []
        predicted: Floats = np.full((self.count, len(features.rows), *classes), np.nan)
        for fitted in self.fitted:
            x = fitted.scaling.apply(features.x) if fitted.scaling else features.x
            columns, encoding = self.columns, features.encoding
            if isinstance(encoding, RawEncoding) and encodes_categories(fitted.estimator):
                encoding = encoding.with_levels_of(features.rows)
                columns = Columns.of(encoding, ())._replace(names=columns.names)
                x = encoding.matrix(features.rows)
            try:
                with quietly():
                    columns.give(partial(self._fill, predicted, fitted), x)
            except MemoryError:
                raise
            except Exception as error:  # the estimator's own, of any kind
                if self.count == 1:
                    raise FitError(reason(error)) from error
                self.fail(fitted.rounds, error)
        if features.offset is None:
            return predicted
        if self.family.link == "identity":
            return predicted + features.offset
        return predicted * np.exp(features.offset)

    def as_library_object(self, training: Training) -> Any:
        """Behind a scaler, if its columns were standardized."""
        estimator, scaling, _ = self.fitted[0]
        if scaling is None:
            return estimator
        scaler = StandardScaler().fit(self.columns.frame(training.x))
        scaler.mean_, scaler.scale_, scaler.var_ = scaling.centre, scaling.scale, scaling.scale**2
        if hasattr(estimator, "feature_names_in_"):
            scaler.set_output(transform="pandas")
        return Pipeline([("standardize", scaler), ("estimator", estimator)])

    def _fill(self, predicted: Floats, fitted: Fitted, x: Any) -> None:
        estimator, _, rounds = fitted
        staged = len(rounds) > 1
        while staged and isinstance(estimator, Pipeline):
            x, estimator = estimator[:-1].transform(x) if len(estimator) > 1 else x, estimator[-1]
        method = scoring_method(estimator)
        found = getattr(estimator, "staged_" * staged + method)(x)
        for stage, values in enumerate(found if staged else [found], 1):
            # A fit that stopped early serves the later points with its last stage.
            points = [at for at, last in rounds.items() if stage <= (last or 1)]
            predicted[points] = (
                self._probabilities(np.asarray(values), method)
                if is_classifier(estimator)
                else np.ravel(values)
            )

    def _probabilities(self, values: Any, method: str) -> Floats:
        if method == "decision_function":
            values = _as_probabilities(values)
        elif method == "predict":
            values = np.eye(len(self.present))[values]
        elif values.min() < -1e-6 or values.max() > 1 + 1e-6:
            raise ValueError("`predict_proba` gave values that are not probabilities")
        full = np.zeros((len(values), len(self.family.classes or "01")))
        full[:, self.present] = values[:, : len(self.present)]
        return full if self.family.classes else full[:, 1]
