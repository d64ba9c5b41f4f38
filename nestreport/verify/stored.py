"""A record's figures, worked out again from the predictions and inner scores beside it."""

from typing import Any

import numpy as np

from nestreport.evaluation.selection import Search, select
from nestreport.families.measures import measures_of
from nestreport.inference.breakdown import breakdown
from nestreport.inference.comparisons import compare
from nestreport.inference.diagnostics import diagnose
from nestreport.inference.estimates import estimate, scores
from nestreport.inference.every_measure import every_measure, metric_comparisons
from nestreport.inference.tables import from_tables
from nestreport.record.base import PROCEDURE
from nestreport.record.results import Estimate
from nestreport.record.schema import Record, Run
from nestreport.recording.ledger import FINAL
from nestreport.spec.study import StudySpec


def recomputed(run: Run, study: StudySpec) -> Record:
    """The record, with every figure that its tables determine made afresh."""
    record, outer = run.record, from_tables(run)
    measures = measures_of(study, weighted=bool(study.weights) or "trials" in outer.outcomes.extra)
    loss, aggregation = next(iter(measures.values())), study.aggregation or "pooled"

    def again(old: Estimate, name: str) -> Estimate:
        if name not in outer.predicted:
            return Estimate(**{key: vars(old)[key] for key in Estimate.model_fields})
        whose = PROCEDURE if list(record.models) == [name] else name
        return estimate(outer, measures[old.measure], whose, old.aggregation, study.confidence)

    pairs = [(one.first, one.second) for one in record.comparisons]
    families = [
        [pair for pair in pairs if (pair[0] == PROCEDURE) is ours] for ours in (True, False)
    ]
    losses = scores(outer, loss, PROCEDURE).by_fold
    needs_data = {"by_subgroup", "slices_left_out", "stability", "stability_basis"}
    diagnostics = dict(diagnose(outer, study, loss, {}))
    metrics = {name: again(old, PROCEDURE) for name, old in record.metrics.items()}
    models, benchmarks = (
        {name: again(old, name) for name, old in some.items()}
        for some in (record.models, record.benchmarks)
    )
    scored = every_measure(outer, measures, metrics, models, benchmarks)
    rivals = {name: scored[name] for name in benchmarks}
    fresh = {
        "estimate": again(record.estimate, PROCEDURE),
        "metrics": metrics,
        "models": {name: scored[name] for name in models},
        "benchmarks": rivals,
        "metric_comparisons": metric_comparisons(outer, measures, metrics, rivals),
        "comparisons": [
            comparison
            for family in families
            for comparison in compare(outer, loss, family, aggregation, study.confidence)
        ],
        "outer_folds": [
            dict(fold) | {"loss": value} | _choice(run, study, fold.repeat, fold.fold)
            for fold, value in zip(record.outer_folds, losses, strict=True)
        ],
        "final": dict(record.final) | _choice(run, study, FINAL, FINAL),
        "diagnostics": diagnostics | {key: getattr(record.diagnostics, key) for key in needs_data},
    }
    if (found := record.forecasts) and found.scored:
        fresh["forecasts"] = found.model_copy(update={"scored": breakdown(outer, study, measures)})
    return Record.model_validate(dict(record) | fresh)


def _choice(run: Run, study: StudySpec, repeat: int, fold: int) -> dict[str, Any]:
    record = run.record
    if len(record.candidates) == 1:
        return {}
    table = run.tables["tuning"]
    lines = table[(table["repeat"] == repeat) & (table["fold"] == fold)]
    search = Search(*(lines[name].to_numpy(np.float64) for name in ("score", "standard_error")))
    index = select(
        search,
        range(len(record.candidates)),
        one_se=study.selection == "one_se",
        higher_is_better=record.measure_info[record.estimate.measure].higher_is_better,
    )
    return dict(record.candidates[index or 0]) | {"inner_score": search.scores[index or 0]}
