"""A plan carried out: the estimates, the final model and the checks."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nestreport.checks.catalogue import run_checks
from nestreport.data.table import Floats
from nestreport.errors import FitError
from nestreport.evaluation.evidence import gather
from nestreport.evaluation.loops import Checkpoints, Loops, Progress, run_loops
from nestreport.evaluation.replicates import Replicate, run_replicates
from nestreport.evaluation.results import Evaluation
from nestreport.evaluation.tasks import out_of_memory
from nestreport.inference.comparisons import compare
from nestreport.inference.estimates import estimate, unknown
from nestreport.inference.outer import Fold, OuterPredictions, Rules
from nestreport.inference.refitted import standard_errors
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.models.fitted import Fitted
from nestreport.models.model import Candidate, Model
from nestreport.planning.plan import LAST_VALUE, Plan
from nestreport.record.base import PROCEDURE
from nestreport.record.results import Estimate
from nestreport.spec.study import Aggregation
from nestreport.threads import one_blas_thread
from nestreport.words import Message


def evaluate(
    plan: Plan,
    jobs: int | None = 1,
    checkpoints: Checkpoints | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    with one_blas_thread():
        first = len(plan.inner_splits) + len(plan.splits)

        def after(earlier: int) -> Progress | None:
            return progress and (lambda done, _: progress(earlier + done, plan.n_tasks))

        loops = run_loops(plan, jobs, checkpoints, after(0))
        evaluation = _conclude(plan, loops, run_replicates(plan, jobs, checkpoints, after(first)))
        checks = run_checks(gather(evaluation))
        plan.problem.fitter.designer.finish()
        return replace(evaluation, checks=checks)


def _conclude(
    plan: Plan, loops: Loops, replicates: Iterable[tuple[Replicate, Replicate]]
) -> Evaluation:
    problem, study = plan.problem, plan.study
    found = {name: loops.predictions(name) for name in [PROCEDURE, *loops.job.models]}
    if isinstance(found[PROCEDURE], Message):
        raise FitError(
            f"The chosen candidate could not be refitted: {found[PROCEDURE]}. "
            "Simplify or remove that model, or make the training sets larger."
        )
    reasons = problem.unavailable | {
        name: why for name, why in found.items() if isinstance(why, Message)
    }
    outer = outer_predictions(
        plan, {name: one for name, one in found.items() if not isinstance(one, Message)}
    )
    aggregation, confidence = study.aggregation or "pooled", study.confidence
    measures = [
        (measure, _aggregation(measure, problem.loss, aggregation))
        for measure in problem.measures.values()
    ]
    again = ((outer_predictions(*one), outer_predictions(*other)) for one, other in replicates)
    errors = standard_errors(study.confidence_method, again, measures)
    outer = replace(outer, rules=Rules.of(dict(study), errors))
    metrics = {
        measure.name: estimate(outer, measure, PROCEDURE, how, confidence)
        for measure, how in measures
    }
    headline = metrics[problem.loss.name]
    if headline.value is None:
        raise FitError(
            f"The {problem.loss.label} of the outer predictions is not finite, as when a model "
            "predicts outside the range that the loss accepts. Choose a family that suits the loss."
        )

    def own_estimate(model: Model) -> Estimate:
        if model.name in reasons:
            return unknown(problem.loss, aggregation, confidence, reasons[model.name])
        if problem.models == [model]:
            return headline
        return estimate(outer, problem.loss, model.name, aggregation, confidence)

    models = {model.name: own_estimate(model) for model in problem.models}
    benchmarks = {model.name: own_estimate(model) for model in plan.benchmarks}
    if plan.on_trial and benchmarks[LAST_VALUE].value is None:
        del benchmarks[LAST_VALUE]
        outer.predicted.pop(LAST_VALUE, None)
    else:
        study = plan.with_trial_kept

    pairs = [(PROCEDURE, name) for name, found in benchmarks.items() if found.value is not None]
    comparisons = compare(outer, problem.loss, pairs, aggregation, confidence)
    # Each later model against the first, which the user is told to make the simplest.
    scored = [name for name, found in models.items() if found.value is not None]
    comparisons += compare(
        outer, problem.loss, [(name, scored[0]) for name in scored[1:]], aggregation, confidence
    )
    final = fit_final(plan, loops.job.candidates[loops.chosen(-1)])
    return Evaluation(
        plan,
        study,
        loops,
        outer,
        replace(final, limits=loops.final_limits(PROCEDURE)),
        metrics,
        models,
        benchmarks,
        comparisons,
        [],
    )


def outer_predictions(plan: Plan, predicted: dict[str, Floats]) -> OuterPredictions:
    problem, sample = plan.problem, plan.problem.sample
    tests = [split.test.rows() for split in plan.splits]
    stops = np.cumsum([len(test) for test in tests]).tolist()
    rows = np.concatenate(tests)
    held = [sample.held_out(split, problem.measures.values()) for split in plan.splits]
    groups, periods = (x and x.take(rows) for x in (sample.layout.groups, sample.layout.periods))
    steps = None
    if (
        periods
        and "later" in plan.keeps
        and not plan.study.lead
        and plan.splits[0].origin is not None
    ):
        steps = periods.codes - np.repeat(
            [split.origin or 0 for split in plan.splits], [len(test) for test in tests]
        )
    learners = {model.name: model.learner for model in [*problem.models, *problem.benchmarks]}
    learners |= {PROCEDURE: problem.models[0].learner} if problem.is_fixed else {}
    return OuterPredictions(
        folds=[
            Fold(split.repeat, split.fold, split.train.size, slice(stop - len(test), stop))
            for split, test, stop in zip(plan.splits, tests, stops, strict=True)
        ],
        keeps=plan.keeps,
        rows=rows,
        outcomes=Outcomes.join(held),
        predicted=predicted,
        groups=groups,
        periods=periods,
        steps=steps,
        exposure=None if problem.exposure is None else problem.exposure[rows],
        unfitted=frozenset(name for name, one in learners.items() if not one.is_fitted),
        ranks_only=frozenset(name for name, one in learners.items() if one.ranks_only),
    )


def fit_final(plan: Plan, candidate: Candidate) -> Fitted:
    model = next(model for model in plan.all_models if model.name == candidate.model)
    # Named as the outer folds' blocks, the same rows reuse what was measured of those.
    rows, dealt = plan.final_rows.rows(), plan.splits[0].train.partition.whole()
    row_set = dealt if np.array_equal(dealt.rows(), rows) else plan.final_rows
    try:
        with np.errstate(all="ignore"):
            fit, encoding = model.fit(plan.problem.fitter, row_set, rows, [candidate])
        if fit.failures:
            raise FitError(fit.failures[0])
    except (FitError, np.linalg.LinAlgError) as error:
        raise FitError(
            f"The final model, `{model.name}`, could not be fitted: {str(error).rstrip('.')}. "
            "Simplify or remove that model."
        ) from None
    except MemoryError as error:
        raise out_of_memory(model.name) from error
    return Fitted(model, candidate, fit, encoding)


def _aggregation(measure: Measure, loss: Measure, of_loss: Aggregation) -> Aggregation:
    """A metric keeps its own default, unless the study overrode the loss's."""
    return measure.aggregation if of_loss == loss.aggregation else of_loss
