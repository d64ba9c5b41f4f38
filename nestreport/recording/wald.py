"""Wald intervals for contrasts of the final model's coefficients, where those are valid."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from nestreport.data.table import Floats
from nestreport.inference.rubin import Pooling, rubin
from nestreport.models.base import Features
from nestreport.models.fitted import Fitted
from nestreport.models.imputation import completed
from nestreport.models.regression import Regression, information
from nestreport.planning.plan import Plan
from nestreport.record.equation import Errors, Obstacle

MOST_COLUMNS = 500
MOST_CELLS = 30_000_000  # of the design, for a covariance
FEWEST_GROUPS = 10


class Wald(NamedTuple):
    """Arrays are contrasts × compared predictors, and NaN if there is an obstacle."""

    estimates: Floats
    margins: Floats
    pooling: Pooling
    errors: Errors | None = None
    obstacle: Obstacle | None = None


def wald(plan: Plan, final: Fitted, model: Regression, contrasts: Floats) -> Wald:
    """Each contrast is a row of the design, with 0 for every dropped column."""
    training = Features(plan.problem.sample, final.encoding, plan.final_rows.rows(), None)
    estimates, each = contrasts @ model.compared_slopes, model.imputed or [model]
    blank = np.full_like(estimates, np.nan)
    without = Wald(estimates, blank, Pooling(blank, blank, blank))
    if obstacle := _obstacle(plan, final, model, training):
        return without._replace(obstacle=obstacle)
    variances = []
    for one, (_, rows) in zip(each, completed(final.fit, training), strict=True):
        try:
            errors, covariances, df = _covariance(final, one, rows)
        except np.linalg.LinAlgError:
            return without._replace(obstacle="separation")
        used = contrasts[:, ~one.dropped]
        variances.append(np.column_stack([((used @ own) * used).sum(1) for own in covariances]))
    pooling = Pooling(np.sqrt(variances[0]), np.full_like(blank, df), blank)
    if each[1:]:
        status = training.sample.outcomes[training.rows].extra.get("status")
        size = len(training.rows) if status is None else int(np.count_nonzero(status))
        counted = final.model.learner.family.size(used.shape[1], final.encoding.intercept)
        drawn = np.array([contrasts @ one.compared_slopes for one in each])
        pooling = rubin(drawn, np.array(variances), min(df, max(size - sum(counted), 1)))
    margins = stdtrit(pooling.df, (1 + plan.study.confidence) / 2) * pooling.se
    return Wald(estimates, margins, pooling, errors)


def _obstacle(plan: Plan, final: Fitted, model: Regression, training: Features) -> Obstacle | None:
    study, terms, groups = plan.study, final.candidate.terms, training.sample.layout.groups
    family, each = final.model.learner.family, model.imputed or [model]
    paths = [one.path for own in each for one in own.linear.values()]
    has_few_groups = groups and len(np.unique(groups.codes[training.rows])) < FEWEST_GROUPS
    is_imputed = bool(plan.problem.flow.imputed.keys() & set(terms.columns))
    obstacles: dict[Obstacle, object] = {
        "penalty": any(path.penalties[0] for path in paths) or terms.smooths,
        "selection": plan.problem.candidates[1:] or final.candidate.settings.screen,
        "evidence": terms.evidence,
        "imputation": is_imputed and not model.imputed,
        "response": is_imputed and not study.impute_with_response,
        "separation": any(path.separated[0] for path in paths),
        "model": terms.random_effects
        or (model.form == "identity" and family.criteria != "continuous")
        or len(training.rows) * training.encoding.width > MOST_CELLS
        or (model.form in ("softmax", "cumulative") and (groups or study.weights)),
        "time": study.time and not groups and not family.is_followed_up,
        "groups": has_few_groups or any(study.group in names for names in terms.variables),
    }
    return next((name for name, applies in obstacles.items() if applies), None)


def _covariance(
    final: Fitted, model: Regression, training: Features
) -> tuple[Errors, list[Floats], float]:
    """Its kind, each compared predictor's for the columns not dropped, and degrees of freedom.

    The likelihood's own variance is trusted only for single events in independent rows.
    """
    learner, groups = final.model.learner, training.sample.layout.groups
    outcomes, width = training.sample.outcomes[training.rows], int((~model.dropped).sum())
    is_trusted = model.form != "log" and not learner.study.weights and outcomes.weight.max() == 1
    errors: Errors = "clustered" if groups else "model" if is_trusted else "robust"
    units = np.unique(groups.codes[training.rows], return_inverse=True)[1] if groups else None
    found, df = [], np.inf if units is None else float(units.max())
    for hessian, scores, predictors in information(model, learner.family, training):
        sizes = np.outer(*[np.sqrt(np.diag(hessian))] * 2)
        inverse = np.linalg.inv(hessian / sizes) / sizes
        if errors == "model" or scores is None:
            covariance = inverse / outcomes.weight.sum()
        else:
            if units is not None:
                scores = np.column_stack([np.bincount(units, one) for one in scores.T])
            covariance = inverse @ (scores.T @ scores) @ inverse * (1 + 1 / df)
        starts = len(hessian) - width * np.arange(predictors, 0, -1)
        found += [covariance[at : at + width, at : at + width] for at in starts]
    return errors, found, df
