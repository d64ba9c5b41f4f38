"""Multiple imputation of one training set, and the fit that is made to each completed copy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from nestreport.data.table import Column, Floats, Rows, Table
from nestreport.errors import FitError
from nestreport.formula import Terms
from nestreport.formula.source import take
from nestreport.metrics.outputs import Outputs, stacked
from nestreport.models.base import Features, Fit, Learner, Sample, State, Training
from nestreport.models.imputer import Conditional, Gaps, Imputer, Variable, design, spans
from nestreport.models.solvers.chained import Block, donors
from nestreport.record.components import SmoothTerm, VarianceComponent
from nestreport.spec import limits
from nestreport.words import Text

F = TypeVar("F", bound=Features)


class Scope(NamedTuple):
    """The columns of the chained equations."""

    imputed: tuple[str, ...]
    given: tuple[str, ...]  # lags and offsets: never imputed, and read in training rows only
    codes: frozenset[str]  # numbers that stand for labels

    @classmethod
    def of(cls, every: Sequence[Terms], table: Table) -> Self:
        """Random effects' groupings, and other columns of very many labels, take no part."""
        effects = [one for terms in every for one in terms.random_effects]
        every = [*every, *(one.terms for one in effects)]
        codes = frozenset(name for terms in every for name in terms.codes)
        leaves = [leaf for terms in every for leaf in terms.needed]
        given = {x.detail for terms in every for one in terms.offsets for x in one.leaves()}
        given |= {leaf.detail for leaf in leaves if leaf.lag}
        groupings = {name for one in effects for name in one.columns}
        names = [
            name
            for name in dict.fromkeys(leaf.detail for leaf in leaves)
            if name not in groupings and _width(name, table, codes) <= limits.IMPUTED_LABELS
        ]
        imputed = tuple(name for name in names if name not in given)
        return cls(imputed, tuple(name for name in names if name in given), codes)

    def width(self, table: Table, names: Sequence[str] = ()) -> int:
        """Of these columns in the equations, or of them all."""
        return sum(_width(one, table, self.codes) for one in names or (*self.imputed, *self.given))


def _width(name: str, table: Table, codes: frozenset[str]) -> int:
    levels = len(table[name].codes()[1]) if table[name].kind == "label" or name in codes else 1
    return levels if levels > 2 else 1


class Imputations:
    """What a training set's gaps are filled with, and what it teaches about other rows' gaps."""

    def __init__(
        self, scope: Scope, sample: Sample, rows: Rows, learner: Learner[Any], seed: int
    ) -> None:
        study, table, outcomes = learner.study, sample.table, sample.outcomes[rows]
        self.sample, self.rows, self.count = sample, rows, study.imputations or 1
        columns = {name: take(table[name], rows) for name in (*scope.imputed, *scope.given)}
        if empty := [name for name, one in columns.items() if np.isnan(one.values).all()]:
            raise FitError(f"`{empty[0]}` is missing in every row of a training set.")
        variables = [Variable.learn(k, one, k in scope.codes) for k, one in columns.items()]
        values = [one.read(table, rows) for one in variables]
        further = [] if sample.log_exposure is None else [sample.log_exposure[rows]]
        further += learner.family.informing(outcomes) if study.impute_with_response else []
        informing = [Variable.learn("", Column("number", one)) for one in further]
        x = design([*variables, *informing], [*values, *further])

        variables = variables[: len(scope.imputed)]
        weight = outcomes.weight / outcomes.weight.mean()
        blocks = [
            Block(own, np.flatnonzero(~np.isnan(one)), np.flatnonzero(np.isnan(one)))
            for own, one in zip(spans(variables), values, strict=False)
        ]
        gapped = {k: one for k, one in zip(columns, blocks, strict=False) if len(one.gaps)}
        random = np.random.RandomState(seed)  # NumPy never changes this one
        chosen = donors(x, list(gapped.values()), weight, self.count, random) if gapped else []
        self.gaps = Gaps(table, {}, {})
        for (name, block), own in zip(gapped.items(), chosen, strict=True):
            self.gaps.rows[name] = rows[block.gaps]
            self.gaps.values[name] = take(columns[name], own)
            x[block.gaps, block.columns] = x[own[0], block.columns]
        self.first = self.gaps.fills(0)

        x = np.ascontiguousarray(x[:, : blocks[-1].columns.stop])
        products, conditionals = (x.T * weight) @ x, []
        for one, (span, _, gaps), known in zip(variables, blocks, values, strict=False):
            seen = products - (x[gaps].T * weight[gaps]) @ x[gaps]
            conditionals.append(Conditional.learn(one, span, x, known, weight, seen, self.count))
        self.imputer = Imputer(variables, conditionals, seed)

    def fit(self, learner: Learner[Any], training: Training, points: Sequence[Any]) -> "ImputedFit":
        """Once to each copy; or once in all, if this formula reads no gap in them."""
        fits = []
        for number in range(self.count if self.gaps.rows.keys() & training.terms.columns else 1):
            cache = training.cache.setdefault((Imputations, number), {})
            filled = replace(_filled(training, self.gaps, number), cache=cache)
            fits.append(learner.fit(filled, points))
        return ImputedFit(fits, self.imputer, learner.outputs, self.gaps)


