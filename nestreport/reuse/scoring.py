"""Other data, scored by the run's own methods as if they were one more outer test set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nestreport.data.table import Column, Floats, Mask, Rows, Table
from nestreport.errors import StudyError
from nestreport.families.measures import measures_of
from nestreport.inference.calibration import calibration
from nestreport.inference.comparisons import compare
from nestreport.inference.diagnostics import diagnose
from nestreport.inference.estimates import estimate, unknown
from nestreport.inference.every_measure import metric_comparisons
from nestreport.inference.limits import transformed_back
from nestreport.inference.outer import Fold, OuterPredictions, Rules
from nestreport.inference.ratings import ratings
from nestreport.inference.stability import shift
from nestreport.inference.tables import fixed_kinds
from nestreport.metrics.forecast import Past
from nestreport.metrics.held_out import held_out
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.planning.prepare import response_of
from nestreport.record.assessment import Scores
from nestreport.record.base import PROCEDURE
from nestreport.record.diagnostics import Diagnostics, Shift
from nestreport.record.drivers import Rating
from nestreport.record.model import Baseline
from nestreport.record.results import Estimate, Scored
from nestreport.record.schema import Run
from nestreport.recording.baseline import output_columns
from nestreport.recording.development import row_hashes
from nestreport.spec.scorecard import Scorecard
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded, Layout
from nestreport.words import Message, Text, say


@dataclass(frozen=True, eq=False)
class Tested:
    """Every array has an entry for each row read."""

    run: Run
    study: StudySpec
    baseline: Baseline
    table: Table
    layout: Layout  # with only the columns that an interval may take as independent
    outcomes: Outcomes | None
    predicted: Floats
    benchmarks: Mapping[str, Floats | Text]  # or why one has no predictions
    exposure: Floats | None
    is_predicted: Mask
    is_scored: Mask

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """Censoring weights come from these rows: another cohort is censored in its own way."""
        study, stored = self.study, self.run.tables["development"]
        if study.censoring:
            study = study.model_copy(update={"censoring": "test"})
        weighted = bool(study.weights) or "trials" in stored
        return measures_of(study, weighted=weighted, past=self._past())

    def _past(self) -> Past | None:
        """For the development rows and then these, whose series are matched by their hashes."""
        study, stored, new = (
            self.study,
            self.run.tables["development"],
            np.full(self.table.n_rows, -1),
        )
        if "previous_row" not in stored:
            return None
        previous = pd.Index(stored["row"]).get_indexer(pd.Index(stored["previous_row"]))
        previous = np.concatenate([previous, new])
        if study.mase_scale != "series" or not study.group:
            return Past(previous, np.zeros_like(previous))
        if study.group in self.table:
            new = row_hashes(self.table, [study.group], self.run.record.data.fingerprint)
        return Past(previous, np.unique([*stored["group_hash"], *new], return_inverse=True)[1])

    @cached_property
    def _after_development(self) -> Outcomes:
        assert self.outcomes is not None
        stored, names = self.run.tables["development"], ("response", "weight", *self.outcomes.extra)
        columns = {name: stored[name].to_numpy(np.float64) for name in names}
        developed = Outcomes(columns.pop("response"), columns.pop("weight"), columns)
        return Outcomes.join([developed, self.outcomes])

    @cached_property
    def outer(self) -> OuterPredictions:
        return self._outer(self.is_scored.nonzero()[0], is_part=False)

    def _outer(self, rows: Rows, *, is_part: bool) -> OuterPredictions:
        """What a measure learns from training rows, it learns from the final model's."""
        stored = self.run.tables["development"]
        train = stored["final"].to_numpy().nonzero()[0]

        def among_rows(coded: Coded | None) -> Coded | None:
            # One group's or one period's figures take it as given, and vary with its rows.
            if not coded or (is_part and not np.ptp(coded.codes[rows])):
                return None
            return coded.take(rows)

        final = {PROCEDURE: self.predicted, self.run.record.final.model: self.predicted}
        every = final | {k: v for k, v in self.benchmarks.items() if isinstance(v, np.ndarray)}
        return OuterPredictions(
            folds=[Fold(0, 0, len(train), slice(0, len(rows)))],
            keeps=frozenset(self.run.record.protocol.outer.keeps),
            rows=rows,
            outcomes=held_out(
                self._after_development, lambda: train, len(stored) + rows, self.measures.values()
            ),
            predicted={name: predicted[rows] for name, predicted in every.items()},
            groups=among_rows(self.layout.groups),
            periods=among_rows(self.layout.periods),
            steps=None,
            exposure=None if self.exposure is None else self.exposure[rows],
            **fixed_kinds(self.run.record.model_info),
            rules=Rules(comparison_method=self.run.record.study["comparison_method"]),
        )

    def scores(self, label: str | None = None, among: Mask | bool = True) -> Scores:
        """Of all rows with every diagnostic, or of a labelled part with calibration alone."""
        predicted, rows = (
            (mask & among).nonzero()[0] for mask in (self.is_predicted, self.is_scored)
        )
        basis = say("assessments.stability_basis", held_out=self.baseline.held_out)
        moved = {"stability": self.shifts(predicted), "stability_basis": basis}
        found = Scores(
            label=label,
            rows_predicted=len(predicted),
            rows_scored=len(rows),
            metrics={},
            diagnostics=Diagnostics.model_validate(moved),
        )
        if not len(rows):
            return found
        study, loss = self.study, next(iter(self.measures.values()))
        final = self.run.record.final.model
        if label is None:
            outer = self.outer
            present = (name for name in study.subgroups if name in self.table)
            subgroups = {name: Coded(*self.table[name].codes()).take(rows) for name in present}
            diagnostics = diagnose(outer, study, loss, subgroups)
            diagnostics.by_model.pop(final, None)  # which are the procedure's
        else:
            outer = self._outer(rows, is_part=True)
            diagnostics = Diagnostics(calibration=calibration(outer, study))
        metrics = self._estimates(outer, final)
        benchmarks = {name: Scored.of(self._estimates(outer, name)) for name in self.benchmarks}
        rivals = [name for name, one in benchmarks.items() if one.value is not None]
        pairs = [(final, name) for name in rivals if metrics[loss.name].value is not None]
        others = {} if label else benchmarks
        return found.model_copy(
            update={
                "metrics": metrics,
                "benchmarks": benchmarks,
                "comparisons": compare(outer, loss, pairs, "pooled", study.confidence),
                "metric_comparisons": metric_comparisons(
                    outer, self.measures, metrics, others, final
                ),
                "diagnostics": diagnostics.model_copy(update=moved),
            }
        )

    def ratings(self) -> list[Rating]:
        if not (card := self.run.record.scorecard) or not self.is_scored.any():
            return []
        scale = Scorecard(**card.model_dump(include={*Scorecard.model_fields}))
        return ratings(self.outer, self.study, scale)

    def original_scale(self) -> dict[str, Estimate]:
        """The measures that the run also gave after undoing a transformation such as `log(y)`."""
        record, stored = self.run.record, self.run.tables["development"]
        original = record.forecasts and record.forecasts.original_scale
        if not original or self.outcomes is None:
            return {}
        if not (back := response_of(self.study).inverse(self.table, self.study.functions)):
            return {}
        development = stored.assign(response=back(stored["response"].to_numpy(np.float64)))
        restored = replace(
            self,
            run=replace(self.run, tables={"development": development}),
            outcomes=replace(self.outcomes, observed=self.table[back.column].values),
            predicted=transformed_back(self.predicted, back),
            benchmarks={},
        )
        return restored._estimates(restored.outer, record.final.model, original.metrics)

    def _estimates(
        self, outer: OuterPredictions, name: str, measures: Iterable[str] = ()
    ) -> dict[str, Estimate]:
        def one(measure: Measure) -> Estimate:
            reason = self.benchmarks.get(name)
            if not isinstance(reason, Message | str):
                try:
                    found = estimate(outer, measure, name, "pooled", self.study.confidence)
                except StudyError:  # the user's own measure need not accept a handful of rows
                    if outer is self.outer:
                        raise
                    reason = say("estimates.undefined", measure=measure.label)
                else:
                    whose = name if name in self.benchmarks else None
                    target = say("estimates.assessed_target", measure=measure.label, model=whose)
                    return found.model_copy(update={"target": found.method and target})
            return unknown(measure, "pooled", self.study.confidence, reason)

        return {key: one(self.measures[key]) for key in measures or self.measures}

    def shifts(self, rows: Rows) -> list[Shift]:
        """The predictions' first. A response that is only lagged may not be known yet."""
        outputs = output_columns(self.study, self.predicted[rows])
        pairs: list[tuple[str, bool, Column]] = [(k, True, one) for k, one in outputs.items()]
        unknown = response_of(self.study).columns if self.outcomes is None else ()
        names = [k for k in self.baseline.inputs if k in self.table and k not in unknown]
        pairs += [(k, False, self.table[k].take(rows)) for k in names]
        return [
            shift(
                name,
                (self.baseline.predictions if is_output else self.baseline.inputs)[name],
                column,
            ).model_copy(update={"is_prediction": is_output})
            for name, is_output, column in pairs
        ]
