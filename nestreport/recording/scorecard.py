"""The final model as bins and points, and the outer predictions in rating bands."""

import numpy as np
from scipy.special import expit, logit

from nestreport.data.table import Floats
from nestreport.evaluation.results import Evaluation
from nestreport.families.target import Target
from nestreport.formula.encoding import Bins
from nestreport.inference.observed import observed_interval
from nestreport.inference.sampling import Sampling
from nestreport.record.base import Interval
from nestreport.record.drivers import Attribute, Rating, ScorecardFacts, ScoredTerm
from nestreport.record.public import SMALLEST
from nestreport.spec.scorecard import Scorecard

_CHECKED_ROWS = 1000
_END_BAND_SHARE = 0.02  # of the rows, at least, in the first and the last default band


def scorecard(evaluation: Evaluation) -> ScorecardFacts | None:
    """For a study that asks for one, or has a model with `woe()`."""
    scale, models = evaluation.study.scorecard, evaluation.plan.problem.models
    if not (scale or any(terms.evidence for model in models for terms in model.terms)):
        return None
    scale, encoding = scale or Scorecard(), evaluation.final.encoding
    terms, binned = evaluation.final.candidate.terms, encoding.bins()
    intercept, slopes = _log_odds(evaluation)
    found: dict[str, ScoredTerm] = {}
    for name, term, slope in zip(
        encoding.readable_names, encoding.term_of_column, slopes, strict=False
    ):
        label, points = terms.labels[term] if term >= 0 else name, -scale.factor * slope
        if label in binned:
            found[label] = _binned(label, binned[label], points)
        elif slope:
            before = found[label].attributes if label in found else []
            found[label] = ScoredTerm(
                term=label,
                columns=sorted(terms.variables[term]) if term >= 0 else [],
                attributes=[*before, Attribute(label=name, points=points)],
            )
    found |= {
        text: _binned(text, bins, np.nan) for text, bins in binned.items() if text not in found
    }
    return ScorecardFacts(
        **scale.model_dump(exclude={"bands"}),
        base_points=scale.score(intercept),
        terms=list(found.values()),
        ratings=_ratings(evaluation, scale),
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


def _binned(term: str, bins: Bins, points: float) -> ScoredTerm:
    evidence = bins.evidence
    rates = np.divide(evidence.events, np.add(evidence.events, evidence.non_events))
    each = zip(bins.rows.items(), rates, evidence.weights, strict=True)
    return ScoredTerm(
        term=term,
        columns=bins.columns,
        information=evidence.information.sum(),
        attributes=[
            Attribute(label=label, rows=rows, event_rate=rate, woe=woe, points=points * woe + 0.0)
            for (label, rows), rate, woe in each
        ],
    )


def _doublings(predicted: Floats, rows: int, scale: Scorecard) -> list[float]:
    """Where the odds are the base odds doubled or halved, short of each thin tail."""
    share = min(max(_END_BAND_SHARE, SMALLEST / rows), 0.5)
    low, high = np.quantile(predicted, [share, 1 - share])
    edges = 1 / (1 + scale.base_odds * 2.0 ** np.arange(30, -30, -1))
    return list(edges[(low <= edges) & (edges < high)].tolist())


def _rate(part: Target, sampling: Sampling, confidence: float) -> Interval:
    """A band without events, or without non-events, gets Clopper and Pearson's limit."""
    if part.observed.any() and (part.observed < 1).any():
        return observed_interval(part, sampling, confidence)
    units = min(len(one.codes) for one in sampling.units.values())
    rate, reach = part.observed[0], 1 - ((1 - confidence) / 2) ** (1 / units)
    return Interval(value=rate, lower=max(rate - reach, 0), upper=min(rate + reach, 1))


def _ratings(evaluation: Evaluation, scale: Scorecard) -> list[Rating]:
    study, outer = evaluation.study, evaluation.outer
    (target,) = outer.targets(study)
    inner = scale.bands or _doublings(target.predicted, outer.rows_scored, scale)
    edges, codes = [0.0, *inner, 1.0], np.searchsorted(inner, target.predicted)
    ratings = []
    for code in np.unique(codes).tolist():
        entries, (low, high) = np.flatnonzero(codes == code), edges[code : code + 2]
        part = target[entries]
        observed = _rate(part, outer.sampling[entries], study.confidence)
        ratings.append(
            Rating(
                low=low,
                high=high,
                top_score=scale.score(logit(low)),
                bottom_score=scale.score(logit(high)),
                rows=len(np.unique(outer.rows[entries])),
                weight=part.weight.sum() / target.weight.sum(),
                predicted=part.mean_predicted()[0],
                observed=observed.value,
                lower=observed.lower,
                upper=observed.upper,
            )
        )
    return ratings
