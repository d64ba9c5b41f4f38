"""What the two loops and the final fit came to."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from nestreport.evaluation.loops import Loops
from nestreport.inference.every_measure import every_measure, metric_comparisons
from nestreport.inference.outer import OuterPredictions
from nestreport.models.fitted import Fitted
from nestreport.planning.plan import Plan
from nestreport.record.evidence import Audit, LockStatus
from nestreport.record.results import Check, Comparison, Estimate, FitProblem, Scored
from nestreport.spec.study import StudySpec
from nestreport.threads import one_blas_thread
from nestreport.words import Text


def _alphabetical(problem: tuple[tuple[str, Text, bool], int]) -> tuple[str, str, bool]:
    (model, what, failed), _ = problem
    return model, what if isinstance(what, str) else what.code.partition(".")[2], failed


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Its results have the names that they take in the record."""

    plan: Plan
    study: StudySpec  # with the benchmarks that were kept
    loops: Loops
    outer: OuterPredictions
    final: Fitted
    metrics: dict[str, Estimate]
    models: dict[str, Estimate]
    benchmarks: dict[str, Estimate]
    comparisons: list[Comparison]
    checks: list[Check]
    audit: Audit | None = None
    lock: LockStatus | None = None

    @property
    def estimate(self) -> Estimate:
        return next(iter(self.metrics.values()))

    @cached_property
    def scored(self) -> dict[str, Scored]:
        """Every measure of each model and benchmark. Only the loss is needed to finish a run."""
        own = self.outer, self.plan.problem.measures, self.metrics
        with one_blas_thread():
            return every_measure(*own, self.models, self.benchmarks)

    @cached_property
    def metric_comparisons(self) -> list[Comparison]:
        rivals = {name: self.scored[name] for name in self.benchmarks}
        return metric_comparisons(self.outer, self.plan.problem.measures, self.metrics, rivals)

    @cached_property
    def fit_problems(self) -> list[FitProblem]:
        loops, kept = self.loops, {*self.models, *self.benchmarks}
        everyone = tuple(range(len(loops.job.candidates)))
        tasks = [(everyone, result) for result in loops.inner.values()]
        tasks += [(task.candidates, result) for task, result in loops.refits]
        counts: Counter[tuple[str, Text, bool]] = Counter()
        for indexes, result in tasks:
            events: list[tuple[int, Text, bool]] = [
                (place, why, True) for place, why in result.failures.items()
            ]
            events += [
                (place, note, False) for place, notes in result.notes.items() for note in notes
            ]
            counts.update(
                (loops.job.candidates[indexes[place]].model, what, failed)
                for place, what, failed in events
            )
        return [
            FitProblem(model=model, what=what, failed=failed, count=count)
            for (model, what, failed), count in sorted(counts.items(), key=_alphabetical)
            if model in kept
        ]
