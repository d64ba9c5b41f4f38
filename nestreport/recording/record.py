"""An evaluation, written down as a record."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from nestreport.collector import collector_paused
from nestreport.data.ordered import SortedColumns
from nestreport.evaluation.results import Evaluation
from nestreport.inference.diagnostics import diagnose
from nestreport.inference.estimates import scores
from nestreport.inference.methods import method_info
from nestreport.inference.tables import to_tables
from nestreport.models.regression import regression
from nestreport.planning import wording
from nestreport.planning.extent import extent, held_out_label
from nestreport.planning.identity import custom_code, data_info, extensions, study_keys, versions
from nestreport.record.base import PROCEDURE
from nestreport.record.descriptions import DataInfo, MeasureInfo, RowCounts
from nestreport.record.diagnostics import Diagnostics
from nestreport.record.files import digest
from nestreport.record.identity import run_id
from nestreport.record.results import (
    Candidate,
    CandidateScores,
    Coefficient,
    FinalModel,
    LearnedValue,
    OuterFold,
)
from nestreport.record.schema import Record, Run
from nestreport.record.tables import table_hash
from nestreport.recording import ledger, summaries
from nestreport.recording.baseline import baseline
from nestreport.recording.development import development_table
from nestreport.recording.diagram import diagram
from nestreport.recording.drivers import drivers
from nestreport.recording.equation import equation
from nestreport.recording.follow_up import follow_up
from nestreport.recording.forecasts import forecasts
from nestreport.recording.imputation import imputation, pooled
from nestreport.recording.model import stored_model
from nestreport.recording.ratios import ratios
from nestreport.recording.scorecard import scorecard
from nestreport.splits.layout import Coded
from nestreport.threads import one_blas_thread


def record_run(evaluation: Evaluation) -> Run:
    with one_blas_thread(), np.errstate(all="ignore"), collector_paused():
        plan = evaluation.plan
        described, base = _from_sorted_columns(evaluation)
        tables = to_tables(evaluation.outer, evaluation.study)
        tables |= ledger.split_tables(plan) | ledger.score_tables(plan, evaluation.loops)
        model = stored_model(plan, evaluation.final).model_dump(mode="json", exclude_defaults=True)
        data = data_info(plan.problem)
        tables["development"] = development_table(plan, data, model["kinds"])
        hashes = {name: table_hash(table) for name, table in tables.items()}
        hashes |= {
            "rows": table_hash(pd.DataFrame({"row": plan.problem.rows})),
            "model": digest(model),
        }
        hashes["baseline"] = digest(base)
        return Run(_record(evaluation, data, hashes, described), tables, model, baseline=base)


def _from_sorted_columns(evaluation: Evaluation) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those parts of the record, and the baseline. The sorted copy of the data is then let go."""
    plan, problem = evaluation.plan, evaluation.plan.problem
    columns = SortedColumns(problem.sample.table, problem.rows)
    shifts, basis = summaries.stability(plan, columns)
    described = {
        "stability": {"stability": shifts, "stability_basis": basis},
        "characteristics": summaries.characteristics(problem, columns),
        "drivers": drivers(evaluation, columns),
        "final": _final_model(evaluation, columns),
    }
    return described, baseline(evaluation, columns).model_dump(mode="json")


def _record(
    evaluation: Evaluation, data: DataInfo, hashes: dict[str, str], described: dict[str, Any]
) -> Record:
    plan, problem, study = evaluation.plan, evaluation.plan.problem, evaluation.study
    final = described["final"]
    kept = [one for one in plan.benchmarks if one.name in evaluation.benchmarks]
    scored, compared = evaluation.scored, [*evaluation.comparisons, *evaluation.metric_comparisons]
    every = [evaluation.metrics, *(one.metrics for one in scored.values())]
    methods = [one.method for found in every for one in found.values()]
    methods += [one.method for one in compared]
    gap = (
        None if final.inner_score is None else (evaluation.estimate.value or 0) - final.inner_score
    )
    return Record(
        run_id=run_id(study_keys(study), data),
        study=study_keys(study),
        custom_code=custom_code(plan),
        versions=versions(evaluation.plan),
        extensions=extensions(plan),
        data=data,
        rows=RowCounts(
            read=problem.sample.table.n_rows,
            used=len(problem.rows),
            scored=evaluation.outer.rows_scored,
            idle=summaries.idle_rows(plan),
            excluded=problem.flow.excluded,
            imputed=problem.flow.imputed,
        ),
        extent=extent(problem, problem.rows),
        outcome=wording.outcome_info(plan),
        characteristics=described["characteristics"],
        protocol=wording.protocol(plan),
        refit=wording.refit(plan),
        diagram=diagram(plan),
        model_info={one.name: wording.model_info(plan, one) for one in [*problem.models, *kept]},
        measure_info={
            name: MeasureInfo(
                label=one.label,
                higher_is_better=one.higher_is_better,
                ideal=one.ideal,
                equation=one.equation,
                details=one.details,
            )
            for name, one in problem.measures.items()
        },
        interval_methods={key: method_info(key, study) for key in methods if key},
        candidates=[Candidate(model=one.model, params=one.params) for one in problem.candidates],
        benchmark_candidates=[
            Candidate(model=one.model, params=one.params)
            for model in plan.benchmarks
            for one in model.candidates
            if one.params
        ],
        fits=plan.fits,
        estimate=evaluation.estimate,
        metrics=evaluation.metrics,
        models={name: scored[name] for name in evaluation.models},
        benchmarks={name: scored[name] for name in evaluation.benchmarks},
        comparisons=evaluation.comparisons,
        metric_comparisons=evaluation.metric_comparisons,
        standard_errors=list(evaluation.outer.rules.standard_errors),
        outer_folds=_outer_folds(evaluation),
        tuning=_tuning(evaluation),
        tuned_gap=gap and (-gap if problem.loss.higher_is_better else gap),
        final=final,
        fit_problems=evaluation.fit_problems,
        diagnostics=_diagnostics(evaluation).model_copy(update=described["stability"]),
        forecasts=forecasts(evaluation),
        drivers=described["drivers"],
        scorecard=scorecard(evaluation),
        follow_up=follow_up(problem),
        imputation=imputation(problem),
        checks=evaluation.checks,
        hashes=hashes,
        audit=evaluation.audit,
        lock=evaluation.lock,
    )


