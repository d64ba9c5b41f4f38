"""Two published standard errors, from running the whole procedure again on parts of the data."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import combinations

import numpy as np

from nestreport.data.table import Floats
from nestreport.inference.estimates import Scoring, Statistic, sampling_for
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import independent
from nestreport.metrics.measure import Measure
from nestreport.record.results import StandardError
from nestreport.spec.study import Aggregation

Contrast = tuple[str, ...]  # one model, or the first less the second


def conservative_z(scores: Floats) -> float:
    """From the scores of both halves, a line for each halving."""
    return math.sqrt(np.mean(np.diff(scores) ** 2) / 2)


def bates(scores: Floats, variances: Floats, folds: int) -> float:
    """A line for each fold: of the other folds' cross-validation, then of the fold itself."""
    to_all_rows = (folds - 1) / folds
    of_others, of_fold = variances.mean(axis=0)
    squared_error = np.mean(np.diff(scores) ** 2) - of_fold
    return math.sqrt(to_all_rows * np.clip(squared_error, of_others, folds * of_others))


def _figures(
    outer: OuterPredictions,
    measure: Measure,
    aggregation: Aggregation,
    contrasts: Sequence[Contrast],
    *,
    with_variance: bool,
) -> Iterable[tuple[float, float]]:
    """Each contrast's score, and its variance if the fits were fixed."""

    @cache
    def scored(part: OuterPredictions, name: str) -> Statistic:
        return Scoring(part, measure, name).statistic(aggregation)

    for contrast in contrasts:
        part, variance = outer.about(measure, *contrast), math.nan
        if not part.folds or not all(outer.can_score(measure, name) for name in contrast):
            yield math.nan, variance
            continue
        found = reduce(Statistic.less, (scored(part, name) for name in contrast))
        if with_variance and math.isfinite(found.value):
            totals = sampling_for(part, measure).cells.totals(found.influence())
            if len(totals) > 1 and np.isfinite(totals).all():
                variance = independent(totals).se ** 2
        yield found.value, variance


@np.errstate(all="ignore")
def standard_errors(
    method: str,
    pairs: Iterable[tuple[OuterPredictions, OuterPredictions]],
    measures: Sequence[tuple[Measure, Aggregation]],
) -> list[StandardError]:
    """Of every model and every difference, in each measure that all the replicates could give."""
    contrasts: list[Contrast] = []
    found, folds = defaultdict(list), 0
    for pair in pairs:
        contrasts = [*combinations(pair[0].predicted, 1), *combinations(pair[0].predicted, 2)]
        folds = sum(len(side.folds) for side in pair)
        for measure, aggregation in measures:
            sides = (
                _figures(side, measure, aggregation, contrasts, with_variance=method == "bates")
                for side in pair
            )
            found[measure.name].append([list(side) for side in sides])
    errors = []
    for name, figures in found.items():
        by_contrast = np.array(figures).transpose(2, 3, 0, 1)
        for contrast, (scores, variances) in zip(contrasts, by_contrast, strict=True):
            value = bates(scores, variances, folds) if method == "bates" else conservative_z(scores)
            if math.isfinite(value):
                errors.append(StandardError(measure=name, models=list(contrast), value=value))
    return errors
