"""What later data are set against: the benchmarks' final fits, and the development data's shape."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from nestreport.data.ordered import SortedColumns
from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import FitError
from nestreport.evaluation.results import Evaluation
from nestreport.evaluation.run import fit_final
from nestreport.families.catalogue import family_of, outputs_of
from nestreport.inference.stability import histogram
from nestreport.metrics.outputs import by_name, stacked
from nestreport.models.base import Features
from nestreport.models.fitted import Fitted
from nestreport.planning.plan import Plan
from nestreport.record.base import PROCEDURE
from nestreport.record.model import Baseline, Benchmark, Histogram
from nestreport.recording.model import stored_model
from nestreport.recording.summaries import MOST_COLUMNS
from nestreport.spec.study import StudySpec

MOST_ROWS = 50_000  # evenly spaced
FEW_VALUES = 32


def baseline(evaluation: Evaluation, columns: SortedColumns) -> Baseline:
    plan, final = evaluation.plan, evaluation.final
    fitted = _fitted(plan, final)
    return Baseline(
        benchmarks=dict(_benchmarks(evaluation)),
        inputs=input_histograms(
            plan,
            [*final.candidate.terms.columns, *(lag.column for lag in final.candidate.terms.lags)],
            columns,
        ),
        predictions=output_histograms(
            plan.study, evaluation.outer.predicted[PROCEDURE] if fitted is None else fitted
        ),
        held_out=fitted is None,
    )


def _benchmarks(evaluation: Evaluation) -> Iterator[tuple[str, Benchmark]]:
    plan, loops = evaluation.plan, evaluation.loops
    for name in evaluation.benchmarks:
        if (choice := loops.choices[-1].get(name)) is not None:
            candidate = loops.job.candidates[choice]
            with suppress(FitError):  # an assessment then says that it has no final fit
                final = replace(fit_final(plan, candidate), limits=loops.final_limits(name))
                model = stored_model(plan, final)
                yield name, Benchmark(params=candidate.params, final=model)


def _rows(plan: Plan) -> Rows:
    rows = plan.final_rows.rows()
    return rows[:: -(-len(rows) // MOST_ROWS)]


def input_histograms(
    plan: Plan, names: list[str], columns: SortedColumns | None = None
) -> dict[str, Histogram]:
    study, table, rows = plan.study, plan.problem.sample.table, _rows(plan)
    columns = columns or SortedColumns(table, rows)
    moving = {study.group, study.time}  # other data are meant to differ in these
    inputs = [
        name for name in dict.fromkeys([*names, study.exposure]) if name and name not in moving
    ]
    return {
        name: histogram(table[name].holding(columns.of(name, rows)))
        for name in inputs[:MOST_COLUMNS]
    }


def output_columns(study: StudySpec, predicted: Floats) -> dict[str, Column]:
    own = family_of(study).outputs  # a fit's own predictions come without limits
    named = by_name(outputs_of(study) if predicted.ndim > 1 else own, predicted)
    return {name: Column("number", named[name]) for name in own}


def output_histograms(study: StudySpec, predicted: Floats) -> dict[str, Histogram]:
    outputs = output_columns(study, predicted).items()
    return {name: histogram(one.holding(np.sort(one.values))) for name, one in outputs}


def _fitted(plan: Plan, final: Fitted) -> Floats | None:
    """The final model's predictions for its own rows, where they can stand for those of new rows.

    A forecaster has none, and an estimator's may be overfitted. But a tree's few values are its
    own, and no other fit's predictions would fall on them.
    """
    learner = final.model.learner
    if learner.uses_history or learner.needs_origin or plan.study.recursive:
        return None
    features = Features(plan.problem.sample, final.encoding, _rows(plan), None)
    try:
        fitted: Floats = stacked(learner.outputs, final.fit.predict(features))[0]
    except FitError:
        return None
    has_plain_form = final.fit.state() is not None
    return fitted if has_plain_form or len(np.unique(fitted, axis=0)) <= FEW_VALUES else None
