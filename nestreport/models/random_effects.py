"""A formula's `(terms | group)`: coded for the solver, then kept as a line for each group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Self

import numpy as np

from nestreport.data.table import Floats
from nestreport.formula import Designer, Encoding, RandomEffect, parse
from nestreport.formula.syntax import spell_name
from nestreport.models.base import Features, Sample, State, Training
from nestreport.models.solvers.basis import Basis
from nestreport.models.solvers.effects import Grouping
from nestreport.record.components import VarianceComponent
from nestreport.spec.study import StudySpec


def _designer(sample: Sample, study: StudySpec) -> Designer:
    return Designer(sample.table, impute=study.imputes, functions=study.functions)


def _groups(encoding: Encoding, features: Features) -> list[str]:
    labels = encoding.strata(features.rows)
    return [] if labels is None else labels.tolist()


@dataclass(frozen=True, eq=False)
class Effects:
    """One `(terms | group)`: each group's line through the columns that `design` codes."""

    design: State
    groups: list[str]
    origin: Floats
    lines: Floats  # groups × (the value at the origin, then each column's slope)

    def encoding(self, features: Features, study: StudySpec) -> Encoding:
        return (
            _designer(features.sample, study).restore(self.design).filled(features.encoding.fills)
        )

    def predict(self, features: Features, study: StudySpec) -> Floats:
        encoding = self.encoding(features, study)
        known = {label: position for position, label in enumerate(self.groups)}
        positions = [known.get(label, -1) for label in _groups(encoding, features)]
        lines = np.vstack([self.lines, np.zeros(self.lines.shape[1])])[positions]
        centred = encoding.matrix(features.rows) - self.origin
        return np.asarray(lines[:, 0] + (lines[:, 1:] * centred).sum(axis=1))

    def state(self) -> State:
        return vars(self) | {"origin": self.origin.tolist(), "lines": self.lines.tolist()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        groups, origin = list(map(str, state["groups"])), np.array(state["origin"], dtype=float)
        lines = np.array(state["lines"], dtype=float).reshape(len(groups), 1 + len(origin))
        return cls(state["design"], groups, origin, lines)


class Grouped:
    """The random effects of one grouping, as a training set codes them."""

    def __init__(self, effects: Sequence[RandomEffect], training: Training, study: StudySpec):
        self.name, table = effects[0].group, training.sample.table
        self._blocks: list[tuple[Encoding, Basis, slice]] = []
        # The group rides along as `strata()`, and so is imputed and matched as any factor is.
        strata, stop = f"strata({', '.join(map(spell_name, effects[0].columns))})", 0
        for effect in effects:
            terms = parse(f"~ {effect.terms.text} + {strata}").terms(table, (), {}, study.functions)
            encoding = _designer(training.sample, study).learn(terms, training.rows)
            encoding = encoding.filled(training.encoding.fills)
            basis = Basis(encoding.matrix(training.rows), training.outcomes.weight, terms.intercept)
            self._blocks.append((encoding, basis, slice(stop, stop := stop + basis.free)))
        self._labels, groups = np.unique(_groups(encoding, training), return_inverse=True)
        self.grouping = Grouping(groups, [basis.x for _, basis, _ in self._blocks])

    def effects(self, modes: Floats) -> Iterator[Effects]:
        for encoding, basis, own in self._blocks:
            lines = modes[:, own] @ basis.back.T
            yield Effects(encoding.state(), self._labels.tolist(), basis.origin, lines)

    def components(self, covariance: Floats, is_alone: bool) -> Iterator[VarianceComponent]:
        """The effects' standard deviations and correlations, for columns in their own units."""
        of = "" if is_alone else f" | {self.name}"
        component = partial(VarianceComponent, grouping=self.name, groups=len(self._labels))
        for encoding, basis, own in self._blocks:
            back = np.vstack([basis.back[0] - basis.origin @ basis.back[1:], basis.back[1:]])
            block = back @ covariance[own, own] @ back.T
            deviations = np.sqrt(np.maximum(block.diagonal(), 0))
            slopes = [None, *encoding.readable_names]
            names = [slope or "intercept" for slope in slopes]
            kept = np.flatnonzero(np.append(encoding.intercept, ~basis.dropped))
            for j in kept:
                name = f"(Random-effect SD: {names[j]}{of})"
                yield component(name=name, effect=slopes[j], value=deviations[j])
            for j, k in combinations(kept[deviations[kept] > 0], 2):
                name = f"(Random-effect correlation: {names[j]} and {names[k]}{of})"
                value = block[j, k] / (deviations[j] * deviations[k])
                yield component(name=name, effect=slopes[j], other=slopes[k], value=value)


def grouped(training: Training, study: StudySpec) -> list[Grouped]:
    found: dict[frozenset[str], list[RandomEffect]] = {}  # a:b and b:a are one grouping
    for effect in training.terms.random_effects:
        found.setdefault(frozenset(effect.columns), []).append(effect)
    return [Grouped(effects, training, study) for effects in found.values()]
