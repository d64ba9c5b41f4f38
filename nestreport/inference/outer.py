"""The outer loop's predictions: all that estimates, intervals and diagnostics are made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.families.catalogue import family_of, outputs_of
from nestreport.families.target import Target
from nestreport.inference.sampling import Sampling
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
            reuse=self.rows_scored / trained if len(self.folds) > 1 else 0.0,
        )
