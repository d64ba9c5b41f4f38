"""Generalized linear models, with or without a ridge, lasso or elastic-net penalty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.families.log_linked import LogLinked
from nestreport.formula import Terms
from nestreport.models.base import DROPPED, Features, Fit, State, Training
from nestreport.models.blocks import chunks, is_shared, moments_of
from nestreport.models.large_factor import codes_from, fit_unpenalized, linear_predictor
from nestreport.models.penalties import PathLearner, penalty_of
from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.least_squares import (
    DualPath,
    fit_moments,
    fit_wide_ridge,
    squared_errors,
)
from nestreport.models.solvers.objectives import Binomial, Gaussian, Likelihood, Poisson, Tweedie
from nestreport.models.solvers.path import Path, Penalty
from nestreport.spec.models import ModelSpec
from nestreport.splits.rows import RowSet
from nestreport.words import Text, say

SEPARATION = say("models.separation")


class LinearFit(Fit):
    """A path of coefficients, and the link that turns its linear predictor into a mean."""

    def __init__(self, path: Path, link: str, intercept: bool) -> None:
        self.path, self.link, self.intercept = path, link, intercept
        self.failures = dict.fromkeys(
            (~path.converged).nonzero()[0].tolist(), "the solver did not converge"
        )
        notes: dict[int, list[Text]] = {}
        for note, flags in (
            (SEPARATION, path.separated),
            (DROPPED, path.dropped.any(1)),
        ):
            for point in np.nonzero(flags)[0].tolist():
                notes.setdefault(point, []).append(note)
        self.notes = notes

    def predict(self, features: Features) -> Floats:
        return self.mean(self.linear(features))

    def linear(self, features: Features) -> Floats:
        linear = linear_predictor(self.path, features)
        return linear if features.offset is None else np.add(linear, features.offset, out=linear)

    def predict_each(self, features: Features, points: int) -> Floats:
        path, shape = self.path, (points, len(features.rows) // points)
        runs = (features.x - path.origin).T.reshape(len(path.origin), *shape)
        linear = np.einsum("pc,cpr->pr", path.coefficients, runs) + path.intercepts[:, None]
        offset = 0 if features.offset is None else features.offset.reshape(shape)
        return self.mean(linear + offset)

    def mean(self, linear: Floats) -> Floats:
        if self.link == "identity":
            return linear
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-linear)) if self.link == "logit" else np.exp(linear)

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Dropped columns have no estimate, and are left out."""
        path = self.path
        estimates = list(zip(names, path.coefficients[0].tolist(), strict=True))
        if path.dropped[0].any():
            estimates = [estimates[column] for column in (~path.dropped[0]).nonzero()[0]]
        at_zero = float(path.intercepts[0] - path.coefficients[0] @ path.origin)
        return [("(Intercept)", at_zero)] * self.intercept + estimates

    def state(self) -> State:
        path = self.path
        return {
            "link": self.link,
            "intercept": self.intercept,
            "origin": path.origin.tolist(),
            "at_origin": float(path.intercepts[0]),
            "coefficients": path.coefficients[0].tolist(),
            "penalty": float(path.penalties[0]),
            "dropped": path.dropped[0].nonzero()[0].tolist(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        path = Path.blank(np.array(state["origin"], dtype=float), 1)
        path.intercepts[0], path.penalties[0] = state["at_origin"], state["penalty"]
        path.coefficients[0] = state["coefficients"]
        path.dropped[0, state["dropped"]] = True
        return cls(path, state["link"], state["intercept"])


class LeastSquaresFit(LinearFit):
    """Can score a block of rows from the moments that other training sets need anyway."""

    def __init__(self, path: Path, training: Training) -> None:
        super().__init__(path, "identity", intercept=True)
        self._training = training

    def squared_errors(self, test: RowSet, rows: Rows) -> Floats | None:
        held = replace(self._training, rows=rows, row_set=test)
        # A row with an unseen level has columns of this training set's own.
        if not is_shared(held) or held.encoding.unseen(rows):
            return None
        return squared_errors(self.path, moments_of(held))


class DualFit(Fit):
    """Wide ridge fits that are only to be scored, and so need no coefficients."""

    def __init__(self, path: DualPath) -> None:
        self._path = path
        if not path.columns.usable.all():
            self.notes = {point: [DROPPED] for point in range(len(path.amounts))}

    def predict(self, features: Features) -> Floats:
        linear = np.hstack([self._path.predict(chunk.x) for chunk in chunks(features)])
        return linear if features.offset is None else linear + features.offset


class LinearLearner(PathLearner):
    """`glm`, `ridge`, `lasso` and `elastic_net` for a response with one mean."""

    def has_parameters(self, terms: Terms) -> bool:
        return terms.intercept or bool(terms.products)

    @property
    def codes_from(self) -> float:  # type: ignore[override]
        # Least squares shares cross-products between training sets, which pays for longer.
        return codes_from(self.spec, self.study) * (5 if self.family.link == "identity" else 1)

    def fit(self, training: Training, points: Sequence[ModelSpec]) -> Fit:
        penalties, link = [penalty_of(point) for point in points], self.family.link
        intercept = training.encoding.intercept
        if link != "identity":
            path = self._solve(self._objective(training), training, penalties)
            return LinearFit(path, link, intercept)
        wide = training.encoding.width > 2 * len(training.rows)
        found, factor = None, training.encoding.large_factor
        if intercept and not wide and not (factor and factor.part.width >= self.codes_from):
            found = fit_moments(moments_of(training), penalties, self.unpenalized(training))
        if found and not self.study.imputes:  # or test rows might hold imputed values
            return LeastSquaresFit(found, training)
        if found:
            return LinearFit(found, "identity", intercept)
        return self._from_rows(training, penalties, wide)

    def working_cells(self, rows: int, width: int) -> float:
        in_chunks = self.family.link == "identity"  # least squares keeps only cross-products
        return super().working_cells(min(rows, max(width, 4096)) if in_chunks else rows, width)

    def restore(self, state: State) -> LinearFit:
        return LinearFit.from_state(state)

    def _objective(self, training: Training) -> Likelihood:
        data = training.outcomes.observed, training.outcomes.weight, training.offset
        if not isinstance(self.family, LogLinked):
            return Binomial(*data)
        return Poisson(*data) if self.family.power == 1 else Tweedie(*data, power=self.family.power)

    def _solve(self, objective: Likelihood, training: Training, penalties: list[Penalty]) -> Path:
        if penalties == [Penalty()]:
            return fit_unpenalized(objective, training, self.codes_from)
        return fit_glm(
            objective,
            training.x,
            training.outcomes.weight,
            penalties,
            unpenalized=self.unpenalized(training),
            intercept=training.encoding.intercept,
        )

    def _from_rows(self, training: Training, penalties: list[Penalty], wide: bool) -> Fit:
        """Least squares, where moments would be too large or lose too many digits."""
        intercept, unpenalized = training.encoding.intercept, self.unpenalized(training)
        y, weights = training.outcomes.observed, training.outcomes.weight
        if training.offset is not None:
            y = y - training.offset
        if intercept and wide and unpenalized is None and self.spec.type == "ridge":
            amounts = np.array([penalty.amount for penalty in penalties])
            if dual := fit_wide_ridge(training.encoding.matrix(training.rows), y, weights, amounts):
                if len(amounts) > 1:
                    return DualFit(dual)
                return LinearFit(dual.primal(), "identity", intercept)
        level = y[0] if intercept else 0.0  # so that a response near 1e9 loses no digits
        path = self._solve(Gaussian(y - level, weights), training, penalties)
        return LinearFit(replace(path, intercepts=path.intercepts + level), "identity", intercept)
