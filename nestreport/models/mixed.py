"""Linear mixed models: a known group gets its predicted effects, and a new group none."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import StudyError, listing
from nestreport.formula import Designer, Encoding, RandomEffect, Terms, parse
from nestreport.formula.syntax import spell_name
from nestreport.models.base import Features, Fit, Learner, Sample, State, Training
from nestreport.models.linear import LinearFit
from nestreport.models.solvers.basis import Basis
from nestreport.models.solvers.path import Path
from nestreport.models.solvers.reml import fit_reml
from nestreport.spec.models import Mixed
from nestreport.spec.study import StudySpec
from nestreport.words import Text, say

SINGULAR = say("models.a_singular_covariance")
NO_VARIANCE = 1e-8  # relative to the residuals'; where lme4 calls a fit singular


@dataclass(frozen=True, eq=False)
class Effects:
    """One `(terms | group)`: each group's line through the columns that `design` codes."""

    design: State
    groups: list[str]
    origin: Floats
    lines: Floats  # groups × (the value at the origin, then each column's slope)

    def predict(self, encoding: Encoding, features: Features) -> Floats:
        known = {label: position for position, label in enumerate(self.groups)}
        positions = [known.get(label, -1) for label in _groups(encoding, features)]
        lines = np.vstack([self.lines, np.zeros(self.lines.shape[1])])[positions]
        centred = encoding.matrix(features.rows) - self.origin
        return np.asarray(lines[:, 0] + (lines[:, 1:] * centred).sum(axis=1))


def _designer(sample: Sample, study: StudySpec) -> Designer:
    return Designer(sample.table, impute=study.missing == "impute", functions=study.functions)


def _groups(encoding: Encoding, features: Features) -> list[str]:
    labels = encoding.strata(features.rows)
    return [] if labels is None else labels.tolist()


class MixedFit(Fit):
    def __init__(
        self, study: StudySpec, fixed: LinearFit, effects: list[Effects], spreads: dict[str, float]
    ) -> None:
        self.study, self.fixed, self.effects, self.spreads = study, fixed, effects, spreads
        self.notes = fixed.notes

    def predict(self, features: Features) -> Floats:
        predicted, designer = self.fixed.predict(features), _designer(features.sample, self.study)
        for effects in self.effects:
            predicted += effects.predict(designer.restore(effects.design), features)
        return predicted

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """The fixed effects, then the standard deviations and correlations; no group's own."""
        return [*self.fixed.coefficients(names), *self.spreads.items()]

    def state(self) -> State:
        effects = [
            vars(one) | {"origin": one.origin.tolist(), "lines": one.lines.tolist()}
            for one in self.effects
        ]
        return {"fixed": self.fixed.state(), "effects": effects}


class MixedLearner(Learner[Mixed]):
    learned = (say("learned.variance_components"), say("learned.group_effects"))

    def __init__(self, spec: Mixed, study: StudySpec) -> None:
        super().__init__(spec, study)
        if study.family != "gaussian":
            raise StudyError(
                f"is a linear mixed model, which does not suit the {study.family} family. "
                'Use `type = "glm"` or "ridge", with the group as a factor if it is not held out.'
            )

    def check(self, terms: Terms, points: Sequence[Mixed]) -> None:
        groups = list(dict.fromkeys(effect.group for effect in terms.random_effects))
        if not groups:
            raise StudyError(
                'has no random effect. Add one such as (1 | g), or use `type = "glm"`.'
            )
        if groups[1:]:
            raise StudyError(
                f"has random effects of {listing(groups)}, but crossed and nested groups are not "
                "supported. Keep one grouping column, and make the others fixed effects."
            )
        parts = [
            part
            for _, one in terms.random_effects
            for part in [*one.labels, *["1"] * one.intercept]
        ]
        if len(set(parts)) < len(parts):
            raise StudyError(
                "repeats an intercept or a term among its random effects. For a slope that is "
                "independent of the intercept, write (1 | g) + (0 + x | g)."
            )
        if terms.strata:
            raise StudyError("has `strata()`, which needs a `Surv()` response.")

    def describe(self) -> Text:
        return say("models.mixed")

    def details(self) -> Text:
        return say("models.mixed_details", weighted=bool(self.study.weights))

    def fit(self, training: Training, points: Sequence[Mixed]) -> MixedFit:
        encodings = [self._learn(effect, training) for effect in training.terms.random_effects]
        labels, groups = np.unique(_groups(encodings[0], training), return_inverse=True)
        weights = training.outcomes.weight / training.outcomes.weight.mean()
        basis = Basis(training.x, weights, training.encoding.intercept)
        blocks = [Basis(one.matrix(training.rows), weights, one.intercept) for one in encodings]
        y = training.outcomes.observed - (0 if training.offset is None else training.offset)
        found = fit_reml(basis.x, [block.x for block in blocks], y, groups, weights)

        spreads: dict[str, float] = {}
        effects, stop = [], 0
        for encoding, block in zip(encodings, blocks, strict=True):
            own = slice(stop, stop := stop + block.free)
            lines = found.effects[:, own] @ block.back.T
            effects.append(Effects(encoding.state(), labels.tolist(), block.origin, lines))
            spreads |= _spreads(encoding, block, found.variance * found.covariance[own, own])
        spreads["(Residual SD)"] = found.variance**0.5
        path = Path.blank(basis.origin, 1)
        basis.fill(path, 0, found.fixed)
        fixed = LinearFit(path, "identity", training.encoding.intercept)
        fit = MixedFit(self.study, fixed, effects, spreads)
        if np.linalg.eigvalsh(found.covariance)[0] < NO_VARIANCE:
            fit.notes = {0: [*fit.notes.get(0, []), SINGULAR]}
        return fit

    def _learn(self, effect: RandomEffect, training: Training) -> Encoding:
        """The group rides along as `strata()`, and so is imputed and matched as any factor is."""
        formula = parse(f"~ {effect.terms.text} + strata({spell_name(effect.group)})")
        terms = formula.terms(training.sample.table, (), {}, self.study.functions)
        return _designer(training.sample, self.study).learn(terms, training.rows)

    def restore(self, state: State) -> MixedFit:
        effects = []
        for one in state["effects"]:
            groups, origin = list(map(str, one["groups"])), np.array(one["origin"], dtype=float)
            lines = np.array(one["lines"], dtype=float).reshape(len(groups), 1 + len(origin))
            effects.append(Effects(one["design"], groups, origin, lines))
        return MixedFit(self.study, LinearFit.from_state(state["fixed"]), effects, {})


def _spreads(encoding: Encoding, block: Basis, covariance: Floats) -> dict[str, float]:
    """The effects' standard deviations and correlations, for columns in their own units."""
    back = np.vstack([block.back[0] - block.origin @ block.back[1:], block.back[1:]])
    covariance = back @ covariance @ back.T
    deviations = np.sqrt(np.maximum(covariance.diagonal(), 0))
    names = ["intercept", *encoding.readable_names]
    kept = np.flatnonzero(np.append(encoding.intercept, ~block.dropped))
    return {f"(Random-effect SD: {names[j]})": float(deviations[j]) for j in kept} | {
        f"(Random-effect correlation: {names[j]} and {names[k]})": float(
            covariance[j, k] / (deviations[j] * deviations[k])
        )
        for j, k in combinations(kept[deviations[kept] > 0], 2)
    }
