"""Generalized additive models: mixed models in which each smooth's curves are random effects."""

from collections.abc import Iterator, Sequence

import numpy as np

from nestreport.errors import StudyError
from nestreport.formula import Terms
from nestreport.formula.smooths import Smooth
from nestreport.models.base import Training
from nestreport.models.mixed import Curve, MixedLearner
from nestreport.spec.models import ModelSpec
from nestreport.words import Text, say


class GAMLearner(MixedLearner):
    learned: tuple[Text, ...] = (say("learned.smoothing"),)
    is_restricted = True
    _has_groups = False

    def check(self, terms: Terms, points: Sequence[ModelSpec]) -> None:
        if not terms.smooths:
            raise StudyError('has no smooth. Add one such as s(x), or use `type = "glm"`.')
        if any(point.screen or point.pca for point in points):
            raise StudyError("has smooths, whose columns `screen` and `pca` would break up.")
        self._check_effects(terms)
        if terms.random_effects:
            self._has_groups, self.learned = True, GAMLearner.learned + MixedLearner.learned

    def describe(self) -> Text:
        return say("effects.gam", link=self.family.link)

    def details(self) -> Text:
        link, weighted = self.family.link, bool(self.study.weights)
        return say("effects.gam_details", link=link, weighted=weighted, grouped=self._has_groups)

    def _curves(self, training: Training) -> Iterator[Curve]:
        terms, encoding = training.terms, training.encoding
        owners = np.array(encoding.term_of_column)
        unclaimed = {label: position for position, label in enumerate(terms.labels)}
        for position, term in enumerate(terms.products):
            at = next((j for j, (_, expr) in enumerate(term) if expr in terms.smooths), None)
            if at is None:
                continue
            label, by = term[at].label, term[:at] + term[at + 1 :]
            smooth: Smooth = term[at].expr.detail
            own = np.flatnonzero(owners == position)  # the first variable's columns vary fastest
            curves = own.reshape(smooth.width(), -1).T if at else own.reshape(-1, smooth.width())
            levels: Sequence[str | None] = [None]
            if by and by[0].expr.kind == "label":
                levels = encoding.levels(by[0].expr)
                if by[0].expr.op == "coded" and by[0].expr.detail.scheme == "Poly":
                    # An ordered factor's smooths are differences from its first level, as in mgcv.
                    levels, curves = levels[1:], curves[1:]
            elif by and by[0].label in unclaimed:
                # mgcv counts a numeric `by`'s own column as part of the smooth.
                curves = np.append(own, np.flatnonzero(owners == unclaimed.pop(by[0].label)))[None]
            for level, columns in zip(levels, curves, strict=True):
                penalized = columns[1 : smooth.width() * smooth.is_penalized]
                yield Curve(label, level, columns, penalized)
