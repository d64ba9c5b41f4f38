"""Each chosen candidate's prediction limits, from its errors in the search that chose it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.evaluation.tasks import Job, TaskResult
from nestreport.inference.limits import half_widths, scales_of, with_limits
from nestreport.metrics.forecast import Past, naive_errors
from nestreport.planning.plan import Plan
from nestreport.record.model import Limits
from nestreport.splits.layout import Layout
from nestreport.splits.panel import Panel
from nestreport.splits.rows import Split


def _past(plan: Plan) -> Past | None:
    """None unless later periods of known series are predicted."""
    layout = plan.problem.sample.layout
    if plan.keeps != {"later"} or not layout.groups or (panel := Panel(layout)).repeated():
        return None
    return Past(panel.earlier(plan.study.season or 1), layout.series)


def _scales(plan: Plan, past: Past | None, train: Rows) -> dict[str, float]:
    sample = plan.problem.sample
    if not past or not sample.layout.groups:
        return {}
    with np.errstate(all="ignore"):
        errors = naive_errors(past, sample.outcomes, train).tolist()
    pairs = zip(sample.layout.groups.labels, errors, strict=False)
    return {label: scale for label, scale in pairs if scale > 0}


def _steps(layout: Layout, split: Split, by_step: bool) -> Rows:
    if not by_step:
        return np.ones(split.test.size, dtype=np.intp)
    return layout.require_periods().codes[split.test.rows()] - (split.origin or 0)


def learn_limits(
    plan: Plan, inner: Mapping[Split, TaskResult], choices: Sequence[Mapping[str, int | None]]
) -> Iterator[dict[int, Limits]]:
    """For each search, by candidate."""
    sample, past, levels = plan.problem.sample, _past(plan), plan.study.prediction_intervals
    parents = [*(split.train for split in plan.splits), plan.final_rows]
    for parent, search, chosen in zip(parents, plan.searches, choices, strict=False):
        rows = np.concatenate([split.test.rows() for split in search])
        steps = np.concatenate([_steps(sample.layout, split, plan.has_steps) for split in search])
        scaled = Limits(
            half_widths=[], by_step=plan.has_steps, scales=_scales(plan, past, parent.rows())
        )
        held, scales = sample.outcomes[rows], scales_of(scaled, sample.layout.groups, rows)
        found = {}
        for index in {index for index in chosen.values() if index is not None}:
            predicted = np.concatenate([_predicted(inner[split], split, index) for split in search])
            errors = np.abs(held.observed - predicted) / scales
            known = np.isfinite(errors)
            widths = half_widths(errors[known], held.weight[known], steps[known], levels)
            found[index] = Limits.model_validate(dict(scaled) | {"half_widths": widths.tolist()})
        yield found


def _predicted(result: TaskResult, split: Split, index: int) -> Floats:
    predicted = np.asarray(result.predicted)
    if index >= len(predicted):  # the inner loop left it out
        return np.full(split.test.size, np.nan)
    return np.asarray(predicted[index])


def bounded(job: Job, split: Split, predicted: Floats, limits: Limits) -> Floats:
    layout = job.sample.layout
    scales = scales_of(limits, layout.groups, split.test.rows())
    return with_limits(predicted, limits, job.study, _steps(layout, split, limits.by_step), scales)
