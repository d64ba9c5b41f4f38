"""A model that is given whole, and learns nothing from any training set."""

from collections.abc import Sequence

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError, StudyError, counted, listing
from nestreport.families.target import BOUNDS
from nestreport.formula import Terms
from nestreport.metrics.outputs import MEAN
from nestreport.models.base import Features, Fit, Learner, State, Training
from nestreport.spec.fixed import Fixed
from nestreport.spec.study import StudySpec
from nestreport.words import Text, say

ROUNDED_TO = 0.01  # a probability, in a vendor's file
_REMEDIES = {
    "logit": "Divide percentages by 100, wrap log odds in plogis(), or give points as `score`",
    "log": "Wrap a linear predictor in exp()",
}


def _rows(rows: Rows, values: Floats) -> str:
    return f"{counted(len(rows), 'row')} (first, {values[0]:g} in row {rows[0] + 1})"


class FixedFit(Fit):
    def __init__(self, learner: "FixedLearner") -> None:
        self.learner = learner

    def predict(self, features: Features) -> dict[str, Floats]:
        """NaN for a row that lacks an input."""
        learner, table, rows = self.learner, features.sample.table, features.rows
        known = np.ones(len(rows), dtype=bool)
        for leaf in features.encoding.terms.leaves:
            known &= ~np.isnan(table[leaf.detail].values[rows])
        columns = features.encoding.matrix(rows[known]).T
        computed = dict(zip(learner.spec.expressions, columns, strict=True))
        values = np.full((len(learner.given), len(rows)), np.nan)
        for at, given in enumerate(learner.given.values()):
            values[at, known] = computed[given] if isinstance(given, str) else given
        if not learner.ranks_only:
            self._check_scale(values, rows)
        return dict(zip(learner.given, values[:, None], strict=True))

    def _check_scale(self, values: Floats, rows: Rows) -> None:
        family = self.learner.family
        low, high = BOUNDS[family.link]
        for one in values:
            if (outside := (one < low) | (one > high)).any():
                rule = f"outside {low:g} to {high:g}" if np.isfinite(high) else "negative"
                raise FitError(
                    f"its `prediction` is {rule} in {_rows(rows[outside], one[outside])}."
                    f" {_REMEDIES[family.link]}"
                )
        falls = (np.diff(values, axis=0) < -ROUNDED_TO).any(axis=0)
        if self.learner.study.risk_times[1:] and falls.any():
            raise FitError(
                "its risk falls from one risk time to the next in "
                f"{_rows(rows[falls], values[-1, falls])}. Give the risk of the event by each "
                "time, which is 1 less the chance of surviving to it"
            )
        totals = values.sum(axis=0)
        if family.classes and (off := abs(totals - 1) > len(values) * ROUNDED_TO / 2).any():
            raise FitError(
                f"its probabilities do not add up to 1 in {_rows(rows[off], totals[off])}."
                " Divide each by their sum"
            )

    def state(self) -> State:
        return {}


class FixedLearner(Learner[Fixed]):
    uses_formula = False
    is_fitted = False

    def __init__(self, spec: Fixed, study: StudySpec) -> None:
        super().__init__(spec, study)
        self.ranks_only = spec.score is not None
        self.given = self._by_output()

    def _by_output(self) -> dict[str, str | float]:
        outputs, given = self.family.outputs, self.spec.prediction
        if self.spec.score is not None:
            return dict.fromkeys(outputs, self.spec.score)
        assert given is not None
        if not outputs[1:]:
            if isinstance(given, dict):
                raise StudyError("predicts one value a row, so `prediction` is one expression.")
            return {outputs[0]: given}
        keys = {name.removeprefix(f"{MEAN}_"): name for name in outputs}
        if not isinstance(given, dict) or given.keys() != keys.keys():
            example = listing((f'"{key}" = "…"' for key in keys), 12)
            raise StudyError(
                f"needs one expression for each of the study's {len(keys)} predictions, as in "
                f"prediction = {{ {example.replace(' and ', ', ')} }}."
            )
        return {name: given[key] for key, name in keys.items()}

    def parameters(self) -> dict[str, bool]:
        return {}

    def check(self, terms: Terms, points: Sequence[Fixed]) -> None:
        for part in terms.parts:
            if part.op == "positions":
                raise StudyError(
                    f"needs a number, but `{part.args[0].text}` is text. Check how the column is "
                    'read, or compare it with a value, as in 0.4 * (sex == "male").'
                )
            if part.learned:
                raise StudyError(
                    f"is never fitted, but `{part.text}` would learn from each training set. Write "
                    "out the published constants, as in (age - 60) / 10."
                )
        is_whole = all(label.startswith("as.numeric(") for label in terms.labels)
        if len(terms.fixed) != len(self.spec.expressions) or terms.offsets or not is_whole:
            raise StudyError(
                "needs whole expressions, with their brackets in pairs. Where two are the same, "
                "write them alike."
            )

    def describe(self) -> Text:
        return say("fixed.phrase", is_score=self.ranks_only)

    def details(self) -> Text:
        given = self.spec.score or self.spec.prediction
        exposure = None if self.ranks_only else self.study.exposure
        return say("fixed.details", given=given, is_score=self.ranks_only, exposure=exposure)

    def fit(self, training: Training, points: Sequence[Fixed]) -> Fit:
        return FixedFit(self)

    def restore(self, state: State) -> Fit:
        return FixedFit(self)
