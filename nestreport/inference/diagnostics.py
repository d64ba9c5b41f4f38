"""Calibration, discrimination and the loss in parts of the data, from outer predictions alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.families.catalogue import family_of
from nestreport.families.target import Target
from nestreport.inference import curves
from nestreport.inference.calibration import calibration
from nestreport.inference.centres import across_groups
from nestreport.inference.estimates import is_relative
from nestreport.inference.observed import observed_interval
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.parts import Parts, SampledParts
from nestreport.inference.risk_curves import risk_curves
from nestreport.inference.sampling import Sampling, Units, limits_of
from nestreport.metrics.measure import Measure
from nestreport.record.base import AUTOMATIC, NO_PREDICTORS, PROCEDURE
from nestreport.record.diagnostics import Band, Diagnostics, ModelDiagnostics, Slice
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded

BANDS = 10
ROWS_IN_A_BAND = 10  # on average, at least
MOST_SLICES = 1000


def _bands(target: Target, sampling: Sampling, confidence: float) -> list[Band]:
    count = min(max(sampling.distinct_rows // ROWS_IN_A_BAND, 2), BANDS)
    bands = []
    bins = curves.quantile_bins(target.predicted, target.weight, count)
    order, parts = Parts.of(bins, np.arange(bins.max() + 1))
    for entries in (order[at] for at in parts):
        part, own = target[entries], sampling[entries]
        observed = observed_interval(part, own, confidence)
        residuals = part.observed - part.predicted
        bands.append(
            Band(
                outcome=target.outcome,
                rows=own.distinct_rows,
                weight=part.weight.sum() / target.weight.sum(),
                predicted=part.mean_predicted()[0],
                observed=observed.value,
                lower=observed.lower,
                upper=observed.upper,
                residual_quantiles=[]
                if target.link == "logit"
                else curves.weighted_quantiles(residuals, part.weight, [0.1, 0.5, 0.9]).tolist(),
            )
        )
    return bands


@dataclass(frozen=True)
class _Slicer:
    """Pools the loss over some of the entries, within each repeat."""

    outer: OuterPredictions
    loss: Measure
    target: Target | None
    confidence: float
    rivals: Sequence[str] = ()  # benchmarks, of which each slice names its best

    def _best(self, entries: Rows, parts: Parts) -> Iterator[dict[str, Any]]:
        means = {k: self.outer.pooled(self.loss, k, entries, parts).values for k in self.rivals}
        best = max if self.loss.higher_is_better else min
        for at in range(len(parts)):
            values = {name: one[at] for name, one in means.items() if math.isfinite(one[at])}
            name = best(values, key=values.__getitem__) if values else None
            yield {"best_benchmark": name, "best_benchmark_value": values[name]} if name else {}

    def _numbers(self, entries: Rows, parts: Parts, sampling: Sampling) -> dict[str, Floats | Rows]:
        outer, loss = self.outer, self.loss
        own = outer.pooled(loss, PROCEDURE, entries, parts)
        se, df = SampledParts(parts, sampling[entries]).spreads(own, relative=is_relative(loss))
        se[~((loss.bounds[0] < own.values) & (own.values < loss.bounds[1]))] = np.nan
        lower, upper = limits_of(own.values, se, df, self.confidence, loss.bounds)
        found: dict[str, Floats | Rows] = {
            "value": own.values,
            "lower": lower,
            "upper": upper,
            "rows": parts.distinct(outer.rows[entries]),
            "benchmark": outer.pooled(loss, NO_PREDICTORS, entries, parts).values,
        }
        if self.target:
            found["observed"] = parts.observed(target := self.target[entries])[0]
            if PROCEDURE not in outer.ranks_only:
                found["predicted"] = parts.mean(target.predicted, target.weight)[0]
        return found

    def by(self, coded: Coded, sampling: Sampling) -> tuple[list[Slice], int]:
        """The largest slices, in their labels' order with missing last; and how many others."""
        codes = np.where(coded.codes < 0, len(coded.labels), coded.codes)
        sizes, labels = np.bincount(codes), [*coded.labels, "(missing)"]
        count = int(np.count_nonzero(sizes))
        kept = np.sort(np.argsort(-sizes, kind="stable")[: min(count, MOST_SLICES)])
        entries, parts = Parts.of(codes, kept)
        numbers = self._numbers(entries, parts, sampling)
        lines = zip(*(column.tolist() for column in numbers.values()), strict=True)
        slices = [
            Slice(label=labels[code], **dict(zip(numbers, line, strict=True)), **best)
            for code, line, best in zip(kept, lines, self._best(entries, parts), strict=True)
        ]
        return slices, count - len(kept)


