"""A predictor that all but gives the response away."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nestreport.checks.columns import Predictors
from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, passed, warning
from nestreport.data.table import Floats, Mask, Rows
from nestreport.families.base import Side
from nestreport.words import Message, say

HIGHEST_AUC, HIGHEST_SPEARMAN = 0.95, 0.98
PAIRS = 48
SUSPECT = 0.6  # concordant less discordant pairs; an AUC of 0.95 gives 0.9
MOST_SUSPECTS = 8


class Association(NamedTuple):
    strength: float  # 1 at the limit
    z: float
    text: Message


def _centred_ranks(values: Floats) -> Floats:
    order = values.argsort()
    ordered, ranks = values[order], np.empty(len(values))
    starts = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]).nonzero()[0]
    ranks[order] = np.repeat(starts[1:] + starts[:-1] - len(values), starts[1:] - starts[:-1]) / 2
    return ranks


def _association(
    name: str, x: Floats, y: Floats, target: Side, *, its_absence: bool = False
) -> Association:
    """Between `x` and `y`, which is 0 or 1 for a binary target or a column's absence."""
    by_auc = target.is_binary or its_absence
    about = {"column": name, "its_absence": its_absence, "target": target.label}
    known = ~np.isnan(x)
    x, y = _centred_ranks(x[known]), y[known]
    centred = y - y.sum() / max(len(y), 1) if by_auc else _centred_ranks(y)
    product, squares = abs(float(x @ centred)), float(centred @ centred)
    rho = product / (math.sqrt(float(x @ x) * squares) or math.inf)
    z = rho * math.sqrt(len(x))
    if not by_auc:
        return Association(
            rho / HIGHEST_SPEARMAN, z, say("checks.association", spearman=rho, **about)
        )
    auc = 0.5 + product / (len(y) * squares or math.inf)
    return Association(auc / HIGHEST_AUC, z, say("checks.association", auc=auc, **about))


def _level_means(codes: Floats, y: Floats, half: Mask) -> Floats:
    """Put labels in the response's order, each half of the rows by the other half's means."""
    levels = np.where(np.isnan(codes), 0, codes + 1).astype(np.intp)
    cells, size = 2 * levels + half, 2 * levels.max() + 2
    return np.take(np.bincount(cells, y, size) / np.bincount(cells, None, size), cells ^ 1)


def _agreement(block: Floats, low: Rows, high: Rows) -> Floats:
    """How consistently each column orders pairs of rows, whatever its scale or its outliers."""
    steps = block.T[high]
    steps -= block.T[low]
    net = (steps > 0).sum(axis=0) - (steps < 0).sum(axis=0)
    return np.abs(net) / np.maximum(len(low) - np.isnan(steps).sum(axis=0), PAIRS // 8)  # type: ignore[no-any-return]


def _associations(predictors: Predictors, target: Side, exempt: list[int]) -> Iterator[Association]:
    """Screen every predictor on pairs of rows that differ in response, and rank the suspects."""
    block, names, y = predictors.block, predictors.names, target.values[predictors.rows]
    noise = predictors.stream.child("proxy").uniform(len(y))
    order = np.lexsort([noise, y])
    low, high = order[: len(y) // 2], order[len(y) - len(y) // 2 :]
    differ = (y[low] < y[high]).nonzero()[0]
    pairs = differ[:: len(differ) // PAIRS or 1]
    low, high = low[pairs], high[pairs]

    agreement = _agreement(block, low, high)
    recoded = {
        at: _level_means(block[at], y, noise < 0.5)
        for at, column in enumerate(predictors.columns)
        if len(column.levels) > 2
    }
    if recoded:
        agreement[list(recoded)] = _agreement(np.array([*recoded.values()]), low, high)
    agreement[exempt] = -1
    suspects = (agreement >= min(SUSPECT, agreement.max())).nonzero()[0]
    for at in suspects[np.argsort(-agreement[suspects], kind="stable")][:MOST_SUSPECTS].tolist():
        x = recoded.get(at, block[at])
        yield _association(names[at], x, y, target)

    gapped = [predictors.places[name] for name in predictors.imputed]
    if gapped:
        missing = 1.0 * np.isnan(block[gapped])
        best = np.abs(missing @ _centred_ranks(y)) / np.sqrt(missing.var(axis=1) + 1e-12)
        name, flags = names[gapped[best.argmax()]], missing[best.argmax()]
        scores, classes = (flags, y) if target.is_binary else (y, flags)
        yield _association(name, scores, classes, target, its_absence=True)


@check
def proxy(found: Evidence) -> Finding:
    data, predictors = found.data, found.data.predictors
    # The response's own past, a trend and a group's level may rightly predict it closely.
    innocent = {found.study.group, found.study.time, found.study.exposure}
    innocent.update(
        lag.name
        for model in found.fitting.models
        for terms in model.terms
        for lag in terms.lags
        if lag.column in data.response.columns or not lag.periods
    )
    exempt = [predictors.places[name] for name in predictors.places.keys() & innocent]
    if not (count := len(predictors.names) - len(exempt)):
        return not_applicable()
    every = [one for y in predictors.targets for one in _associations(predictors, y, exempt)]
    every.sort(key=lambda one: one[:2], reverse=True)
    beyond_chance = math.sqrt(2 * math.log(20 * count * len(predictors.targets)))
    if strong := [one.text for one in every if one.strength > 1 and one.z > beyond_chance]:
        return warning(scope=predictors.scope, suspects=strong)
    chief = every[0]
    return passed(
        scope=predictors.scope,
        suspects=[chief.text],
        predictors=count,
        by_chance=chief.strength > 1,
    )