def _choice(evaluation: Evaluation, position: int) -> dict[str, Any]:
    loops = evaluation.loops
    index = loops.chosen(position)
    tuned = len(evaluation.plan.problem.candidates) > 1
    return {
        "model": loops.job.candidates[index].model,
        "params": loops.job.candidates[index].params,
        "inner_score": loops.searches[position].scores[index] if tuned else None,
    }


def _outer_folds(evaluation: Evaluation) -> list[OuterFold]:
    plan, problem = evaluation.plan, evaluation.plan.problem
    losses = scores(evaluation.outer, problem.loss, PROCEDURE).by_fold
    folds = []
    for position, split in enumerate(plan.splits):
        inner = plan.searches[position] if plan.searches else []
        folds.append(
            OuterFold(
                **_choice(evaluation, position),
                repeat=split.repeat,
                fold=split.fold,
                n_train=split.train.size,
                n_test=split.test.size,
                loss=losses[position],
                held_out=held_out_label(plan, split),
                train=extent(problem, split.train.rows(), split),
                test=extent(problem, split.test.rows()),
                inner_splits=len(inner),
                smallest_inner_train=min((one.train.size for one in inner), default=None),
            )
        )
    return folds


def _tuning(evaluation: Evaluation) -> list[CandidateScores]:
    count, loops = len(evaluation.plan.problem.candidates), evaluation.loops
    if count == 1:
        return []
    *outer, final = loops.searches
    wins = Counter(loops.chosen(position) for position in range(len(outer)))
    table = np.array([search.scores[:count] for search in outer])
    eligible = (~np.isnan(table)).sum(axis=0)
    means, lows, highs = (
        np.nansum(table, axis=0) / eligible,
        np.fmin.reduce(table),
        np.fmax.reduce(table),
    )
    return [
        CandidateScores(
            final=final.scores[at],
            final_se=final.standard_errors[at],
            mean=means[at],
            low=lows[at],
            high=highs[at],
            wins=wins[at],
            failed_searches=len(outer) - int(eligible[at]) + int(np.isnan(final.scores[at])),
        )
        for at in range(count)
    ]


def _final_model(evaluation: Evaluation, columns: SortedColumns) -> FinalModel:
    final, response = evaluation.final, evaluation.plan.problem.response
    coefficients = final.fit.coefficients(final.encoding.readable_names)
    plan, model = evaluation.plan, regression(final.fit)
    return FinalModel(
        **_choice(evaluation, -1),
        formula=f"{response.text} ~ {final.candidate.terms.text}"
        if final.model.learner.uses_formula
        else "",
        n_train=evaluation.plan.final_rows.size,
        coefficients=[Coefficient(name=name, value=value) for name, value in coefficients],
        variance_components=list(final.fit.variance_components),
        smooths=list(final.fit.smooths),
        pooled=pooled(plan, final, model) if model else [],
        equation=model
        and equation(final, model, plan.problem.sample, plan.final_rows.rows(), columns),
        ratios=model and ratios(plan, final, model, columns),
        learned=[
            LearnedValue(term=term, what=what, value=value)
            for term, what, value in final.encoding.describe()
        ],
        notes=list(final.fit.notes.get(0, [])),
    )


def _diagnostics(evaluation: Evaluation) -> Diagnostics:
    problem, outer = evaluation.plan.problem, evaluation.outer
    table, names = problem.sample.table, evaluation.study.subgroups
    subgroups = {name: Coded(*table[name].codes()).take(outer.rows) for name in names}
    return diagnose(outer, evaluation.study, problem.loss, subgroups)
