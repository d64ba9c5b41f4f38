"""The outer loop's predictions: all that estimates, intervals and diagnostics are made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.families.catalogue import family_of, outputs_of
from nestreport.families.target import Target
from nestreport.inference.influence import Scorer
from nestreport.inference.parts import Parts, Statistics
from nestreport.inference.sampling import Sampling
from nestreport.metrics.held_out import part_of
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import by_name
from nestreport.record.base import PROCEDURE
from nestreport.record.results import StandardError
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded
from nestreport.splits.scheme import Structure


class Fold(NamedTuple):
    repeat: int
    fold: int
    n_train: int
    entries: slice


class Rules(NamedTuple):
    """How the study has its intervals and tests made."""

    confidence_method: str = "auto"
    forecast_test: str = "cosine"
    comparison_method: str | None = None
    standard_errors: Sequence[StandardError] = ()  # of a method that refits

    @classmethod
    def of(cls, study: Mapping[str, Any], errors: Sequence[StandardError] = ()) -> "Rules":
        keys = {key: study[key] for key in cls._fields if study.get(key)}
        return cls(**keys, standard_errors=errors)


@dataclass(frozen=True, eq=False)
class OuterPredictions:
    """One entry for each test row of each outer fold, fold after fold.

    A row has several entries under repeats or overlapping blocks.
    """

    folds: list[Fold]
    keeps: frozenset[Structure]  # what the outer splits keep apart
    rows: Rows
    outcomes: Outcomes
    predicted: dict[str, Floats]  # the procedure's, then each model's and benchmark's that has any
    groups: Coded | None
    periods: Coded | None  # codes count the periods of the table as read
    steps: Rows | None  # periods ahead of what was known, under forward splits
    exposure: Floats | None
    rules: Rules = Rules()  # noqa: RUF009
    unfitted: frozenset[str] = frozenset()  # fixed models, which give NaN for want of an input
    ranks_only: frozenset[str] = frozenset()  # those of them that are scores
    is_given: bool = False  # the models in question owe nothing to the splits

    def can_score(self, measure: Measure, name: str) -> bool:
        return measure.uses_order_only or name not in self.ranks_only

    def about(self, measure: Measure, *names: str) -> "OuterPredictions":
        """The entries that all these models predicted, as if the test sets had held no others."""
        if not (fixed := self.unfitted.intersection(names)):
            return self
        given = self
        if fixed == set(names):  # the other methods allow for refitting, and there is none
            rules = self.rules._replace(confidence_method="auto")
            given = replace(self, is_given=True, rules=rules)
        totals = sum(self.predicted[name].reshape(len(self.rows), -1)[:, 0] for name in fixed)
        if len(kept := np.flatnonzero(~np.isnan(totals))) == len(self.rows):
            return given
        spans = (kept.searchsorted([one.entries.start, one.entries.stop]) for one in self.folds)
        folds = [
            fold._replace(entries=slice(int(start), int(stop)))
            for fold, (start, stop) in zip(self.folds, spans, strict=True)
            if start < stop
        ]
        held = [part_of(self.outcomes, kept[fold.entries], measure) for fold in folds]
        return replace(
            given,
            folds=folds,
            rows=self.rows[kept],
            outcomes=Outcomes.join(held or [self.outcomes[kept]]),
            predicted={name: self.predicted[name][kept] for name in names},
            groups=self.groups and self.groups.take(kept),
            periods=self.periods and self.periods.take(kept),
            steps=None if self.steps is None else self.steps[kept],
            exposure=None if self.exposure is None else self.exposure[kept],
        )

    def pooled(self, measure: Measure, name: str, entries: Rows, parts: Parts) -> Statistics:
        """Over each part of some entries, within each repeat."""
        if name not in self.predicted or not self.can_score(measure, name):
            return Statistics(np.full(len(parts), np.nan), None)
        stops = np.array([whole.stop for whole, _ in self.repeats()])
        block, part = parts.cells(stops.searchsorted(entries, "right"))
        blocks, predicted = Parts(np.bincount(block)), self.predicted[name][entries]
        held = self.outcomes[entries]
        if any(one.of_test for one in measure.references):
            held = Outcomes.join([part_of(self.outcomes, entries[at], measure) for at in parts])
        lacking = np.isnan(predicted.reshape(len(entries), -1)[:, 0]) & (name in self.unfitted)
        scorer = Scorer(measure, held, predicted)
        return scorer.means(list(blocks), blocks.total(lacking) == 0, Parts(np.bincount(part)))

    @cached_property
    def _repeats(self) -> list[list[Fold]]:
        return [list(folds) for _, folds in groupby(self.folds, key=lambda fold: fold.repeat)]

    def repeats(self) -> Iterator[tuple[slice, list[Fold]]]:
        """Each repeat's entries and folds."""
        for folds in self._repeats:
            yield slice(folds[0].entries.start, folds[-1].entries.stop), folds

    def targets(self, study: StudySpec, name: str = PROCEDURE) -> list[Target]:
        """One model's predicted means beside what was observed: one, or one for each class."""
        predicted = by_name(outputs_of(study), self.predicted[name])
        return family_of(study).targets(self.outcomes, predicted, self.exposure)

    def side_outputs(self, study: StudySpec) -> Iterator[tuple["OuterPredictions", StudySpec]]:
        """Each output that `targets` leaves out, as if the study had predicted it alone."""
        for output, alone in family_of(study).side_outputs().items():
            at = outputs_of(study).index(output)
            predicted = {name: every[..., at] for name, every in self.predicted.items()}
            yield replace(self, predicted=predicted), alone

    @cached_property
    def rows_scored(self) -> int:
        return int(np.count_nonzero(np.bincount(self.rows)))

    @cached_property
    def sampling(self) -> Sampling:
        """What would be drawn afresh if the study were repeated.

        That is what the splits keep apart or, if they keep nothing apart, all that was declared.
        """
        in_time = self.keeps & {"later", "gap"} or not self.keeps
        in_groups = "groups" in self.keeps or not self.keeps
        trained = sum(fold.n_train for fold in self.folds) / len(self.folds)
        return Sampling(
            self.rows,
            self.groups.codes if self.groups and in_groups else None,
            self.periods.codes if self.periods and in_time else None,
            reuse=self.rows_scored / trained if self.folds[1:] and not self.is_given else 0.0,
        )
