"""The final model, stored as plain data and applied to new rows."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nestreport.data import Reading
from nestreport.data.stacking import stacked
from nestreport.data.table import Floats, Table
from nestreport.errors import DataError, FitError, RecordError, counted, listing
from nestreport.formula import Designer, Lag
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import blank
from nestreport.metrics.outputs import stacked as stacked_outputs
from nestreport.models.base import Features, Fit, Learner, Sample
from nestreport.models.catalogue import learner_for
from nestreport.models.reduction import restore_encoding
from nestreport.planning.outcome import code_outcome
from nestreport.planning.prepare import response_of
from nestreport.planning.sample import coded, log_exposure, missing_cells, with_lags
from nestreport.record.descriptions import DataInfo
from nestreport.record.files import damaged
from nestreport.record.model import StoredModel
from nestreport.reuse.new_data import NewData, far_outside
from nestreport.reuse.periods import continued
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Layout
from nestreport.threads import one_blas_thread

_GIVE_HISTORY = " Give the earlier rows as `history` (--history FILE)."


@dataclass(frozen=True, eq=False)
class Predictor:
    study: StudySpec
    stored: StoredModel
    developed: Reading | DataInfo
    live_fit: Fit | None = None  # needed only by a fit with no plain form
    options: dict[str, Any] = field(default_factory=dict)  # `[read]` keys for the new files

    @cached_property
    def learner(self) -> Learner[Any]:
        return learner_for(
            (self.study.benchmarks | self.study.models)[self.stored.model], self.study
        )

    def read(
        self,
        source: Any,
        also: Sequence[str] = (),
        labels: Mapping[str, Sequence[str]] | None = None,
    ) -> Reading:
        new = NewData(self.study, self.stored, self.developed, self.options)
        return new.read(source, also, labels or {})

    def predict(self, new: Table, history: Table | None = None) -> Floats:
        """NaN, with a warning, for a row that the study itself would have excluded."""
        try:
            return self._predict(new, history)
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
            if self.live_fit:
                raise
            raise damaged("The stored model", f"{error!r:.200}") from error

    def exposure(self, new: Table, history: Table | None) -> Floats | None:
        """Each row's, whether given as `exposure` or as an offset."""
        if self.learner.family.link != "log":
            return None
        with warnings.catch_warnings(action="ignore"):  # predicting gives the same ones
            features = self._features(new, history)
        if features.offset is None:
            return None
        exposure = np.full(new.n_rows, np.nan)
        exposure[features.rows] = np.exp(features.offset)
        return exposure

    def _features(self, new: Table, history: Table | None) -> Features:
        sample, origin = self._sample(new, history)
        usable = self._usable(sample, new.n_rows)
        rows = usable.nonzero()[0]
        designer = Designer(
            sample.table, impute=self.study.missing == "impute", functions=self.study.functions
        )
        encoding = restore_encoding(designer, self.stored.design)
        exposure = log_exposure(self.study, sample.table, usable)
        return Features(
            Sample(sample.table, sample.outcomes, sample.layout, exposure), encoding, rows, origin
        )

    def _predict(self, new: Table, history: Table | None) -> Floats:
        features = self._features(new, history)
        rows, encoding = features.rows, features.encoding
        predicted = blank(outputs := self.learner.outputs, new.n_rows)
        fit = self._fit()
        noted = len(fit.notes.get(0, ()))
        try:
            with one_blas_thread():
                predicted[rows] = stacked_outputs(outputs, fit.predict(features))[0]
        except FitError as error:
            remedy = _GIVE_HISTORY * self.learner.uses_history
            raise DataError(
                f"The final model cannot predict these rows: {error}.{remedy}"
            ) from None
        for note, count in Counter(fit.notes.get(0, ())[noted:]).items():
            _warn(f"For {count:,} of the series, {note}.")
        read = dict.fromkeys([*self.stored.predictors, *(name for name, _ in self.stored.lags)])
        for message in far_outside(self.stored, features.sample.table, read):
            _warn(str(message))
        for factor, count in encoding.unseen(rows).items():
            got = (
                "a missing value"
                if self.learner.raw_columns
                else "a weight of evidence of 0"
                if "woe(" in factor
                else "the average over its known levels"
            )
            _warn(f"{counted(count, 'row')} with a new level of {factor} got {got}.")
        if count := encoding.extrapolated(rows):
            _warn(
                f"A spline was extrapolated beyond its training range for {counted(count, 'row')}."
            )
        return predicted

    def _fit(self) -> Fit:
        if self.stored.fit is not None:
            return self.learner.restore(self.stored.fit)
        if self.live_fit is None:
            raise RecordError(
                f"The final model, `{self.stored.model}`, is not stored, since that would take a "
                "pickle. Give the development data, with --data or `load(folder, data=...)`, and "
                "it is fitted again."
            )
        return self.live_fit

    def _sample(self, new: Table, history: Table | None) -> tuple[Sample, int | None]:
        """The new rows, then the history's, with lags built; and the last period observed."""
        study, stored = self.study, self.stored
        needed = [
            *stored.predictors,
            study.exposure,
            *([study.time, study.group] if stored.periods else []),
        ]
        _require(new, [name for name in needed if name], "new data")
        if not stored.periods or not study.time:
            nothing = np.full(new.n_rows, np.nan)
            return Sample(new, Outcomes(nothing, nothing), Layout(new.n_rows), None), None

        lags = [Lag(column, periods) for column, periods in stored.lags]
        past = [study.time, study.group, *(lag.column for lag in lags)]
        _require(
            history or new,
            [name for name in past if name],
            "history" if history else "new data (give `history`?)",
        )
        parts = [new, *([history] if history else [])]
        table = Table(
            {name: stacked(name, parts) for name in stored.kinds},
            sum(part.n_rows for part in parts),
        )
        is_series = self.learner.uses_history or self.learner.needs_origin
        reach = None if is_series else max(back for _, back in stored.lags)
        periods, last_developed = continued(study, stored, table[study.time], new.n_rows, reach)
        layout = Layout(table.n_rows, coded(table, study.group), periods)
        # Where a row is in both, the history's stands for it.
        keys = periods.codes + len(periods.labels) * (layout.groups.codes if layout.groups else 0)
        sources = np.ones(table.n_rows, dtype=bool)
        sources[: new.n_rows] = ~np.isin(keys[: new.n_rows], keys[new.n_rows :])
        outcomes = Outcomes(np.full(table.n_rows, np.nan), np.ones(table.n_rows))
        response = response_of(study)
        if self.learner.uses_history and history:
            _require(history, response.columns, "history")
        if self.learner.uses_history and not np.isnan(table[response.columns[0]].values).all():
            unweighted = study.model_copy(update={"weights": None})
            outcomes = code_outcome(unweighted, response, table).values
            outcomes = replace(outcomes, observed=outcomes.observed.copy())
            # With `lead`, a new row's response is known by the time later ones are predicted.
            outcomes.observed[: new.n_rows][~sources[: new.n_rows] | (not study.lead)] = np.nan
        origin = int(periods.codes[new.n_rows :].max()) if history else last_developed
        if self.learner.needs_origin and origin > last_developed:
            _warn(
                f"The forecasts start from {periods.labels[last_developed]}, where the development"
                " data end; `history` does not update them. For that, run the study on the newer"
                " data."
            )
        return Sample(with_lags(table, layout, lags, sources), outcomes, layout, None), origin

    def _usable(self, sample: Sample, n_new: int) -> NDArray[np.bool_]:
        study, stored = self.study, self.stored
        usable = np.arange(sample.table.n_rows) < n_new
        roles = [name for name in study.roles.values() if name in stored.kinds]
        may_lack = study.missing == "impute" or (
            self.learner.raw_columns and study.missing != "drop"
        )
        needed = [name for name in stored.predictors if name not in stored.may_be_missing]
        missing = missing_cells(sample.table, [*roles, *needed * (not may_lack)], usable)
        if missing and study.missing != "drop":
            raise DataError(
                f"The new data have missing values in {listing(f'`{name}`' for name in missing)}, "
                "and the study had no way to fill them. Fill them in or remove those rows."
            )
        missing |= missing_cells(sample.table, [Lag(*lag).name for lag in stored.lags], usable)
        for cells in missing.values():
            usable &= ~cells
        if missing:
            text = (
                f"{counted(n_new - int(usable.sum()), 'row')} of {n_new:,} cannot be predicted, for"
                f" want of {listing(missing)}."
            )
            text += _GIVE_HISTORY * any(Lag(*lag).name in missing for lag in stored.lags)
            if not usable.any():
                raise DataError(text)
            _warn(text)
        return usable


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=6)


def _require(table: Table, names: Sequence[str], what: str) -> None:
    if absent := [f"`{name}`" for name in dict.fromkeys(names) if name not in table]:
        raise DataError(f"The final model needs {listing(absent)} in the {what}.")
