"""What the stopping checks established. A study that reaches these has passed or waived them."""

from nestreport.checks.design import keeping, outcome_columns
from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import (
    Finding,
    check,
    guarantee,
    not_applicable,
    passed,
    warn_if,
    warning,
)
from nestreport.splits.scheme import Structure
from nestreport.words import Message, say


def _inner_count(found: Evidence) -> int:
    return sum(len(inner) for _, inner in found.splits.searches)


def _splits_keeping(found: Evidence, *kinds: Structure) -> Message | None:
    splits = found.splits
    outer = len(splits.outer) if splits.keeps.intersection(kinds) else 0
    inner = _inner_count(found) if splits.inner_keeps.intersection(kinds) else 0
    return say("checks.in_splits", outer=outer, inner=inner) if outer or inner else None


def _formulas(found: Evidence) -> int:
    return sum(len(model.terms) for model in [*found.fitting.models, *found.fitting.benchmarks])


@guarantee
def group_overlap(found: Evidence) -> Finding:
    if not (splits := _splits_keeping(found, "groups")):
        return not_applicable()
    return passed(splits=splits, group=found.study.group)


@guarantee
def time_order(found: Evidence) -> Finding:
    if not (splits := _splits_keeping(found, "later", "gap")):
        return not_applicable()
    return passed(splits=splits, blocked="gap" in found.splits.keeps)


@guarantee
def inner_escapes(found: Evidence) -> Finding:
    if not found.splits.are_made:
        return not_applicable()
    return passed(outer=len(found.splits.outer), inner=_inner_count(found))


@check
def scheme_mismatch(found: Evidence) -> Finding:
    if fault := found.splits.waived.get("scheme_mismatch"):
        return warning(fault=fault)
    if not (keeps := sorted(found.splits.keeps)):
        return not_applicable()
    return passed(splits=_splits_keeping(found, "later", *keeps), kept=map(keeping, keeps))


@check
def outcome_in_predictors(found: Evidence) -> Finding:
    if fault := found.splits.waived.get("outcome_in_predictors"):
        return warning(fault=fault)
    columns = outcome_columns(found.data.response, found.data.sample)
    return passed(formulas=_formulas(found), columns=columns)


@guarantee
def held_out_factor(found: Evidence) -> Finding:
    group = found.study.group if "groups" in found.splits.keeps else None
    time = found.study.time if found.splits.in_time else None
    if not (group or time):
        return not_applicable()
    return passed(formulas=_formulas(found), group=group, time=time)


@guarantee
def short_lag(found: Evidence) -> Finding:
    study, models = found.study, [*found.fitting.models, *found.fitting.benchmarks]
    lags = [lag for model in models for terms in model.terms for lag in terms.lags]
    own = [lag.periods for lag in lags if lag.column in found.data.response.columns]
    if not own:
        return not_applicable()
    ahead = study.lead or getattr(study.outer, "gap", 0) + getattr(study.outer, "horizon", 1)
    return passed(shortest=min(own), ahead=ahead, recursive=study.recursive)


@guarantee
def outcome_coding(found: Evidence) -> Finding:
    roles = found.study.model_dump(include={"family", "weights", "exposure"})
    return passed(rows=len(found.data.rows), response=found.data.response.text, **roles)


@check
def one_class(found: Evidence) -> Finding:
    family = found.family
    if not family.must_vary or not found.splits.are_made:
        return not_applicable()
    undefined = [
        say("checks.undefined_in", measure=measure.label, folds=estimate.undefined_folds)
        for measure, estimate in found.performance.metrics.values()
        if estimate.undefined_folds and estimate.aggregation == "fold_mean"
    ]
    inner = found.fitting.undefined * (found.study.aggregation == "fold_mean")
    return warn_if(
        undefined or inner,
        events=family.must_vary == "events",
        folds=len(found.splits.outer),
        undefined=undefined,
        loss=found.performance.loss.label,
        inner_undefined=inner,
        inner_folds=_inner_count(found),
    )
