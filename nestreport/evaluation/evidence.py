"""Gathers what the checks look at from a finished evaluation."""

from collections import Counter
from itertools import chain

import numpy as np

from nestreport.checks.columns import Predictors
from nestreport.checks.evidence import Data, Evidence, Fitting, Performance, Splits
from nestreport.data.table import Rows
from nestreport.errors import FitError
from nestreport.evaluation.results import Evaluation
from nestreport.families.base import Size
from nestreport.families.catalogue import family_of, outputs_of
from nestreport.formula import Encoding
from nestreport.inference.calibration import calibration
from nestreport.inference.estimates import Scoring
from nestreport.inference.outer import OuterPredictions
from nestreport.metrics.measure import Average, Measure
from nestreport.metrics.outputs import by_name
from nestreport.models.model import Candidate, Model
from nestreport.planning.prepare import Problem, columns_of, lags_of
from nestreport.record.base import PROCEDURE
from nestreport.record.results import Comparison, Estimate
from nestreport.spec.study import StudySpec
from nestreport.splits.stream import Stream

UNPENALIZED = ("glm", "mixed")


@np.errstate(all="ignore")
def gather(evaluation: Evaluation) -> Evidence:
    plan, data = evaluation.plan, _data(evaluation.plan.problem)
    parents = [*(split.train for split in plan.splits), plan.final_rows]
    searches = list(zip(parents, plan.searches, strict=False))
    are_made = not plan.is_external
    splits = Splits(plan.splits, searches, plan.keeps, plan.inner_keeps, plan.waived, are_made)
    fitting = _fitting(evaluation, data.predictors.rows)
    compared = [one for one in evaluation.comparisons if one.first == PROCEDURE]
    if evaluation.outer.ranks_only:
        compared += evaluation.metric_comparisons
    scores = evaluation.metrics, evaluation.benchmarks, compared
    performance = performance_of(evaluation.outer, evaluation.study, plan.problem.measures, *scores)
    return Evidence(evaluation.study, data, splits, fitting, performance)


def _data(problem: Problem) -> Data:
    study, sample, flow, rows = problem.study, problem.sample, problem.flow, problem.rows
    names = [*columns_of(problem.models), *(lag.name for lag in lags_of(problem.models))]
    predictors = Predictors(
        names,
        [sample.table[name] for name in names],
        dict.fromkeys(flow.left_missing, 0) | flow.imputed,
        family_of(study).sides(sample.outcomes, rows),
        rows,
        Stream(str(study.seed)).child("checks"),
    )
    read = problem.reading.table
    return Data(read, sample, problem.response, flow.used, rows, flow.excluded, predictors)


def _bin_weights(encoding: Encoding) -> int:
    """A `woe()` term is one column, but its bins' values are estimated from the outcomes too."""
    return sum(max(len(bins.rows) - 2, 0) for bins in encoding.bins().values())


def _width(evaluation: Evaluation, candidate: Candidate, sampled: Rows) -> int:
    """Only a factor's depends on which rows are seen."""
    problem, terms, settings = evaluation.plan.problem, candidate.terms, candidate.settings
    if candidate is evaluation.final.candidate:
        return evaluation.final.encoding.width + _bin_weights(evaluation.final.encoding)
    try:
        encoding = problem.fitter.designer.learn(terms, problem.rows if terms.factors else sampled)
        width = encoding.width + _bin_weights(encoding)
    except FitError:  # which `failed_fits` reports
        width = len(terms.products)
    return min(width, settings.screen or width, settings.pca or width)


def _corners(model: Model) -> list[Candidate]:
    """The grid points that could be widest: those at an end of every numeric axis."""
    corners = list(model.candidates)
    for axis in [] if model.spec.draws or model.spec.grids else model.spec.grid:
        values = [one.params[axis] for one in corners]
        numbers = sorted({value for value in values if type(value) in (int, float)})
        corners = [one for one in corners if one.params[axis] not in numbers[1:-1]]
    return corners


def _parameters(evaluation: Evaluation, candidate: Candidate, sampled: Rows) -> Size:
    width = _width(evaluation, candidate, sampled)
    return family_of(evaluation.study).size(width, candidate.terms.intercept)


