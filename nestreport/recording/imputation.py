"""The pattern of missing values, and the final model's coefficients over the imputations."""

import numpy as np

from nestreport.models.fitted import Fitted
from nestreport.models.regression import Regression
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import Problem
from nestreport.record.imputation import Imputation, Pattern, Pooled
from nestreport.recording.wald import MOST_COLUMNS, wald

MOST_PATTERNS = 10


def imputation(problem: Problem) -> Imputation | None:
    if not (scope := next((model.scope for model in problem.models if model.scope), None)):
        return None
    table, names = problem.sample.table, np.array(scope.imputed)
    gaps = np.column_stack([np.isnan(table[name].values[problem.rows]) for name in scope.imputed])
    gaps = gaps[gaps.any(axis=1)]
    kinds, counts = np.unique(gaps, axis=0, return_counts=True)
    patterns = [
        Pattern(columns=names[kinds[at]].tolist(), rows=counts[at])
        for at in np.argsort(-counts, kind="stable")[:MOST_PATTERNS]
    ]
    complete = len(problem.rows) - len(gaps)
    return Imputation(columns=names.tolist(), complete=complete, patterns=patterns)


def pooled(plan: Plan, final: Fitted, model: Regression) -> list[Pooled]:
    """None of a model whose standard errors would not hold."""
    if not model.imputed[1:] or not 0 < len(model.slopes) <= MOST_COLUMNS:
        return []
    kept = np.flatnonzero(~model.dropped)
    found = wald(plan, final, model, np.eye(len(model.slopes))[kept])
    if found.obstacle:
        return []
    names = final.encoding.readable_names
    against = f" against {next(iter(model.linear))}" * (model.form == "softmax")
    return [
        Pooled(
            name=f"{outcome}{against}: {names[column]}" if outcome else names[column],
            value=found.estimates[at, own],
            lower=found.estimates[at, own] - found.margins[at, own],
            upper=found.estimates[at, own] + found.margins[at, own],
            se=found.pooling.se[at, own],
            df=found.pooling.df[at, own],
            missing_information=found.pooling.missing_information[at, own],
        )
        for own, outcome in enumerate(model.compared)
        for at, column in enumerate(kept)
    ]
