"""A named model: its candidates, and how to fit any of them to one training set."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from nestreport.data.table import Rows, Table
from nestreport.errors import FormulaError, StudyError, listing, respelling
from nestreport.formula import Designer, Encoding, Formula, Terms, parse
from nestreport.formula.training import Fills
from nestreport.models.base import Fit, Learner, Sample, Training
from nestreport.models.catalogue import learner_for
from nestreport.models.grid import points_of, simplest_first
from nestreport.models.imputation import Imputations, Scope
from nestreport.models.raw import RawEncoding
from nestreport.models.reduction import reduce
from nestreport.spec.models import ModelSpec, Params, merged
from nestreport.spec.study import StudySpec
from nestreport.splits.rows import RowSet, Split
from nestreport.splits.stream import Stream


@dataclass(frozen=True, eq=False)
class Candidate:
    model: str
    params: Params
    terms: Terms
    settings: ModelSpec  # the model's spec, with this point's values filled in
    design: int  # candidates of a model that share this number share their columns


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    spec: ModelSpec  # with its formula and default grid filled in
    learner: Learner[Any]
    candidates: list[Candidate]
    terms: list[Terms]  # the distinct right sides
    scope: Scope | None = None  # under multiple imputation

    def fit(
        self, fitter: "Fitter", row_set: RowSet, rows: Rows, candidates: Sequence[Candidate]
    ) -> tuple[Fit, Encoding]:
        """Fit candidates that share their columns."""
        imputed = fitter.imputations(self, rows)
        # The first imputation teaches the columns, so that all have coefficients in common.
        fills = imputed.first if imputed else None
        training = self._training(fitter, row_set, rows, candidates[0], fills)
        points, learner = [candidate.settings for candidate in candidates], self.learner
        try:
            if imputed:
                return imputed.fit(learner, training, points), training.encoding
            return learner.fit(training, points), training.encoding
        except StudyError as error:  # a fault that only a training set's columns or classes show
            raise _about(self.name, error) from None

    def _training(
        self, fitter: "Fitter", row_set: RowSet, rows: Rows, first: Candidate, fills: Fills | None
    ) -> Training:
        encoding: Encoding
        if self.learner.raw_columns:
            encoding = RawEncoding.learn(fitter.sample.table, first.terms, rows)
        else:
            indicators = first.settings.missing_indicators
            designer = fitter.designer if self.learner.is_fitted else fitter.as_given
            encoding = designer.learn(first.terms, rows, indicators=indicators, fills=fills)
        training = Training(
            fitter.sample, encoding, rows, None, first.terms, row_set, fitter.seed, fitter.cache
        )
        if first.settings.screen or first.settings.pca:
            family, protected = self.learner.family, self.learner.unpenalized(training)
            training = replace(
                training, encoding=reduce(training, first.settings, family, protected)
            )
        return training


class Fitter:
    """One process's caches for fitting models to a sample."""

    def __init__(self, sample: Sample, study: StudySpec) -> None:
        self.sample = sample
        events = sample.outcomes.weight * sample.outcomes.observed  # where `woe()` is allowed
        self.designer = Designer(
            sample.table,
            impute=study.imputes,
            functions=study.functions,
            events=(events, sample.outcomes.weight - events),
        )
        self.as_given = Designer(sample.table, impute=False, functions=study.functions)
        self.seed = Stream(str(study.seed)).child("fit").seed()
        self.cache: dict[Hashable, Any] = {}

    def imputations(self, model: Model, rows: Rows) -> Imputations | None:
        """Made once for all the candidates that are fitted in turn to this array of rows."""
        if not model.scope:
            return None
        latest: Imputations | None = self.cache.get(model.scope)
        if not latest or latest.rows is not rows or latest.sample is not self.sample:
            latest = Imputations(model.scope, self.sample, rows, model.learner, self.seed)
            self.cache[model.scope] = latest
        return latest

    def known_in(self, split: Split) -> "Fitter":
        if split.known_until is None:
            return self
        fitter = copy(self)
        fitter.sample = self.sample.known_in(split)
        return fitter


