"""Evidence that held-out rows touch nothing: change them, and see whether anything moves."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError
from nestreport.evaluation.loops import Loops, run_loops
from nestreport.evaluation.progress import progress_bar
from nestreport.evaluation.tasks import Task, perform
from nestreport.planning.plan import Plan
from nestreport.record.evidence import Audit
from nestreport.record.model import Limits
from nestreport.spec.estimator import LibraryModel
from nestreport.splits.rows import Partition, Split
from nestreport.splits.stream import Stream
from nestreport.threads import one_blas_thread
from nestreport.verify.scramble import Scrambler
from nestreport.verify.timing import check_lags
from nestreport.words import Message, say

FOLDS = 3  # sampled, unless the user asks for more
ROUNDING = 1e-10  # relative; threads in an estimator can add in any order
NO_ROWS = np.array([], dtype=np.intp)


def audit_plan(plan: Plan, jobs: int | None = None, folds: int = FOLDS) -> Audit:
    if plan.is_external:  # nothing is held out from the no-predictor benchmark, by design
        fixed = [one for one in plan.problem.benchmarks if not one.learner.is_fitted]
        plan = replace(plan, problem=replace(plan.problem, benchmarks=fixed), on_trial=None)
    count = len(plan.splits)
    sampled = np.unique(np.linspace(count - 1, 0, min(folds, count)).round().astype(int)).tolist()
    faults, idle = _faults([_one_fold(plan, at) for at in sampled], jobs)
    lags_sound, on_lags = check_lags(plan)
    design = {"tuned": bool(plan.searches), "recursive": plan.study.recursive}
    findings = faults or [
        say("audit.nothing_moved", sampled=len(sampled), folds=count, **design),
        say("audit.nothing_remembered"),
    ]
    if not faults and plan.problem.sample.entry is not None and "later" in plan.keeps:
        findings.append(say("audit.follow_up_cut"))
    if idle:
        findings.append(say("audit.not_learning", models=idle))
    return Audit(
        passed=not faults and lags_sound,
        findings=[*findings, *filter(None, [on_lags])],
        blind_spots=say("audit.blind_spots"),
    )


def _faults(plans: list[Plan], jobs: int | None) -> tuple[list[Message], list[str]]:
    """The faults, and the estimators that learned from their training responses in no fold."""
    total = sum(3 * (len(plan.inner_splits) + 1) for plan in plans)  # as it is, and twice changed
    done = itertools.count(1)
    with one_blas_thread(), np.errstate(all="ignore"), progress_bar() as progress:
        run = partial(
            run_loops, jobs=jobs, progress=lambda *_: progress(min(next(done), total), total)
        )
        audits = [_FoldAudit(plan, run) for plan in plans]
        if faults := [fault for audit in audits if (fault := audit.fault())]:
            return faults, []
        return [], sorted(set.intersection(*(audit.not_learning() for audit in audits)))


def _one_fold(plan: Plan, at: int) -> Plan:
    return replace(plan, splits=[plan.splits[at]], searches=plan.searches[at : at + 1])


def _moved(before: Floats | None, after: Floats | None) -> bool:
    before, after = np.asarray(before), np.asarray(after)
    scale = np.abs(before[np.isfinite(before)]).max(initial=0)
    return not np.allclose(before, after, rtol=0, atol=ROUNDING * scale, equal_nan=True)


def _numbers(limits: Limits) -> Floats:
    return np.append(np.array(limits.half_widths, dtype=float), sum(limits.scales.values()))


@dataclass(frozen=True)
class _Change:
    """Rows whose responses and whose predictors change, and the last period that cannot know."""

    responses: Rows
    predictors: Rows
    last_period: int | None = None


@dataclass(frozen=True)
class _FoldAudit:
    plan: Plan  # of one outer fold
    run: Callable[[Plan], Loops]

    @property
    def split(self) -> Split:
        return self.plan.splits[0]

    @cached_property
    def test(self) -> Rows:
        return self.split.test.rows()

    @cached_property
    def baseline(self) -> Loops:
        return self.run(self.plan)

    @cached_property
    def scrambler(self) -> Scrambler:
        name = f"audit {self.split.repeat}.{self.split.fold}"
        stream = Stream(str(self.plan.study.seed)).child(name)
        return Scrambler(self.plan, self.split.train.rows(), stream)

    def fault(self) -> Message | None:
        where = say("audit.in_fold", fold=self.split.fold, repeat=self.split.repeat)
        for change in self._changes():
            if not (moved := self._effect(change)):
                continue
            # Only a failure pays for the fits that tell its causes apart.
            if unrepeatable := self._effect(_Change(NO_ROWS, NO_ROWS)):
                return say("audit.unrepeatable", where=where, moved=unrepeatable)
            if by_responses := self._effect(replace(change, predictors=NO_ROWS)):
                return say("audit.responses_leak", where=where, moved=by_responses)
            return say("audit.predictors_leak", where=where, moved=moved)
        if models := self._remembering():
            return say("audit.remembers", where=where, models=models)
        return None

    def _changes(self) -> Iterator[_Change]:
        """Two, so that each test row is once scrambled whole and once watched."""
        problem, origin, lead = self.plan.problem, self.split.origin, self.plan.study.lead
        periods = problem.sample.layout.periods
        held = self.test
        if periods and origin is not None:  # the gap and the future are unknown too
            held = np.union1d(held, problem.rows[periods.codes[problem.rows] > origin])
        if periods and self.plan.study.recursive:  # earlier rows rightly reach later forecasts
            is_later = (periods.codes > (origin or 0)) & ~np.isnan(problem.sample.outcomes.observed)
            held = np.union1d(held, is_later.nonzero()[0])  # excluded rows are others' lags too
            middle = np.median(np.unique(periods.codes[self.test]))
            yield from (
                _Change(held, one)
                for one in (NO_ROWS, self.test[periods.codes[self.test] > middle])
            )
            return
        looks_back = any(model.learner.uses_history for model in self.baseline.job.models.values())
        for half, pick in enumerate((np.min, np.max)):
            unknown, last = held, None
            if periods and lead and looks_back:  # earlier held-out rows are known by then
                last = int(pick(periods.codes[self.test]))
                unknown = held[periods.codes[held] > last - lead]
            yield _Change(unknown, np.setdiff1d(unknown, self.test[half::2]), last)

    def _effect(self, change: _Change) -> Message | None:
        """What the change moved."""
        before, job = self.baseline, self.baseline.job
        try:
            after = self.run(self.scrambler.scrambled(change.responses, change.predictors))
        except FitError:
            return say("audit.fitted")
        for old, new in zip(before.searches, after.searches, strict=True):
            pairs = zip(job.candidates, old.scores, new.scores, strict=False)
            if names := dict.fromkeys(one.model for one, a, b in pairs if _moved(a, b)):
                choice = before.chosen(0) != after.chosen(0)
                return say("audit.inner_scores", models=list(names), choice=choice)
        if before.choices[0] != after.choices[0]:
            return say("audit.choice")
        for limits, others in zip(before.limits, after.limits, strict=True):
            if any(_moved(_numbers(limits[at]), _numbers(others[at])) for at in limits):
                return say("audit.limits")
        (task, old_fit), (_, new_fit) = before.refits[0], after.refits[0]
        periods, moved = job.sample.layout.periods, []
        for place, index in enumerate(task.candidates):
            name, watched = job.candidates[index].model, ~np.isin(self.test, change.predictors)
            if periods and change.last_period is not None and job.models[name].learner.uses_history:
                watched &= periods.codes[self.test] <= change.last_period
            if _moved(*(np.asarray(fit.predicted)[place, watched] for fit in (old_fit, new_fit))):
                moved.append(name)
        return say("audit.predictions", models=moved) if moved else None

    def _remembering(self) -> list[str]:
        """Predict new test rows, let a separate fit see their responses, and predict them again."""
        problem = self.scrambler.scrambled(self.test, self.test, mixed=True).problem
        job, fitter = replace(self.baseline.job, sample=problem.sample), problem.fitter
        rows = np.union1d(self.scrambler.train, self.test)
        both = Partition("audit", job.sample.table.n_rows, rows, np.zeros_like(rows)).whole()
        found = []
        for index in self.baseline.refits[0][0].candidates:
            candidate, task = job.candidates[index], Task(self.split, (index,), True)
            before = perform(job, task, fitter)
            # The true responses too, since the scrambled ones are values that it has seen.
            for seeing in (fitter, self.plan.problem.fitter):
                with suppress(FitError, np.linalg.LinAlgError):
                    job.models[candidate.model].fit(seeing, both, rows, [candidate])
            if _moved(before.predicted, perform(job, task, fitter).predicted):
                found.append(candidate.model)
        return found

    def not_learning(self) -> set[str]:
        """Estimators whose predictions vary by row, but not with the training responses."""
        problem = self.scrambler.scrambled(self.scrambler.train, NO_ROWS).problem
        job = replace(self.baseline.job, sample=problem.sample)
        task, fit = self.baseline.refits[0]
        found = set()
        for index, before in zip(task.candidates, np.asarray(fit.predicted), strict=True):
            name = job.candidates[index].model
            if isinstance(job.models[name].learner.spec, LibraryModel) and _moved(
                before, before[0]
            ):
                after = perform(job, Task(self.split, (index,), True), problem.fitter).predicted
                if not _moved(before[np.newaxis], after):
                    found.add(name)
        return found
