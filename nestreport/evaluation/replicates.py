"""The procedure run again on parts of the data, for `conservative_z` and `bates`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import FitError
from nestreport.evaluation.loops import Checkpoints, Progress, run_loops
from nestreport.evaluation.tasks import TaskResult
from nestreport.planning.plan import Plan
from nestreport.planning.replicates import Scored
from nestreport.record.base import PROCEDURE
from nestreport.words import Message


class Replicate(NamedTuple):
    """Some splits, and what each model that was fitted in all the replicates predicted there."""

    plan: Plan
    predicted: dict[str, Floats]


@dataclass(frozen=True)
class _Apart:
    """The same checkpoints, under names that the study's own tasks do not use."""

    shared: Checkpoints

    def get(self, name: str) -> TaskResult | None:
        return self.shared.get(f"replicate-{name}")

    def put(self, name: str, result: TaskResult) -> None:
        self.shared.put(f"replicate-{name}", result)


def run_replicates(
    plan: Plan, jobs: int | None, checkpoints: Checkpoints | None, progress: Progress | None
) -> Iterator[tuple[Replicate, Replicate]]:
    if not plan.replicates:
        return
    again = plan.replicated
    try:
        loops = run_loops(again, jobs, checkpoints and _Apart(checkpoints), progress)
    except FitError as error:
        raise FitError(
            f'confidence_method = "{plan.study.confidence_method}" runs the study again on parts '
            f'of the data, and one run failed. {error} Or use confidence_method = "auto".'
        ) from None
    found = {name: loops.predictions(name) for name in [PROCEDURE, *loops.job.models]}
    predicted = {name: one for name, one in found.items() if not isinstance(one, Message)}
    starts = np.cumsum([0, *(split.test.size for split in again.splits)])

    def replicate(folds: list[Scored]) -> Replicate:
        entries = np.concatenate(
            [
                starts[place] + again.splits[place].test.rows().searchsorted(split.test.rows())
                for split, place in folds
            ]
        )
        own = replace(again, splits=[fold.split for fold in folds])
        return Replicate(own, {name: one[entries] for name, one in predicted.items()})

    for first, second in plan.replicates.pairs:
        yield replicate(first), replicate(second)
