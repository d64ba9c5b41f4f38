"""Fits and predicts from the codes of a factor of many levels, instead of from its columns."""

from dataclasses import replace

import numpy as np

from nestreport.data.table import Floats
from nestreport.formula.layout import MANY_COLUMNS
from nestreport.models.base import Features, Training
from nestreport.models.blocks import chunks
from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.objectives import Likelihood
from nestreport.models.solvers.path import Path
from nestreport.spec.models import ModelSpec
from nestreport.spec.study import StudySpec


def codes_from(spec: ModelSpec, study: StudySpec) -> float:
    """Codes serve where no candidate penalizes, screens or mixes the columns."""
    reduces = spec.screen or spec.pca or {"screen", "pca"} & {*spec.grid}
    return np.inf if spec.type != "glm" or reduces or study.factor_method else MANY_COLUMNS


def cells_from_codes(rows: int, others: int) -> float:
    """About how many numbers such a fit holds at once, given its other columns."""
    return 5.2 * rows * others + 11 * min(rows, others) ** 2


def fit_unpenalized(likelihood: Likelihood, training: Training, least: float) -> Path:
    """From a factor's codes, if it has at least so many columns."""
    if not (factor := training.encoding.large_factor) or factor.part.width < least:
        weights, intercept = training.outcomes.weight, training.encoding.intercept
        return fit_glm(likelihood, training.x, weights, intercept=intercept)
    from nestreport.models.solvers.absorbed import Indicators, fit_absorbed  # a slow import

    indicators = Indicators(factor.span, factor.codes(training.rows))
    return fit_absorbed(likelihood, factor.others.matrix(training.rows), indicators)


def linear_predictor(path: Path, features: Features) -> Floats:
    """Without any offset, as penalties × rows."""
    if not (factor := features.encoding.large_factor):
        return np.hstack([path.predict(chunk.x) for chunk in chunks(features)])
    span, effects = factor.span, path.coefficients[:, factor.span]
    others = replace(
        path,
        origin=np.delete(path.origin, span),
        intercepts=path.intercepts - effects @ path.origin[span],
        coefficients=np.delete(path.coefficients, span, axis=1),
    )
    rest = Features(features.sample, factor.others, features.rows, features.origin)
    linear = np.hstack([others.predict(chunk.x) for chunk in chunks(rest)])
    return linear + factor.times(effects, features.rows)
