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
from nestreport.data.table import Floats, Rows, Table
from nestreport.errors import DataError, FitError, RecordError, listing
from nestreport.families.catalogue import outputs_of
from nestreport.formula import Designer, Lag
from nestreport.inference.limits import scales_of, with_limits
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import Outputs, blank
from nestreport.metrics.outputs import stacked as stacked_outputs
from nestreport.models.base import Features, Fit, Learner, Sample
from nestreport.models.catalogue import learner_for
from nestreport.models.imputation import ImputedFit, restore_fit
from nestreport.models.recursion import Inputs, RecursiveFit
from nestreport.models.reduction import restore_encoding
from nestreport.models.series import SeriesLearner
from nestreport.planning.outcome import code_outcome
from nestreport.planning.prepare import response_of
from nestreport.planning.sample import coded, log_exposure, missing_cells, with_lags
from nestreport.record.descriptions import DataInfo
from nestreport.record.files import damaged
from nestreport.record.model import Limits, StoredModel
from nestreport.reuse.new_data import NewData, far_outside, poorly_imputed
from nestreport.reuse.periods import continued
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Layout
from nestreport.threads import one_blas_thread
from nestreport.words import Message, say

_GIVE_HISTORY = " Give the earlier rows as `history` (--history FILE)."


class CannotPredictError(DataError):
    """Its argument is the cause, which holds for a benchmark too."""

    def __str__(self) -> str:
        return f"The final model cannot predict these rows: {self.args[0]}"


