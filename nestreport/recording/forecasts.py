"""A numeric response's results by step and by series, and on its original scale."""

from dataclasses import replace

import numpy as np

from nestreport.data.table import Floats
from nestreport.evaluation.results import Evaluation
from nestreport.families.catalogue import family_of
from nestreport.formula import Inverse
from nestreport.inference.breakdown import breakdown
from nestreport.inference.estimates import estimate
from nestreport.inference.limits import ENOUGH, transformed_back
from nestreport.metrics.measure import Average
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import MEAN
from nestreport.planning.wording import strategy
from nestreport.record.base import PROCEDURE
from nestreport.record.forecasts import Forecasts, OriginalScale
from nestreport.recording.fans import fans


def forecasts(evaluation: Evaluation) -> Forecasts | None:
    plan, study, family = evaluation.plan, evaluation.study, family_of(evaluation.study)
    if not family.predicts_mean or family.link == "logit" or family.outputs != (MEAN,):
        return None
    back = plan.problem.transformation
    is_forecast = "later" in plan.keeps or study.prediction_intervals
    if not (back or is_forecast):
        return None
    shown, are_final = fans(evaluation) if study.prediction_intervals else ([], True)
    limits = evaluation.final.limits
    return Forecasts(
        strategy=list(strategy(plan)) if "later" in plan.keeps else [],
        limits_by_step=bool(limits and limits.by_step),
        limits_by_series=bool(limits and limits.scales),
        enough_errors=ENOUGH if limits else None,
        scored=breakdown(evaluation.outer, study, plan.problem.measures) if is_forecast else None,
        original_scale=_original_scale(evaluation, back) if back else None,
        fans=shown,
        fans_are_final=are_final,
    )


def _original_scale(evaluation: Evaluation, back: Inverse) -> OriginalScale | None:
    """The user's own measures are left out: they were written for the response's scale."""
    plan, study, sample = evaluation.plan, evaluation.study, evaluation.plan.problem.sample
    measures = {k: one for k, one in plan.problem.measures.items() if isinstance(one, Average)}
    observed: Floats = np.asarray(sample.table[back.column].values)
    sample = replace(sample, outcomes=replace(sample.outcomes, observed=observed))
    outer = replace(
        evaluation.outer,
        rules=evaluation.outer.rules._replace(standard_errors=()),  # they are on the other scale
        outcomes=Outcomes.join([sample.held_out(one, measures.values()) for one in plan.splits]),
        predicted={k: transformed_back(one, back) for k, one in evaluation.outer.predicted.items()},
    )
    metrics = {
        name: estimate(
            outer, one, PROCEDURE, evaluation.metrics[name].aggregation, study.confidence
        )
        for name, one in measures.items()
    }
    parts = vars(breakdown(outer, study, plan.problem.measures))
    return OriginalScale(column=back.column, metrics=metrics, **parts) if metrics else None