def _filled(features: F, gaps: Gaps, number: int) -> F:
    return replace(features, encoding=features.encoding.filled(gaps.fills(number)))


@dataclass(eq=False)
class ImputedFit(Fit):
    """Predicts the mean over the imputations. One fit serves them all if training had no gap."""

    fits: list[Fit]
    imputer: Imputer
    outputs: Outputs
    training: Gaps | None = None  # which is not stored

    @property
    def failures(self) -> Mapping[int, str]:  # type: ignore[override]
        return {point: why for fit in self.fits for point, why in fit.failures.items()}

    @property
    def notes(self) -> Mapping[int, Sequence[Text]]:  # type: ignore[override]
        """Each is counted once, however many imputations met it."""
        found: dict[int, list[Text]] = {}
        for fit in self.fits:
            for point, notes in fit.notes.items():
                found[point] = (so_far := found.get(point, [])) + [
                    note for note in notes if note not in so_far
                ]
        return found

    @cached_property
    def variance_components(self) -> list[VarianceComponent]:  # type: ignore[override]
        return _means([fit.variance_components for fit in self.fits], "name", "value")

    @cached_property
    def smooths(self) -> list[SmoothTerm]:  # type: ignore[override]
        each = zip(*(fit.smooths for fit in self.fits), strict=True)
        return [_means([[one] for one in own], "term", "freedom")[0] for own in each]

    def paired(self, features: Features) -> Iterator[tuple[Fit, Features]]:
        """Each fit, with its own imputation of these rows."""
        gaps = self.imputer.gaps(features.sample.table, features.rows)
        if not gaps.rows:
            yield from ((fit, features) for fit in self.fits)
            return
        for number in range(self.imputer.count):
            yield self.fits[number % len(self.fits)], _filled(features, gaps, number)

    def _mean(self, features: Features, predict: Callable[[Fit, Features], Floats]) -> Floats:
        total, count = np.zeros(()), 0
        for pair in self.paired(features):
            total, count = total + predict(*pair), count + 1
        return total / count

    def predict(self, features: Features) -> Floats:
        return self._mean(features, lambda fit, own: stacked(self.outputs, fit.predict(own)))

    def predict_each(self, features: Features, points: int) -> Floats:
        return self._mean(features, lambda fit, own: fit.predict_each(own, points))

    def coefficients(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Rubin's estimates. A column that one imputation drops counts as 0 there."""
        pooled: dict[str, float] = {}
        for fit in self.fits:
            for name, value in fit.coefficients(names):
                pooled[name] = pooled.get(name, 0.0) + value / len(self.fits)
        return list(pooled.items())

    def state(self) -> State | None:
        states = [fit.state() for fit in self.fits]
        return None if None in states else {"imputer": self.imputer.state(), "fits": states}


def completed(fit: Fit, training: F) -> Iterator[tuple[Fit, F]]:
    """Each fit within this one, with the training rows as it was given them."""
    if isinstance(fit, ImputedFit) and fit.training:
        for number, own in enumerate(fit.fits):
            yield own, _filled(training, fit.training, number)
    else:
        yield fit, training


def restore_fit(learner: Learner[Any], state: State) -> Fit:
    if "imputer" not in state:
        return learner.restore(state)
    fits = [learner.restore(one) for one in state["fits"]]
    return ImputedFit(fits, Imputer.from_state(state["imputer"]), learner.outputs)


def _means(each: Sequence[Sequence[Any]], key: str, field: str) -> list[Any]:
    """Parts of a record that share a key, with the mean of a field."""
    alike: dict[str, list[Any]] = {}
    for part in (part for own in each for part in own):
        alike.setdefault(getattr(part, key), []).append(part)
    return [
        own[0].model_copy(update={field: sum(getattr(one, field) for one in own) / len(own)})
        for own in alike.values()
    ]
