"""The final model and the benchmarks, scored on a reserved, external or later set of rows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from nestreport.data import Reading, fingerprint
from nestreport.data.ordered import SortedColumns
from nestreport.data.table import Floats, Table
from nestreport.errors import DataError, StudyError, listing, suggestion
from nestreport.families.catalogue import family_of
from nestreport.inference.methods import method_info
from nestreport.metrics.outcomes import Outcomes
from nestreport.planning.extent import extent_of
from nestreport.planning.outcome import code_outcome
from nestreport.planning.prepare import response_of
from nestreport.planning.rows import RowFlow
from nestreport.planning.sample import coded, missing_cells
from nestreport.record.assessment import Assessment, Scores
from nestreport.record.files import digest
from nestreport.record.schema import Record
from nestreport.recording.summaries import described
from nestreport.reuse import doubts
from nestreport.reuse.finals import Finals
from nestreport.reuse.new_data import far_outside
from nestreport.reuse.predict import Predictor
from nestreport.reuse.scoring import Tested
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Layout
from nestreport.threads import one_blas_thread
from nestreport.words import Message, Text, say

MOST_PARTS = 200
_TRUE_AND_FALSE = {"0", "1", "FALSE", "TRUE"}


@dataclass(frozen=True, eq=False)
class Assessor:
    """One set of rows, on its way to an assessment."""

    finals: Finals
    predictor: Predictor  # with the options for reading
    data: Any
    history: Any = None
    by: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.by, str | None):
            raise StudyError(
                f"`by` takes the name of one column, not {self.by!r:.60}. To cross two, add a "
                "column that joins their values."
            )

    @property
    def _record(self) -> Record:
        return self.finals.run.record

    @cached_property
    def _needed(self) -> list[str]:
        return [*response_of(self.finals.study).columns, *_roles(self._record, self.finals.study)]

    def _read(self, predictor: Predictor, also: list[str]) -> Reading:
        coding, responses = self._record.data.coding, response_of(self.finals.study).columns
        known = {
            x.name: list(x.counts) for x in self._record.characteristics if x.name in responses
        }
        labels = {name: known.get(name, []) for name, kind in coding.items() if "label" in kind}
        return predictor.read(self.data, list(dict.fromkeys(also)), labels)

    @cached_property
    def _reading(self) -> Reading:
        """A column that only another candidate used is described if it can be read."""
        wanted = [
            *self._needed,
            *self.finals.study.subgroups,
            *filter(None, [self.by, self.finals.study.group]),
        ]
        try:
            return self._read(self.predictor, [*wanted, *self._record.data.columns])
        except DataError:
            return self._read(self.predictor, wanted)

    @cached_property
    def hashes(self) -> dict[str, Any]:
        table, used = self._reading.table, {*self._needed, *self.predictor.stored.kinds}
        wanted = {*used, *self._record.data.columns, self.by}
        columns = {name: fingerprint(table[name]) for name in table if name in wanted}
        scored = {name: one for name, one in columns.items() if name in used}
        return {"fingerprint": digest(scored), "all_columns": digest(columns)}

    def assessment(self) -> Assessment:
        record, study, table = self._record, self.finals.study, self._reading.table
        parts, outcomes = self._parts(), self._outcomes()
        notes: list[Text] = []
        predicted = self._predict(self.predictor, table, notes)
        stored = self.predictor.stored
        unseen = [name for name in response_of(study).columns if name not in dict(stored.lags)]
        notes += far_outside(stored, table, unseen)
        is_predicted = ~np.isnan(predicted.reshape(table.n_rows, -1)[:, 0])
        flow = self._flow(outcomes, is_predicted)
        units = [
            name if name in self._needed and name in table else None
            for name in (study.group, study.time)
        ]
        tested = Tested(
            run=self.finals.run,
            study=study,
            baseline=self.finals.baseline,
            table=table,
            layout=Layout(table.n_rows, coded(table, units[0]), coded(table, units[1])),
            outcomes=outcomes,
            predicted=predicted,
            benchmarks={} if outcomes is None else self._benchmarks(flow.used, notes),
            exposure=self.predictor.exposure(table, self._past(self.predictor)),
            is_predicted=is_predicted,
            is_scored=flow.used & (outcomes is not None),
        )
        # The predictor has said which rows it could not predict, and why.
        left_out = flow.excluded if flow.excluded.keys() - {"no prediction"} else {}
        with one_blas_thread(), np.errstate(all="ignore"):
            scores = tested.scores()
            found = doubts.Found(tested, scores, list(stored.kinds), left_out)
            checks = list(doubts.checks(found))
            roles = {one.name: one.role for one in record.characteristics if one.name in table}
            columns = SortedColumns(table, flow.used.nonzero()[0])
            methods = [one.method for one in scores.metrics.values()]
            methods += [one.method for one in scores.comparisons]
            tallied = {x.name for x in record.characteristics if x.overall and x.overall.counts}
            return Assessment(
                **vars(scores),
                run_id=record.run_id,
                source=self._reading.source,
                **self.hashes,
                rows_read=table.n_rows,
                warnings=[*doubts.warnings_among(checks), *notes],
                checks=checks,
                extent=extent_of(study, tested.layout, outcomes, found.rows),
                characteristics=described(study, columns, roles, tallied, flow.used, outcomes),
                ratings=tested.ratings(),
                original_scale=tested.original_scale(),
                interval_methods={key: method_info(key, study) for key in methods if key},
                by=self.by,
                parts=self._scored_parts(tested, parts),
                read=self.predictor.options,
                had_history=self.history is not None,
                had_development_data=self.finals.used_development_data,
            )

    def _parts(self) -> dict[str, Any]:
        if self.by is None:
            return {}
        if self.by not in self._reading.table:
            raise DataError(
                f"`by` names `{self.by}`, which is no column of {self._reading.source}."
                f"{suggestion(self.by, self._reading.table)}"
            )
        codes, labels = self._reading.table[self.by].codes()
        if len(labels) > MOST_PARTS:
            raise DataError(
                f"`{self.by}` has {len(labels):,} values, past the limit of {MOST_PARTS} for `by`. "
                "Add a coarser column, such as a band or a month."
            )
        return {label: codes == k for k, label in enumerate(labels)} | {"(missing)": codes < 0}

    @staticmethod
    def _scored_parts(tested: Tested, parts: Mapping[str, Any]) -> list[Scores]:
        return [
            tested.scores(k, rows) for k, rows in parts.items() if tested.is_predicted[rows].any()
        ]

    def _outcomes(self) -> Outcomes | None:
        """None if they are not known yet."""
        study, table = self.finals.study, self._reading.table
        response = response_of(study)
        if any(
            name not in table or np.isnan(table[name].values).all() for name in response.columns
        ):
            return None
        if absent := [f"`{name}`" for name in self._needed if name not in table]:
            raise DataError(
                f"An assessment needs {listing(absent)}, which {self._reading.source} lacks."
            )
        _require_known_responses(self._record, study, table)
        return code_outcome(study, response, table).values

    def _flow(self, outcomes: Outcomes | None, is_predicted: Any) -> RowFlow:
        study, reading = self.finals.study, self._reading
        flow = RowFlow(np.ones(reading.table.n_rows, dtype=bool))
        if outcomes is not None:
            flow.exclude("no response", [np.isnan(outcomes.observed)])
            flow.exclude("zero weight or trials", [outcomes.weight == 0])
            roles = _roles(self._record, study)
            for name, cells in missing_cells(reading.table, roles, flow.used).items():
                flow.exclude(f"missing {name}", [cells])
        flow.exclude("no prediction", [~is_predicted])
        if not len(rows := flow.used.nonzero()[0]):
            reasons = listing(f"{count:,} ({reason})" for reason, count in flow.excluded.items())
            raise DataError(f"No row of {reading.source} can be scored. Left out: {reasons}.")
        if outcomes is None:
            return flow
        if study.risk_time and (reach := outcomes.observed[rows].max()) < study.risk_times[0]:
            raise DataError(
                f"{reading.source} has no follow-up past {reach:g}, so it cannot test the risk "
                f"by time {study.risk_times[0]:g}. Check the units, or wait for longer follow-up."
            )
        return flow

    def _past(self, predictor: Predictor) -> Table | None:
        return None if self.history is None else predictor.read(self.history).table

    def _predict(self, predictor: Predictor, table: Table, notes: list[Text]) -> Floats:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            predicted = predictor.predict(table, self._past(predictor))
        model = None if predictor is self.predictor else predictor.stored.model
        texts = (cast(Warning, x.message).args[0] for x in caught if x.category is UserWarning)
        notes += [say("assessments.note", model=model, text=text) for text in texts]
        return predicted

    def _benchmarks(self, scored: Any, notes: list[Text]) -> dict[str, Floats | Text]:
        def predictions(benchmark: Predictor) -> Floats | Text:
            benchmark, own = replace(benchmark, options=self.predictor.options), list[Any]()
            try:
                is_read = benchmark.stored.kinds.keys() <= self.predictor.stored.kinds.keys()
                table = (self._reading if is_read else self._read(benchmark, [])).table
                predicted = self._predict(benchmark, table, own)
            except DataError as error:
                cause = error.args[0]
                return say("assessments.cannot_predict", error=cause[:1].upper() + cause[1:])
            lost = int(np.isnan(predicted.reshape(len(scored), -1)[:, 0])[scored].sum())
            if lost and benchmark.learner.is_fitted:
                return say("assessments.lacks_rows", count=lost)
            said = [getattr(one, "facts", {}).get("text") for one in notes]
            notes.extend(one for one in own if one.facts["text"] not in said)
            return predicted

        every = self.finals.benchmarks.items()
        return {k: one if isinstance(one, Message) else predictions(one) for k, one in every}


def _roles(record: Record, study: StudySpec) -> list[str]:
    """The weights, and the columns that say what an interval may take as independent."""
    keeps = set(record.protocol.outer.keeps)
    group = study.group if "groups" in keeps or not keeps else None
    time = study.time if keeps != {"groups"} else None
    return [name for name in (study.weights, group, time) if name]


def _require_known_responses(record: Record, study: StudySpec, table: Table) -> None:
    """A two-valued response is coded from the values present, which a test set could mislead."""
    response = response_of(study)
    if classes := family_of(study).classes:
        labels = response.evaluate(table, study.functions)[0].codes()[1]
        if unknown := [label for label in labels if label not in classes]:
            raise DataError(
                f"`{response.text}` has {listing(unknown)}, where the model knows only "
                f"{listing(classes)}. Use the same labels, or leave those rows out."
            )
    for column in record.characteristics:
        if column.name not in response.columns or column.distinct != 2:
            continue
        known, found = set(column.counts), set(table[column.name].codes()[1])
        # 1 and 2 in place of 0 and 1 would swap the classes; logical and 0/1 mean the same.
        alike = all(labels <= _TRUE_AND_FALSE for labels in (known, found))
        is_class = column.kind == "label" or len(response.columns) == 1
        if study.event is not None and is_class and not (found <= known or alike):
            raise DataError(
                f"`{column.name}` has {listing(sorted(found - known))}, where the development data "
                f"had only {listing(sorted(known))}. Use the same labels."
            )
        if study.risk_time and known == {"1", "2"} and found == {"1"}:
            raise DataError(f"`{column.name}` shows no events, so there is nothing to score.")