@dataclass(frozen=True, eq=False)
class Predictor:
    study: StudySpec
    stored: StoredModel
    developed: Reading | DataInfo
    live_fit: Fit | None = None  # needed only by a fit with no plain form
    options: dict[str, Any] = field(default_factory=dict)  # `[read]` keys for the new files
    intervals: bool = True  # whether the limits are wanted, if the study has any
    update: bool = False  # whether a model of a series starts from the end of the history

    @property
    def outputs(self) -> Outputs:
        return outputs_of(self.study) if self.intervals else self.learner.outputs

    @property
    def _imputes(self) -> bool:
        return self.study.imputes and self.learner.is_fitted

    @property
    def _updates(self) -> bool:
        return self.update and isinstance(self.learner, SeriesLearner)

    @cached_property
    def _fed(self) -> list[Lag]:
        """The lags that take the model's own forecasts."""
        own = response_of(self.study).columns if self.study.recursive else ()
        return [Lag(*lag) for lag in self.stored.lags if lag[0] in own]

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
        responses = response_of(self.study).columns if self._updates else ()
        return new.read(source, [*also, *responses], labels or {})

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
            features, origins = self._features(new, history)
        seen = features
        if self._fed:  # an offset may hold a forecast
            fit = self._fit(features, origins, new.n_rows)
            predicted = stacked_outputs(self.learner.outputs, fit.predict(features))[0]
            features = replace(features, rows=features.rows[~np.isnan(predicted)])
            seen = fit.as_predicted(features)
        if seen.offset is None:
            return None
        exposure = np.full(new.n_rows, np.nan)
        exposure[features.rows] = np.exp(seen.offset)
        return exposure

    def _features(self, new: Table, history: Table | None) -> tuple[Features, Rows | None]:
        """The rows that can be predicted; and each series' origin, if there are periods."""
        sample, origin, origins = self._sample(new, history)
        usable = self._usable(sample, new.n_rows, origins)
        rows = usable.nonzero()[0]
        designer = Designer(sample.table, impute=self._imputes, functions=self.study.functions)
        encoding = restore_encoding(designer, self.stored.design)
        exposure = log_exposure(self.study, sample.table, usable)
        return Features(replace(sample, log_exposure=exposure), encoding, rows, origin), origins

    def _predict(self, new: Table, history: Table | None) -> Floats:
        features, origins = self._features(new, history)
        predicted = blank(outputs := self.learner.outputs, new.n_rows)
        try:
            with one_blas_thread():
                fit = self._fit(features, origins, new.n_rows)
                noted = len(fit.notes.get(0, ()))
                predicted[features.rows] = stacked_outputs(outputs, fit.predict(features))[0]
            if self._fed and fit.failures:
                raise FitError(fit.failures[0])
        except FitError as error:
            remedy = _GIVE_HISTORY * self.learner.uses_history
            raise CannotPredictError(f"{error}.{remedy}") from None
        for note, count in Counter(fit.notes.get(0, ())[noted:]).items():
            _warn(say("new_data.of_series", count=count, note=note))
        seen = fit.as_predicted(_without_stranded(features, predicted) if self._fed else features)
        rows, encoding = seen.rows, seen.encoding
        lagged = (name for name, periods in self.stored.lags if periods)
        read = dict.fromkeys([*self.stored.predictors, *lagged])
        for message in far_outside(self.stored, features.sample.table, read):
            _warn(message)
        for message in poorly_imputed(self.stored, new):
            _warn(message)
        for factor, count in encoding.unseen(rows).items():
            rule = "estimator" if self.learner.raw_columns else "woe" * ("woe(" in factor)
            _warn(say("new_data.new_level", count=count, factor=factor, rule=rule))
        if count := encoding.extrapolated(rows):
            _warn(say("new_data.extrapolated", count=count))
        if self.outputs == outputs:
            return predicted
        return self._with_limits(predicted, features.sample.layout, origins)

    def _with_limits(self, predicted: Floats, layout: Layout, origins: Rows | None) -> Floats:
        rows, levels = np.arange(len(predicted)), self.study.prediction_intervals
        limits = self.stored.limits or Limits(
            half_widths=[[None] for _ in levels], by_step=False, scales={}
        )
        steps = np.ones(len(rows), dtype=np.intp)
        if limits.by_step and origins is not None:
            steps = _steps(layout, origins)[rows]
        scales = scales_of(limits, layout.groups, rows)
        bounded = with_limits(predicted, limits, self.study, steps, scales)
        lacking, reach = np.isnan(bounded[:, -1]) > np.isnan(predicted), len(limits.half_widths[0])
        if far := int((lacking & (steps > reach)).sum()):
            _warn(say("new_data.beyond_limits", count=far, reach=reach))
        if lacking.sum() > far:
            _warn(say("new_data.few_errors"))
        return bounded

    def _fit(self, features: Features, origins: Rows | None, n_new: int) -> Fit:
        fit, stored, study = self._developed_fit(), self.stored, self.study
        if self.update and isinstance(self.learner, SeriesLearner) and stored.fit:
            later = replace(features, rows=self._observed(features.sample, n_new))
            each = fit.paired(later) if isinstance(fit, ImputedFit) else [(fit, later)]
            states = [self.learner.updated(one.state() or {}, rows) for one, rows in each]
            fits = [self.learner.restore(state) for state in states]
            fit = replace(fit, fits=fits) if isinstance(fit, ImputedFit) else fits[0]
        if not self._fed:
            return fit
        if not (back := response_of(study).inverse(features.sample.table, study.functions)):
            raise FitError(f"`{self._fed[0].column}` has values unlike those it was developed on")
        columns = [*stored.predictors, *(stored.imputed or [])]
        inputs = Inputs(columns, [Lag(*lag) for lag in stored.lags], self._may_lack)
        return RecursiveFit(fit, 1, inputs, back, origins=origins)

    @cached_property
    def _may_lack(self) -> set[str]:
        """The predictors whose gaps are filled, or taken as they are."""
        missing, is_raw = self.study.missing, self.learner.raw_columns
        if missing == "multiple" and not is_raw:
            return {*(self.stored.imputed or []), *self.stored.may_be_missing}
        fills = self._imputes or (is_raw and missing != "drop")
        return set(self.stored.predictors if fills else self.stored.may_be_missing)

    def _observed(self, sample: Sample, n_new: int) -> Rows:
        """The history's rows that have a response and every input."""
        stored, known = self.stored, ~np.isnan(sample.outcomes.observed)
        names = [name for name in stored.kinds if name not in self._may_lack]
        names += [Lag(*lag).name for lag in stored.lags]
        for cells in missing_cells(sample.table, names, known).values():
            known &= ~cells
        if not len(rows := known[n_new:].nonzero()[0]):
            raise FitError("no row of `history` has a response and all of the model's inputs")
        return rows + n_new

    def _developed_fit(self) -> Fit:
        if self.stored.fit is not None:
            return restore_fit(self.learner, self.stored.fit)
        if self.live_fit is None:
            raise RecordError(
                f"The final model, `{self.stored.model}`, is not stored, since that would take a "
                "pickle. Give the development data, with --data or `load(folder, data=...)`, and "
                "it is fitted again."
            )
        return self.live_fit

    def _sample(self, new: Table, history: Table | None) -> tuple[Sample, int | None, Rows | None]:
        """The new rows, then the history's, with lags built; and the last period observed.

        Last comes the period that each series' forecasts start from.
        """
        study, stored = self.study, self.stored
        needed = [
            *stored.predictors,
            study.exposure,
            *([study.time, study.group] if stored.periods else []),
        ]
        _require(new, [name for name in needed if name], "new data")
        if not stored.periods or not study.time:
            nothing = np.full(new.n_rows, np.nan)
            return Sample(new, Outcomes(nothing, nothing), Layout(new.n_rows), None), None, None

        lags = [Lag(column, periods) for column, periods in stored.lags]
        past = [study.time, study.group, *(lag.column for lag in lags)]
        _require(
            history or new,
            [name for name in past if name],
            "history" if history else "new data (give `history`?)",
        )
        parts = [new, *([history] if history else [])]
        response, reads_responses = response_of(study), self.learner.uses_history or self._updates
        names = [*stored.kinds, *response.columns * self._updates]
        table = Table({k: stacked(k, parts) for k in names}, sum(part.n_rows for part in parts))
        is_series = self.learner.uses_history or self.learner.needs_origin
        reach = None if is_series else max((back for _, back in stored.lags), default=0)
        periods, last_developed = continued(study, stored, table[study.time], new.n_rows, reach)
        layout = Layout(table.n_rows, coded(table, study.group), periods)
        # Where a row is in both, the history's stands for it.
        keys = periods.codes + len(periods.labels) * (layout.groups.codes if layout.groups else 0)
        sources = np.ones(table.n_rows, dtype=bool)
        sources[: new.n_rows] = ~np.isin(keys[: new.n_rows], keys[new.n_rows :])
        outcomes = Outcomes(np.full(table.n_rows, np.nan), np.ones(table.n_rows))
        if reads_responses and history:
            _require(history, response.columns, "history")
        if reads_responses and not np.isnan(table[response.columns[0]].values).all():
            unweighted = study.model_copy(update={"weights": None})
            outcomes = code_outcome(unweighted, response, table).values
            outcomes = replace(outcomes, observed=outcomes.observed.copy())
            # With `lead`, a new row's response is known by the time later ones are predicted.
            outcomes.observed[: new.n_rows][~sources[: new.n_rows] | (not study.lead)] = np.nan
        origin = int(periods.codes[new.n_rows :].max()) if history else last_developed
        is_stuck = self.learner.needs_origin and not self._updates
        if is_stuck and origin > last_developed:
            _warn(say("new_data.not_updated", period=periods.labels[last_developed]))
        moves = (reach or is_series) and not is_stuck
        origins = np.full(layout.series.max() + 2, origin if moves else last_developed)
        if history and (self._fed or reads_responses):
            known = ~np.isnan(table[response.columns[0]].values)
            known[: new.n_rows] = False
            latest = np.full(len(origins), -1)
            np.maximum.at(latest, layout.series[known], periods.codes[known])
            origins = np.where(latest < 0, origins, latest)
        sample = Sample(with_lags(table, layout, lags, sources), outcomes, layout, None)
        return sample, origin, origins

    def _usable(self, sample: Sample, n_new: int, origins: Rows | None) -> NDArray[np.bool_]:
        study, stored = self.study, self.stored
        usable = np.arange(sample.table.n_rows) < n_new
        roles = [name for name in study.roles.values() if name in stored.kinds]
        needed = [name for name in stored.predictors if name not in self._may_lack]
        missing = missing_cells(sample.table, [*roles, *needed], usable)
        leaves_out = study.missing != "error" or stored.model in study.benchmarks
        if missing and study.missing != "drop" and (self.learner.is_fitted or not leaves_out):
            raise DataError(
                f"The new data have missing values in {listing(f'`{name}`' for name in missing)}, "
                "and the study had no way to fill them. Fill them in or remove those rows."
            )
        steps = _steps(sample.layout, origins) if origins is not None else 0
        for lag in (Lag(*pair) for pair in stored.lags):
            is_read = (lag not in self._fed) | (steps <= lag.periods)
            missing |= missing_cells(sample.table, [lag.name], usable & is_read)
        for cells in missing.values():
            usable &= ~cells
        if missing:
            text = say(
                "new_data.unpredicted",
                count=n_new - int(usable.sum()),
                rows=n_new,
                lacking=list(missing),
                has_lags=any(Lag(*lag).name in missing for lag in stored.lags),
            )
            if not usable.any():
                raise DataError(str(text))
            _warn(text)
        return usable


def _steps(layout: Layout, origins: Rows) -> Rows:
    return np.asarray(layout.require_periods().codes - origins[layout.series])


def _without_stranded(features: Features, predicted: Floats) -> Features:
    """Less the rows whose recursive forecast needs one for a period that has none."""
    stranded = np.isnan(predicted[features.rows])
    text = say("new_data.stranded", count=stranded.sum(), rows=len(predicted))
    if stranded.all():
        raise DataError(str(text))
    if stranded.any():
        _warn(text)
    return replace(features, rows=features.rows[~stranded])


def _warn(message: Message) -> None:
    warnings.warn(message.worded(), stacklevel=6)


def _require(table: Table, names: Sequence[str], what: str) -> None:
    if absent := [f"`{name}`" for name in dict.fromkeys(names) if name not in table]:
        raise DataError(f"The final model needs {listing(absent)} in the {what}.")