def build_model(
    name: str, spec: ModelSpec, study: StudySpec, table: Table, dot: Sequence[str]
) -> Model:
    """Expand a model's grid and formula against the table's columns."""
    try:
        learner = learner_for(spec, study)
        formula = _right_side(spec, study, learner)
        default = learner.default_grid()
        grids = [simplest_first({**grid, **default}) for grid in spec.grids or [spec.grid]]
        for grid in grids:
            _check_axes(list(grid), formula.placeholders, learner)
        terms: dict[str, Terms] = {}
        designs: dict[Hashable, int] = {}
        candidates = []
        for params in points_of(grids, spec.draws, Stream(str(study.seed)).child(f"draws/{name}")):
            filled = {axis: params[axis] for axis in formula.placeholders}
            if (key := repr(filled)) not in terms:
                terms[key] = formula.terms(table, dot, filled, study.functions)
            point = learner.point(
                {axis: value for axis, value in params.items() if axis not in filled}
            )
            design = key, point.screen, point.pca, point.missing_indicators
            candidates.append(
                Candidate(name, params, terms[key], point, designs.setdefault(design, len(designs)))
            )
        for right_side in terms.values():
            if right_side.evidence and "scorecard" not in learner.family.keys:
                raise StudyError(
                    "has `woe()`, which needs a binomial response. For bands of another kind, "
                    "write `cut(x, quantile(x), include.lowest = TRUE)`."
                )
            learner.check(
                right_side, [one.settings for one in candidates if one.terms is right_side]
            )
    except FormulaError as error:
        raise (FormulaError(f"In model `{name}`: {error}") if spec.right_side else error) from None
    except StudyError as error:
        raise _about(name, error) from None
    filled_in = spec.model_copy(update={"grid": merged(grids), "grids": spec.grids and grids})
    return Model(name, filled_in, learner, candidates, list(terms.values()))


def _about(name: str, error: StudyError) -> StudyError:
    joint = "" if str(error)[0].islower() else ":"
    return type(error)(f"Model `{name}`{joint} {error}")


def _right_side(spec: ModelSpec, study: StudySpec, learner: Learner[Any]) -> Formula:
    if not learner.uses_formula:
        if spec.formula or spec.screen or spec.pca or {"screen", "pca"} & set(spec.grid):
            raise StudyError("uses no predictors, so it takes no `formula`, `screen` or `pca`.")
        return parse(spec.right_side or "~ 1")
    formula = parse(spec.formula or study.formula)
    ours = parse(study.formula).response if spec.formula and formula.response else formula.response
    if formula.response and ours and formula.response.text != ours.text:
        raise StudyError(
            f"has the response `{formula.response.text}`, but every model is scored on the "
            f'study\'s, `{ours.text}`. Give only the right side, as "~ …".'
        )
    return formula


def _check_axes(axes: list[str], placeholders: Sequence[str], learner: Learner[Any]) -> None:
    parameters = learner.parameters()
    for name in placeholders:
        if name in parameters:
            raise StudyError(
                f"has `{{{name}}}` in its formula and a parameter of that name. Rename the"
                " placeholder."
            )
        if name not in axes:
            raise StudyError(
                f"has `{{{name}}}` in its formula but no values for it. "
                f"Add them to its `grid`, as {name} = [1, 2, 3]."
            )
    for name in axes:
        if name not in parameters and name not in placeholders:
            known = [*placeholders, *parameters]
            raise StudyError(
                f"has the grid axis `{name}`, which is neither a `{{{name}}}` in its formula nor "
                f"a parameter.{respelling(name, known) or f' It can tune {listing(known, 12)}.'}"
            )
        if parameters.get(name) and not learner.spec.grids:
            raise StudyError(f"gives `{name}` both directly and in its grid. Keep one.")
