"""The final model as bins and points, and the outer predictions in rating bands."""

import numpy as np
from scipy.special import expit

from nestreport.evaluation.results import Evaluation
from nestreport.formula.contrasts import contrast_of
from nestreport.formula.encoding import Bins
from nestreport.formula.terms import is_factor
from nestreport.inference.ratings import doublings, ratings
from nestreport.record.drivers import Attribute, ScorecardFacts, ScoredTerm
from nestreport.spec.scorecard import Scorecard

_CHECKED_ROWS = 1000


def scorecard(evaluation: Evaluation) -> ScorecardFacts | None:
    """For a study that asks for one, or has a model with `woe()`."""
    scale, models = evaluation.study.scorecard, evaluation.plan.problem.models
    if not (scale or any(terms.evidence for model in models for terms in model.terms)):
        return None
    scale, encoding = scale or Scorecard(), evaluation.final.encoding
    scale = scale.model_copy(update={"bands": scale.bands or doublings(evaluation.outer, scale)})
    terms, binned = evaluation.final.candidate.terms, encoding.bins()
    intercept, slopes = _log_odds(evaluation)
    found: dict[str, ScoredTerm] = {}
    inside = set()  # of other terms, as is woe(x) in woe(x):z
    for name, term, slope in zip(
        encoding.readable_names, encoding.term_of_column, slopes, strict=False
    ):
        is_term = term >= 0  # or else an indicator of a missing value
        label = terms.labels[term] if is_term else name
        parts = [expr for _, expr in terms.products[term]] if is_term else []
        if label in binned:
            found[label] = _binned(label, binned[label], slope, scale)
        elif slope:
            inside |= {one.text for expr in parts for one in expr.walk()}
            is_level = all(is_factor(x) and contrast_of(x).scheme == "Treatment" for x in parts)
            line = Attribute(label=name, points=-scale.factor * slope, per_unit=not is_level)
            before = found[label].attributes if label in found else []
            columns = sorted(terms.variables[term]) if is_term else []
            found[label] = ScoredTerm(term=label, columns=columns, attributes=[*before, line])
    for text in (text for text in binned if text not in found):
        is_left_out = bool(slopes) and text not in inside
        found[text] = _binned(text, binned[text], 0.0 if is_left_out else np.nan, scale)
    return ScorecardFacts(
        **scale.model_dump(),
        base_points=scale.score(intercept),
        terms=list(found.values()),
        ratings=ratings(evaluation.outer, evaluation.study, scale),
    )


def _log_odds(evaluation: Evaluation) -> tuple[float, list[float]]:
    """The intercept and each column's slope; NaN and none, unless they give the predictions."""
    final, rows = evaluation.final, evaluation.plan.final_rows.rows()
    rows, names = rows[:: len(rows) // _CHECKED_ROWS + 1], final.encoding.readable_names
    estimates = dict(final.fit.coefficients(names))
    intercept, slopes = estimates.get("(Intercept)", 0.0), [estimates.get(x, 0.0) for x in names]
    summed = expit(intercept + final.encoding.matrix(rows) @ slopes)
    predicted = final.predict(evaluation.plan.problem.sample, rows, None)
    is_sum = not final.candidate.settings.pca and np.allclose(summed, predicted, 1e-7, 1e-12)
    return (intercept, slopes) if is_sum else (np.nan, [])


def _binned(term: str, bins: Bins, slope: float, scale: Scorecard) -> ScoredTerm:
    evidence = bins.evidence
    rates = np.divide(evidence.events, np.add(evidence.events, evidence.non_events))
    each = zip(bins.rows.items(), rates, evidence.weights, strict=True)
    return ScoredTerm(
        term=term,
        columns=bins.columns,
        information=evidence.information.sum(),
        coefficient=slope,
        attributes=[
            Attribute(
                label=label,
                above=above,
                up_to=up_to,
                rows=rows,
                event_rate=rate,
                woe=woe,
                points=0.0 - scale.factor * slope * woe,
            )
            for (label, rows), rate, woe in each
            for above, up_to in [bins.ends.get(label, (None, None))]
        ],
    )
