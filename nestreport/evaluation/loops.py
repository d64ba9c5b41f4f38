"""The two loops: search inside each outer training set, refit the choice, predict the test rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import FitError, listing
from nestreport.evaluation.limits import bounded, learn_limits
from nestreport.evaluation.parallel import Workers
from nestreport.evaluation.selection import Search, select, summarise
from nestreport.evaluation.tasks import Job, Task, TaskResult
from nestreport.inference.importance import permutations
from nestreport.planning.plan import Plan
from nestreport.record.base import PROCEDURE
from nestreport.record.model import Limits
from nestreport.splits.rows import Split
from nestreport.words import Message, say

Progress = Callable[[int, int], None]  # splits done, and their total


class Checkpoints(Protocol):
    """Finished tasks of this very study and data, by a name that is the same in every run."""

    def get(self, name: str) -> TaskResult | None: ...

    def put(self, name: str, result: TaskResult) -> None: ...


@dataclass(frozen=True, eq=False)
class Loops:
    """What the loops found. `searches` and `choices` end with the final selection's."""

    job: Job
    inner: dict[Split, TaskResult]  # over `job.candidates`, as far as they were searched
    searches: list[Search]
    choices: list[dict[str, int | None]]  # the procedure's, and each model's within its own grid
    refits: list[tuple[Task, TaskResult]]
    limits: list[dict[int, Limits]]  # of each search's choices; [] without prediction intervals

    def chosen(self, fold: int) -> int:
        choice = self.choices[fold][PROCEDURE]
        assert choice is not None  # or the run would have stopped
        return choice

    def final_limits(self, name: str) -> Limits | None:
        choice = self.choices[-1].get(name)
        return self.limits[-1][choice] if self.limits and choice is not None else None

    def predictions(self, name: str) -> Floats | Message:
        """A model's outer predictions, fold after fold, or why it has none."""
        parts = []
        for fold, (task, result) in enumerate(self.refits):
            choice = self.choices[fold][name]
            failed = partial(
                say, "estimates.failed", fold=task.split.fold, repeat=task.split.repeat
            )
            if choice is None:
                return failed(error=None)
            place = task.candidates.index(choice)
            if place in result.failures:
                return failed(error=result.failures[place])
            parts.append(np.asarray(result.predicted)[place])
            if self.limits:
                parts[-1] = bounded(self.job, task.split, parts[-1], self.limits[fold][choice])
        return np.concatenate(parts)


def describe_fold(split: Split) -> str:
    return f"outer fold {split.fold}" + f" of repeat {split.repeat}" * bool(split.repeat)


def run_loops(
    plan: Plan,
    jobs: int | None = 1,
    checkpoints: Checkpoints | None = None,
    progress: Progress | None = None,
) -> Loops:
    problem = plan.problem
    # The searched models come first, so that a place in a search is a place in the job.
    usable = [model for model in plan.all_models if model.name not in problem.unavailable]
    models = {model.name: model for model in [*plan.searched, *usable]}
    candidates = [candidate for model in models.values() for candidate in model.candidates]
    times = permutations(sum(split.test.size for split in plan.splits)) * plan.study.importance
    feedback = problem.inverse if plan.study.recursive else None
    job = Job(plan.study, problem.sample, models, candidates, problem.fit_loss, times, feedback)
    searched = tuple(range(sum(len(model.candidates) for model in plan.searched)))
    total, done = len(plan.inner_splits) + len(plan.splits), 0

    def finish(workers: Workers, loop: str, tasks: Sequence[Task]) -> list[TaskResult]:
        nonlocal done
        saved = (checkpoints and checkpoints.get(f"{loop}-{at}") for at in range(len(tasks)))
        results = {at: result for at, result in enumerate(saved) if result}
        pending = [at for at in range(len(tasks)) if at not in results]
        done += len(results)
        for position, result in workers.perform([tasks[at] for at in pending]):
            results[pending[position]], done = result, done + 1
            if checkpoints:
                checkpoints.put(f"{loop}-{pending[position]}", result)
            if progress:
                progress(done, total)
        return [results[at] for at in range(len(tasks))]

    with Workers(job, problem.fitter, jobs, checkpoints is not None) as workers:
        scored = finish(
            workers, "inner", [Task(split, searched, False) for split in plan.inner_splits]
        )
        inner = dict(zip(plan.inner_splits, scored, strict=True))
        searches = [
            summarise(job, [(split, inner[split]) for split in splits]) for splits in plan.searches
        ]
        choices = [_choose(job, plan, search) for search in searches]
        choices = choices or [_choose(job, plan, None)] * (len(plan.splits) + 1)
        for position, choice in enumerate(choices):
            if choice[PROCEDURE] is None:
                raise _none_eligible(plan, position, inner)
        tasks = [
            Task(
                split,
                tuple(sorted({index for index in choice.values() if index is not None})),
                True,
                choice[PROCEDURE],
            )
            for split, choice in zip(plan.splits, choices, strict=False)
        ]
        refits = list(zip(tasks, finish(workers, "outer", tasks), strict=True))
    limits = list(learn_limits(plan, inner, choices)) if plan.study.prediction_intervals else []
    return Loops(job, inner, searches, choices, refits, limits)


def _choose(job: Job, plan: Plan, search: Search | None) -> dict[str, int | None]:
    grids, start = {}, 0
    for name, model in job.models.items():
        grids[name] = range(start, start := start + len(model.candidates))
    first, last = plan.problem.models[0].name, plan.problem.models[-1].name
    grids[PROCEDURE] = range(grids[first].start, grids[last].stop)
    one_se, higher = job.study.selection == "one_se", job.loss.higher_is_better
    return {
        name: select(search, among, one_se=one_se, higher_is_better=higher)
        if search and len(among) > 1
        else among.start
        for name, among in grids.items()
    }


def _none_eligible(plan: Plan, position: int, inner: dict[Split, TaskResult]) -> FitError:
    where = (
        describe_fold(plan.splits[position])
        if position < len(plan.splits)
        else "the final selection"
    )
    reasons = Counter(
        why for split in plan.searches[position] for why in inner[split].failures.values()
    )
    return FitError(
        f"Every candidate failed on some inner fold of {where}: "
        f"{listing((why for why, _ in reasons.most_common()), 3) or 'its score is not finite'}. "
        "Add a simpler or penalized model, or make the inner training sets larger."
    )
