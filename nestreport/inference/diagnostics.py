"""Calibration, discrimination and the loss in parts of the data, from outer predictions alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestreport.data.table import Rows
from nestreport.errors import StudyError
from nestreport.families.catalogue import family_of
from nestreport.families.target import Target
from nestreport.inference import curves
from nestreport.inference.calibration import calibration
from nestreport.inference.centres import across_groups
from nestreport.inference.estimates import is_relative
from nestreport.inference.influence import Mean
from nestreport.inference.observed import observed_interval
from nestreport.inference.outer import OuterPredictions, members
from nestreport.inference.risk_curves import risk_curves
from nestreport.inference.sampling import Sampling
from nestreport.metrics.measure import Measure
from nestreport.record.base import AUTOMATIC, NO_PREDICTORS, PROCEDURE, Interval
from nestreport.record.diagnostics import Band, Diagnostics, ModelDiagnostics, Slice
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded

BANDS = 10
ROWS_IN_A_BAND = 10  # on average, at least
MOST_SLICES = 1000


def _bands(target: Target, sampling: Sampling, confidence: float) -> list[Band]:
    count = min(max(len(np.unique(sampling.rows)) // ROWS_IN_A_BAND, 2), BANDS)
    bands = []
    for entries in members(curves.quantile_bins(target.predicted, target.weight, count)).values():
        part = target[entries]
        observed = observed_interval(part, sampling[entries], confidence)
        residuals = part.observed - part.predicted
        bands.append(
            Band(
                outcome=target.outcome,
                rows=len(np.unique(sampling.rows[entries])),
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

    def _pooled(self, name: str, entries: Rows) -> Mean | None:
        outer = self.outer
        if name not in outer.predicted or not outer.can_score(self.loss, name):
            return None
        if name in outer.unfitted and np.isnan(outer.predicted[name][entries]).any():
            return None
        try:
            return outer.pooled(self.loss, name, entries)
        except StudyError:  # the user's own measure need not accept a handful of rows
            return None

    def _best(self, entries: Rows) -> dict[str, Any]:
        means = {name: self._pooled(name, entries) for name in self.rivals}
        values = {name: one.value for name, one in means.items() if one and np.isfinite(one.value)}
        if not values:
            return {}
        name = (max if self.loss.higher_is_better else min)(values, key=values.__getitem__)
        return {"best_benchmark": name, "best_benchmark_value": values[name]}

    def _slice(self, label: str, entries: Rows, sampling: Sampling) -> Slice:
        own, benchmark = self._pooled(PROCEDURE, entries), self._pooled(NO_PREDICTORS, entries)
        found = Interval(value=own.value if own else None)
        if own and own.influence:
            found = sampling[entries].interval(
                own.value,
                own.influence(),
                self.confidence,
                self.loss.bounds,
                relative=is_relative(self.loss),
            )
        part = self.target[entries] if self.target else None
        is_score = PROCEDURE in self.outer.ranks_only
        return Slice(
            **dict(found),
            **self._best(entries),
            label=label,
            rows=len(np.unique(self.outer.rows[entries])),
            observed=part.mean_observed()[0] if part else None,
            predicted=part.mean_predicted()[0] if part and not is_score else None,
            benchmark=benchmark.value if benchmark else None,
        )

    def by(self, coded: Coded, sampling: Sampling) -> tuple[list[Slice], int]:
        """The largest slices, in their labels' order with missing last; and how many others."""
        parts = members(np.where(coded.codes < 0, len(coded.labels), coded.codes))
        kept = sorted(sorted(parts, key=lambda code: -len(parts[code]))[:MOST_SLICES])
        labels = [*coded.labels, "(missing)"]
        slices = [self._slice(labels[code], parts[code], sampling) for code in kept]
        return slices, len(parts) - len(kept)


def _in_runs(coded: Coded) -> Coded:
    """Join neighbouring periods where there are too many to list."""
    tested, position = np.unique(coded.codes, return_inverse=True)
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
