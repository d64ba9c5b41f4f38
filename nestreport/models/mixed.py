"""Mixed models: a known group gets its predicted effects, and a new group none."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.errors import StudyError
from nestreport.formula import Terms
from nestreport.models.base import Features, Fit, Learner, State, Training
from nestreport.models.linear import LinearFit
from nestreport.models.random_effects import Effects, grouped
from nestreport.models.solvers.basis import Basis
from nestreport.models.solvers.objectives import Binomial, Poisson
from nestreport.models.solvers.path import Path
from nestreport.models.solvers.reml import Data, Estimates, fit_gaussian, fit_laplace
from nestreport.record.components import SmoothTerm, VarianceComponent
from nestreport.spec.models import ModelSpec
from nestreport.spec.study import StudySpec
from nestreport.words import Text, say

SINGULAR = say("models.a_singular_covariance")
NO_VARIANCE = 1e-8  # relative to the residuals'; where lme4 calls a fit singular


class Curve(NamedTuple):
    """One smooth, at one level of its `by`."""

    term: str
    level: str | None
    columns: Rows
    penalized: Rows

    def summary(self, freedom: float) -> SmoothTerm:
        return SmoothTerm(
            term=self.term,
            level=self.level,
            is_penalized=bool(len(self.penalized)),
            freedom=freedom,
            most=len(self.columns),
        )


def _smooth_columns(training: Training) -> list[int]:
    """Those that no `Curve` claims, as at an ordered factor's first level, stay out of the fit."""
    terms, owners = training.terms, training.encoding.term_of_column
    own = {at for at, term in enumerate(terms.products) for x in term if x.expr in terms.smooths}
    return [column for column, owner in enumerate(owners) if owner in own]


@dataclass(eq=False)
class MixedFit(Fit):
    study: StudySpec
    fixed: LinearFit  # with the smooths
    effects: list[Effects]
    variance_components: Sequence[VarianceComponent] = ()
    smooths: Sequence[SmoothTerm] = ()
    smooth_columns: Container[int] = ()

    def __post_init__(self) -> None:
        self.notes = self.fixed.notes

    def predict(self, features: Features) -> Floats:
        own = sum(effects.predict(features, self.study) for effects in self.effects)
        return self.fixed.mean(self.fixed.linear(features) + own)

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """The fixed effects and the variance components; no group's effect or smooth's basis."""
        hidden = {name for column, name in enumerate(names) if column in self.smooth_columns}
        fixed = [pair for pair in self.fixed.coefficients(names) if pair[0] not in hidden]
        return fixed + [(one.name, one.value or 0.0) for one in self.variance_components]

    def state(self) -> State:
        return {"fixed": self.fixed.state(), "effects": [one.state() for one in self.effects]}


class MixedLearner(Learner[ModelSpec]):
    learned: tuple[Text, ...] = (say("learned.variance_components"), say("learned.group_effects"))
    is_restricted = False  # whether Laplace's method integrates out the fixed effects too

    def check(self, terms: Terms, points: Sequence[ModelSpec]) -> None:
        if terms.smooths:
            super().check(terms, points)
        if not terms.random_effects:
            raise StudyError(
                'has no random effect. Add one such as (1 | g), or use `type = "glm"`.'
            )
        self._check_effects(terms)

    def _check_effects(self, terms: Terms) -> None:
        parts = [
            (frozenset(columns), part)
            for columns, one in terms.random_effects
            for part in [*one.labels, *["1"] * one.intercept]
        ]
        if len(set(parts)) < len(parts):
            raise StudyError(
                "repeats an intercept or a term among its random effects. For a slope that is "
                "independent of the intercept, write (x || g)."
            )
        if any(one.evidence for _, one in terms.random_effects):
            raise StudyError("has `woe()` in a random effect. Give the column itself a slope.")
        if terms.strata:
            raise StudyError("has `strata()`, which needs a `Surv()` response.")

    def describe(self) -> Text:
        return say("effects.mixed", link=self.family.link)

    def details(self) -> Text:
        weighted = bool(self.study.weights)
        return say("effects.mixed_details", link=self.family.link, weighted=weighted)

    def working_cells(self, rows: int, width: int) -> float:
        return 2 * super().working_cells(rows, width)

    def _curves(self, training: Training) -> Iterable[Curve]:
        return ()

    def fit(self, training: Training, points: Sequence[ModelSpec]) -> MixedFit:
        x, outcomes, intercept = training.x, training.outcomes, training.encoding.intercept
        curves, groupings = list(self._curves(training)), grouped(training, self.study)
        in_smooths, free = _smooth_columns(training), np.ones(x.shape[1], bool)
        free[in_smooths] = False
        for curve in curves:
            free[np.setdiff1d(curve.columns, curve.penalized)] = True
        basis = Basis(x[:, free], outcomes.weight, intercept)
        # A study's weights are relative, but its trials are counts.
        mean_weight = np.mean(outcomes.weight / outcomes.extra.get("trials", 1.0))
        found = self._solve(
            Data(
                outcomes.observed,
                outcomes.weight / mean_weight,
                np.zeros(len(x)) if training.offset is None else training.offset,
                basis.x,
                [x[:, curve.penalized] for curve in curves],
                [one.grouping for one in groupings],
            )
        )

        path, original = Path.blank(np.zeros(len(free)), 1), basis.back @ found.fixed
        path.intercepts[0], path.coefficients[0, free] = original[0], original[1:]
        path.origin[free], path.dropped[0, free] = basis.origin, basis.dropped
        path.separated[0] = found.separated
        estimated = free & ~path.dropped[0]
        smooths = []
        for curve, values, freedom in zip(curves, found.smooths, found.freedoms, strict=True):
            path.coefficients[0, curve.penalized] = values
            smooths.append(curve.summary(freedom + estimated[curve.columns].sum()))
        effects: list[Effects] = []
        components: list[VarianceComponent] = []
        for one, modes, covariance in zip(groupings, found.effects, found.covariances, strict=True):
            effects += one.effects(modes)
            components += one.components(found.variance * covariance, len(groupings) == 1)
        if self.family.link == "identity":
            components.append(VarianceComponent(name="(Residual SD)", value=found.variance**0.5))
        fixed = LinearFit(path, self.family.link, intercept)
        hidden = set(in_smooths).union(*(curve.columns.tolist() for curve in curves))
        fit = MixedFit(self.study, fixed, effects, components, smooths, hidden)
        if any(np.linalg.eigvalsh(one)[0] < NO_VARIANCE for one in found.covariances):
            fit.notes = {0: [*fit.notes.get(0, []), SINGULAR]}
        return fit

    def _solve(self, data: Data) -> Estimates:
        if self.family.link == "identity":
            return fit_gaussian(data)
        kind = Binomial if self.family.link == "logit" else Poisson
        return fit_laplace(data, kind, restricted=self.is_restricted)

    def restore(self, state: State) -> MixedFit:
        effects = [Effects.from_state(one) for one in state["effects"]]
        return MixedFit(self.study, LinearFit.from_state(state["fixed"]), effects)
