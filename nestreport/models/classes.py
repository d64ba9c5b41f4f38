"""Multinomial and ordinal regression, which predict a probability for each class."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from nestreport.data.table import Floats
from nestreport.errors import FitError, StudyError
from nestreport.formula import Terms
from nestreport.models.base import Features, Fit, State, Training
from nestreport.models.linear import LinearFit
from nestreport.models.penalties import PathLearner, penalty_of
from nestreport.models.solvers.classes import (
    CumulativeLogit,
    Multinomial,
    Observed,
    between,
    fit_classes,
)
from nestreport.spec import limits
from nestreport.spec.models import ModelSpec, Penalized
from nestreport.words import Text, say

ABSENT_CLASS = say("models.a_class_absent")


class ClassFit(Fit):
    """`present` lists the positions, among `levels`, of the classes that training rows had."""

    def __init__(self, levels: list[str], present: list[int], equations: list[LinearFit]) -> None:
        self.levels, self.present, self.equations = levels, present, equations
        self.labels = [levels[position] for position in present]
        self.failures, self.notes = equations[-1].failures, equations[-1].notes
        if len(present) < len(levels):
            points = range(len(equations[0].path.penalties))
            self.notes = {at: [*self.notes.get(at, []), ABSENT_CLASS] for at in points}

    def predict(self, features: Features) -> Floats:
        linear = np.array([equation.predict(features) for equation in self.equations])
        predicted = np.zeros((*linear.shape[1:], len(self.levels)))
        predicted[..., self.present] = np.moveaxis(self._probabilities(linear), 0, -1)
        return predicted

    @abstractmethod
    def _probabilities(self, linear: Floats) -> Floats:
        """Turn a first axis of equations into one of the classes present."""

    def state(self) -> State:
        return {"present": self.present, "equations": [one.state() for one in self.equations]}


class MultinomialFit(ClassFit):
    def _probabilities(self, linear: Floats) -> Floats:
        probabilities: Floats = softmax(linear, axis=0)
        return probabilities

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Against the first class; or, if penalized, every class's, with glmnet's intercepts."""
        first, labels = self.equations[0], self.labels
        tables = [equation.coefficients(names) for equation in self.equations]
        if not first.path.penalties[0] and not first.path.coefficients[0].any():
            labels, tables = [f"{label} against {labels[0]}" for label in labels[1:]], tables[1:]
        elif first.intercept:
            mean = sum(table[0][1] for table in tables) / len(tables)
            for table in tables:
                table[0] = (table[0][0], table[0][1] - mean)
        return [
            (f"{label}: {name}", value)
            for label, table in zip(labels, tables, strict=True)
            for name, value in table
        ]


class OrdinalFit(ClassFit):
    def _probabilities(self, linear: Floats) -> Floats:
        end = np.full_like(linear[:1], np.inf)
        return between(np.concatenate([linear, -end]), np.concatenate([end, linear]))

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """The slopes, then the thresholds, with the signs of R's polr."""
        return self.equations[0].coefficients(names)[1:] + [
            (f"(Threshold {low} | {high})", -equation.coefficients(names)[0][1])
            for low, high, equation in zip(
                self.labels, self.labels[1:], self.equations, strict=False
            )
        ]


class MultinomialLearner(PathLearner):
    is_ordinal = False

    def check(self, terms: Terms, points: Sequence[ModelSpec]) -> None:
        super().check(terms, points)
        if terms.has_offset and not self.is_ordinal:
            raise StudyError(
                "has an `offset()`, which would shift every class alike and so change nothing. "
                "Remove it, or make it an ordinary term."
            )

    def details(self) -> Text:
        penalized = isinstance(self.spec, Penalized)
        return say(
            "models.classes_details",
            fit=super().details(),
            ordinal=self.is_ordinal,
            penalized=penalized,
        )

    def fit(self, training: Training, points: Sequence[ModelSpec]) -> ClassFit:
        present, classes = np.unique(training.outcomes.observed, return_inverse=True)
        size = training.encoding.width * (1 if self.is_ordinal else len(present))
        if size > limits.CLASS_COEFFICIENTS:
            raise FitError(
                f"it has {size:,} coefficients, past the limit of {limits.CLASS_COEFFICIENTS:,}; "
                "use fewer columns, or `screen`"
            )
        weights, offset = training.outcomes.weight, training.offset
        observed = Observed(
            classes,
            weights / weights.sum(),
            np.zeros(len(classes)) if offset is None else offset,
            intercept=self.is_ordinal or training.encoding.intercept,
        )
        paths = fit_classes(
            CumulativeLogit if self.is_ordinal else Multinomial,
            training.x,
            observed,
            [penalty_of(point) for point in points],
            self.unpenalized(training),
        )
        equations = [LinearFit(path, "identity", observed.intercept) for path in paths]
        return self._assemble(present.astype(int).tolist(), equations)

    def restore(self, state: State) -> ClassFit:
        equations = [LinearFit.from_state(one) for one in state["equations"]]
        if len(state["present"]) != len(equations) + self.is_ordinal:
            raise ValueError("its classes do not match its equations")
        return self._assemble(state["present"], equations)

    def _assemble(self, present: list[int], equations: list[LinearFit]) -> ClassFit:
        levels = self.family.classes or []
        return (OrdinalFit if self.is_ordinal else MultinomialFit)(levels, present, equations)


class OrdinalLearner(MultinomialLearner):
    is_ordinal = True
