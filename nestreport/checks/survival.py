"""What a survival study assumes: of censoring, of other causes, and of its hazard ratios."""

import numpy as np

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, warn_if
from nestreport.data.table import Floats, Rows
from nestreport.families.causes import MOST_CAUSES
from nestreport.metrics.survival import CENSORING_WEIGHT
from nestreport.models.base import Features
from nestreport.models.cox import CompetingFit, CoxFit
from nestreport.models.imputation import completed
from nestreport.models.proportionality import proportionality

WEIGHT_MARGIN, BEYOND_CHANCE, FEWEST_ROWS = 0.1, 3.0, 30
NOT_PROPORTIONAL, TERM_NAMED = 0.01, 0.05  # p-values


def _furthest_mean(weights: Floats, parts: Rows) -> float:
    """Of the parts whose mean weight is clearly not 1, as it would be if the curve were theirs."""
    size = np.bincount(parts).clip(1)
    mean = np.bincount(parts, weights) / size
    error = np.sqrt((np.bincount(parts, weights**2) / size - mean**2).clip(0) / size)
    is_off = (size >= FEWEST_ROWS) & (
        abs(mean - 1) > np.maximum(WEIGHT_MARGIN, BEYOND_CHANCE * error)
    )
    return float(max(mean[is_off], key=lambda one: abs(one - 1), default=1))


@check
def censoring(found: Evidence) -> Finding:
    extra, splits = found.performance.outcomes.extra, found.splits.outer
    if not (columns := [name for name in extra if name.startswith(CENSORING_WEIGHT)]):
        return not_applicable()
    folds = np.repeat(np.arange(len(splits)), [split.test.size for split in splits])
    if found.study.censoring == "test":
        short = np.isnan([extra[name] for name in columns]).any(axis=0)
        sets = len(np.unique(folds[short]))
        facts = {"sets": sets, "of": len(splits), "rows": int(short.sum())}
        return warn_if(sets, own=True, inner=found.fitting.undefined, **facts)
    table, rows = found.data.sample.table, found.performance.rows
    named = filter(None, [found.study.group, *found.study.subgroups])
    parts = [folds, *(table[name].codes()[0][rows] + 1 for name in named)]  # missing is -1
    means = [_furthest_mean(extra[name], part) for name in columns for part in parts]
    mean = max(means, key=lambda one: abs(one - 1))
    is_cut = found.data.sample.entry is not None and bool(found.splits.searches)
    is_cut = is_cut and bool(found.performance.loss.references)
    return warn_if(mean != 1 or is_cut, own=False, mean=mean, is_cut=is_cut)


@check
def competing_events(found: Evidence) -> Finding:
    """A status made from a column in which several values come to mean a censoring."""
    if not found.study.risk_times:
        return not_applicable()
    sample, rows = found.data.sample, found.data.rows
    is_censored = sample.outcomes.extra["status"][rows] == 0
    for name in found.data.response.columns[1:]:
        column = sample.table[name]
        censored, others = (
            np.unique(column.values[rows][side]) for side in (is_censored, ~is_censored)
        )
        if 1 < len(censored) <= MOST_CAUSES and not np.isin(censored, others).any():
            return warn_if(True, column=name, values=[column.text(one) for one in censored])
    return warn_if(False, competing=found.study.competing or [], censored=int(is_censored.sum()))


@check
def proportional_hazards(found: Evidence) -> Finding:
    final, study = found.fitting.final, found.study
    features = Features(found.data.sample, final.encoding, found.fitting.final_rows.rows(), None)
    fits = list(completed(final.fit, features))
    fit, features = fits[0]
    if not isinstance(fit, CoxFit | CompetingFit):
        return not_applicable()
    if study.weights or not (tests := proportionality(fit.hazard, features)):
        return not_applicable(is_cox=True, weighted=bool(study.weights))
    named = sorted(tests.by_term, key=tests.by_term.__getitem__)[:5]
    return warn_if(
        tests.p_value < NOT_PROPORTIONAL,
        statistic=tests.statistic,
        df=tests.df,
        p_value=tests.p_value,
        terms=[term for term in named if tests.by_term[term] < TERM_NAMED],
        of_one_cause=isinstance(fit, CompetingFit),
        of_one_imputation=len(fits) > 1,
    )