def _fitting(evaluation: Evaluation, sampled: Rows) -> Fitting:
    loops, problem = evaluation.loops, evaluation.plan.problem
    candidates, folds = loops.job.candidates, range(len(loops.refits))
    chosen = [loops.chosen(fold) for fold in folds]
    unseen: Counter[str] = Counter()
    troubled: set[int] = set()
    extrapolated = 0
    for (task, result), choice in zip(loops.refits, chosen, strict=True):
        place = task.candidates.index(choice)
        unseen.update(result.unseen.get(place, {}))
        extrapolated += result.extrapolated.get(place, 0)
        troubled.update(task.candidates[at] for at in chain(result.failures, result.notes))
    for result in loops.inner.values():
        troubled.update(result.failures, result.notes)
    kept = {*evaluation.models, *evaluation.benchmarks}
    sign = -1 if problem.loss.higher_is_better else 1
    return Fitting(
        models=problem.models,
        benchmarks=[model for model in evaluation.plan.benchmarks if model.name in kept],
        candidates=candidates,
        chosen=chosen,
        refitted={at for choices in loops.choices for at in choices.values() if at is not None},
        scores=[sign * search.scores for search in loops.searches[:-1]],
        standard_errors=[search.standard_errors for search in loops.searches[:-1]],
        undefined=sum(not loops.inner[split].defined for split in chain(*evaluation.plan.searches)),
        parameters={
            model.name: max(_parameters(evaluation, one, sampled) for one in _corners(model))
            for model in problem.models
            if model.spec.type in UNPENALIZED
        },
        problems=evaluation.fit_problems if troubled else [],
        troubled={at for at in troubled if candidates[at].model in kept},
        final_notes=list(evaluation.final.fit.notes.get(0, ())),
        unseen=unseen,
        final=evaluation.final,
        final_rows=evaluation.plan.final_rows,
        extrapolated=extrapolated,
    )


def _certain_misses(outer: OuterPredictions, study: StudySpec) -> dict[str, int]:
    def count(name: str) -> int:
        missed = [
            ((one.predicted == 0) & (one.observed > 0))
            | ((one.predicted == 1) & (one.observed < 1))
            for one in outer.targets(study, name)
        ]
        return len(np.unique(outer.rows[np.any(missed, axis=0)]))

    names = outer.unfitted - outer.ranks_only - {PROCEDURE}
    if family_of(study).link != "logit":
        return {}
    return {name: count(name) for name in outer.predicted if name in names}


def performance_of(
    outer: OuterPredictions,
    study: StudySpec,
    measures: dict[str, Measure],
    metrics: dict[str, Estimate],
    benchmarks: dict[str, Estimate],
    comparisons: list[Comparison],
) -> Performance:
    loss, outcomes, predicted = (
        next(iter(measures.values())),
        outer.outcomes,
        outer.predicted[PROCEDURE],
    )
    losses = errors = influence = None
    if isinstance(loss, Average) and loss.name != "f1":
        losses = loss.numerator(outcomes, predicted[None])[0] * outcomes.weight
    if outer.sampling.periods is not None:
        mean = Scoring(outer, loss, PROCEDURE).mean(metrics[loss.name].aggregation)
        influence = mean.influence().values if mean.influence else None
        if (family := family_of(study)).predicts_mean and PROCEDURE not in outer.ranks_only:
            expected = by_name(outputs_of(study), predicted)[family.outputs[0]]
            errors = (outcomes.observed - expected) * outcomes.weight
    firsts = {one.second: one for one in reversed(comparisons) if one.second in outer.ranks_only}
    return Performance(
        loss=loss,
        metrics={name: (measures[name], one) for name, one in metrics.items()},
        benchmarks=benchmarks,
        comparisons=[one for one in comparisons if one.measure == loss.name],
        with_scores=[one for one in firsts.values() if one.measure != loss.name],
        certain_misses=_certain_misses(outer, study),
        is_given=PROCEDURE in outer.unfitted,
        calibration=[
            *calibration(outer, study),
            *(one for alone in outer.side_outputs(study) for one in calibration(*alone)),
        ],
        rows=outer.rows,
        outcomes=outcomes,
        predicted=by_name(outputs_of(study), predicted)[family_of(study).outputs[-1]],
        losses=losses,
        errors=errors,
        influence=influence,
    )