def _in_runs(coded: Coded) -> Coded:
    """Join neighbouring periods where there are too many to list."""
    position, tested = Units.of(coded.codes)
    length = math.ceil(len(tested) / MOST_SLICES)
    runs = (tested[start : start + length] for start in range(0, len(tested), length))
    labels = [" to ".join(coded.labels[k] for k in sorted({run[0], run[-1]})) for run in runs]
    return Coded(position // length, labels)


def _slices(slicer: _Slicer, subgroups: Mapping[str, Coded], study: StudySpec) -> dict[str, Any]:
    outer, sampling = slicer.outer, slicer.outer.sampling
    found: dict[str, Any] = {"by_subgroup": {}}
    left_out = {}
    # One group's or one period's loss is taken as given the fits, and varies with the other unit.
    if outer.groups:
        within = Sampling(outer.rows, periods=outer.periods.codes if outer.periods else None)
        found["by_group"], left_out[study.group] = slicer.by(outer.groups, within)
    if outer.periods:
        within = Sampling(outer.rows, groups=outer.groups.codes if outer.groups else None)
        found["by_period"], _ = slicer.by(_in_runs(outer.periods), within)
    against_best = replace(slicer, rivals=list(study.benchmarks))
    if outer.steps is not None:
        steps = Coded(outer.steps, [str(step) for step in range(outer.steps.max() + 1)])
        found["by_step"], _ = against_best.by(_in_runs(steps), sampling)
    if study.benchmarks.keys() - set(AUTOMATIC) - outer.ranks_only:
        slicer = against_best
    for name, coded in subgroups.items():
        found["by_subgroup"][name], left_out[name] = slicer.by(coded, sampling)
    return found | {"slices_left_out": {name: count for name, count in left_out.items() if count}}


def _curves(target: Target, study: StudySpec) -> dict[str, Any]:
    if target.link == "logit":
        return {
            "roc": curves.roc(target),
            "thresholds": curves.at_thresholds(target, study.thresholds),
            "decision_curve": curves.decision_curve(target, study.thresholds),
        }
    found: dict[str, Any] = {}
    if family_of(study).is_continuous:
        found["residuals"] = curves.residual_histogram(target)
    if target.link == "log":
        found["lorenz"], found["gini"] = curves.lorenz(target)
    return found


def _of_model(outer: OuterPredictions, study: StudySpec, name: str) -> dict[str, Any]:
    every = outer.targets(study, name)
    only = every[0] if len(every) == 1 else None
    found: dict[str, Any] = {"across_groups": across_groups(outer, study, name)}
    if name in outer.ranks_only:
        return found | {"roc": curves.roc(only) if only else []}
    found["bands"] = [
        band for one in every for band in _bands(one, outer.sampling, study.confidence)
    ]
    found["calibration"] = [
        summary.model_copy(update={"curve": curves.calibration_curve(one)})
        for summary, one in zip(calibration(outer, study, name), every, strict=True)
    ]
    return found | (_curves(only, study) if only else {})


def _of_others(
    outer: OuterPredictions, study: StudySpec, loss: Measure
) -> dict[str, ModelDiagnostics]:
    """The candidates get their calibration alone, and the no-predictor benchmark nothing."""
    found = {}
    for name in outer.predicted:
        if name in (PROCEDURE, NO_PREDICTORS) or not (own := outer.about(loss, name)).folds:
            continue
        if name in study.benchmarks:
            every = _of_model(own, study, name)
            shown = {key: every[key] for key in every.keys() & ModelDiagnostics.model_fields.keys()}
            found[name] = ModelDiagnostics(**shown)
        elif len(study.models) > 1:
            found[name] = ModelDiagnostics(calibration=calibration(own, study, name))
    return found


def _of_all(outer: OuterPredictions, study: StudySpec, loss: Measure) -> dict[str, Any]:
    return _of_model(outer.about(loss, PROCEDURE), study, PROCEDURE) | {
        "by_model": _of_others(outer, study, loss),
        "risk_time": max(study.risk_times, default=None),
    }


@np.errstate(all="ignore")
def diagnose(
    outer: OuterPredictions, study: StudySpec, loss: Measure, subgroups: Mapping[str, Coded]
) -> Diagnostics:
    """All but `stability`, which needs the predictors. `subgroups` has a code for each entry."""
    every = outer.targets(study)
    only = every[0] if len(every) == 1 else None
    ranked = only and study.risk_time and PROCEDURE not in outer.ranks_only
    return Diagnostics(
        **_of_all(outer, study, loss),
        risk_curves=risk_curves(every[0], outer.rows, study.risk_times[-1]) if ranked else [],
        earlier=[Diagnostics(**_of_all(*alone, loss)) for alone in outer.side_outputs(study)],
        **_slices(_Slicer(outer, loss, only, study.confidence), subgroups, study),
    )
