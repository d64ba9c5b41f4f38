"""The final model, scored on a reserved or external test set."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nestreport.data import fingerprint
from nestreport.data.table import Floats, Rows, Table
from nestreport.errors import DataError, counted, listing
from nestreport.families.catalogue import family_of
from nestreport.families.measures import measures_of
from nestreport.inference.estimates import estimate
from nestreport.inference.outer import Fold, OuterPredictions
from nestreport.metrics.forecast import Past
from nestreport.metrics.held_out import held_out
from nestreport.metrics.outcomes import Outcomes
from nestreport.planning.outcome import code_outcome
from nestreport.planning.prepare import response_of
from nestreport.planning.rows import RowFlow
from nestreport.planning.sample import coded, missing_cells
from nestreport.record.base import PROCEDURE
from nestreport.record.evidence import Assessment
from nestreport.record.files import digest
from nestreport.record.results import Estimate
from nestreport.record.schema import Record, Run
from nestreport.recording.development import hashed_columns, row_hashes
from nestreport.reuse.new_data import far_outside
from nestreport.reuse.predict import Predictor
from nestreport.spec.study import StudySpec
from nestreport.threads import one_blas_thread
from nestreport.words import say

_TRUE_AND_FALSE = {"0", "1", "FALSE", "TRUE"}


def assess(run: Run, predictor: Predictor, data: Any, history: Any = None) -> Assessment:
    record, study = run.record, predictor.study
    needed = [*response_of(study).columns, *_roles(record, study)]
    responses = response_of(study).columns
    known = {one.name: list(one.counts) for one in record.characteristics if one.name in responses}
    labels = {k: known.get(k, []) for k, kind in record.data.coding.items() if "label" in kind}
    reading = predictor.read(data, [*needed, *filter(None, [study.group])], labels)
    table = reading.table
    if absent := [f"`{name}`" for name in needed if name not in table]:
        raise DataError(f"An assessment needs {listing(absent)}, which {reading.source} lacks.")
    _require_known_responses(record, study, table)
    outcomes = code_outcome(study, response_of(study), table).values
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        past = None if history is None else predictor.read(history).table
        predicted = predictor.predict(table, past)
        unseen = [name for name in responses if name not in dict(predictor.stored.lags)]
        for message in far_outside(predictor.stored, table, unseen):
            warnings.warn(str(message), stacklevel=1)

    flow = RowFlow(np.ones(table.n_rows, dtype=bool))
    flow.exclude("no response", [np.isnan(outcomes.observed)])
    flow.exclude("zero weight or trials", [outcomes.weight == 0])
    for name, cells in missing_cells(table, _roles(record, study), flow.used).items():
        flow.exclude(f"missing {name}", [cells])
    flow.exclude("no prediction", [np.isnan(predicted.reshape(table.n_rows, -1).sum(axis=1))])
    reasons = listing(f"{count:,} ({reason})" for reason, count in flow.excluded.items())
    notes = [str(warning.message) for warning in caught if warning.category is UserWarning]
    explained = any("cannot be predicted" in note for note in notes)
    if flow.excluded.keys() - ({"no prediction"} if explained else set()):
        notes.insert(0, f"Rows were left out: {reasons}.")
    if not len(rows := flow.used.nonzero()[0]):
        raise DataError(f"No row of {reading.source} can be scored. Left out: {reasons}.")
    if study.risk_time and (reach := outcomes.observed[rows].max()) < study.risk_time:
        raise DataError(
            f"{reading.source} has no follow-up past {reach:g}, so it cannot test the risk by time "
            f"{study.risk_time:g}. Check the units, or wait for longer follow-up."
        )

    used = [name for name in [*needed, *predictor.stored.kinds] if name in table]
    with one_blas_thread(), np.errstate(all="ignore"):
        metrics = _scores(run, study, table, rows, outcomes[rows], predicted[rows])
    return Assessment(
        run_id=record.run_id,
        source=reading.source,
        fingerprint=digest({name: fingerprint(table[name]) for name in used}),
        rows_read=table.n_rows,
        rows_scored=len(rows),
        metrics=metrics,
        warnings=[
            *_overlaps(run, predictor, table, rows),
            *_periods_not_later(record, table, rows),
            *notes,
        ],
    )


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


def _scores(
    run: Run, study: StudySpec, table: Table, rows: Rows, outcomes: Outcomes, predicted: Floats
) -> dict[str, Estimate]:
    """What a measure learns from training rows, it learns from the final model's.

    Censoring weights are the exception: another cohort is censored in its own way.
    """
    record, stored = run.record, run.tables["development"]
    columns = {
        name: stored[name].to_numpy(np.float64) for name in ("response", "weight", *outcomes.extra)
    }
    developed = Outcomes(columns.pop("response"), columns.pop("weight"), columns)
    weighted = bool(study.weights) or "trials" in outcomes.extra
    if study.censoring:
        study = study.model_copy(update={"censoring": "test"})
    measures = measures_of(study, weighted=weighted, past=_past(run, study, table, rows))
    train, test = stored["final"].to_numpy().nonzero()[0], len(developed) + np.arange(len(rows))
    tested = Table(
        {k: replace(table[k], values=table[k].values[rows]) for k in _roles(record, study)},
        len(rows),
    )
    outer = OuterPredictions(
        folds=[Fold(0, 0, len(train), slice(0, len(rows)))],
        keeps=frozenset(record.protocol.outer.keeps),
        rows=rows,
        outcomes=held_out(
            Outcomes.join([developed, outcomes]),
            lambda: train,
            test,
            measures.values(),
        ),
        predicted={PROCEDURE: predicted},
        groups=coded(tested, study.group if study.group in tested else None),
        periods=coded(tested, study.time if study.time in tested else None),
        steps=None,
        exposure=None,
    )
    found = {}
    for name, measure in measures.items():
        one = estimate(outer, measure, PROCEDURE, "pooled", study.confidence)
        target = one.method and say("estimates.assessed_target", measure=measure.label)
        found[name] = one.model_copy(update={"target": target})
    return found


def _past(run: Run, study: StudySpec, table: Table, rows: Rows) -> Past | None:
    """For the development rows and then those scored, whose series are matched by their hashes."""
    stored = run.tables["development"]
    if "previous_row" not in stored:
        return None
    previous = pd.Index(stored["row"]).get_indexer(pd.Index(stored["previous_row"]))
    previous = np.concatenate([previous, np.full(len(rows), -1)])
    if study.mase_scale != "series" or not study.group:
        return Past(previous, np.zeros_like(previous))
    new = np.full(len(rows), -1)
    if study.group in table:
        new = row_hashes(table, [study.group], run.record.data.fingerprint)[rows]
    return Past(previous, np.unique([*stored["group_hash"], *new], return_inverse=True)[1])


def _overlaps(run: Run, predictor: Predictor, table: Table, rows: Rows) -> Iterator[str]:
    record, study, stored = run.record, predictor.study, run.tables["development"]
    hashes = {
        name: row_hashes(table, columns, record.data.fingerprint)[rows]
        for name, columns in hashed_columns(study, record.data, predictor.stored.kinds).items()
        if all(column in table for column in columns)
    }
    for name in [name for name in ("row_hash", "model_row_hash") if name in hashes][:1]:
        if seen := int(np.isin(hashes[name], stored[name]).sum()):
            twins = stored[name].duplicated(keep=False).mean()
            chance = f" So many could be chance: {twins:.0%} of development rows match another."
            yield (
                f"Of {counted(len(rows), 'row')} scored, {seen:,} matched the development data in "
                "every column compared. Rows that the model was fitted to make it look too good."
                + chance
                * bool(seen <= len(rows) * twins + 2 * (len(rows) * twins) ** 0.5)
            )
    if "group_hash" in hashes:
        groups = np.unique(hashes["group_hash"])
        if seen := int(np.isin(groups, stored["group_hash"]).sum()):
            yield (
                f"Of {counted(len(groups), 'group')} ({study.group}) scored, {seen:,} had rows in "
                "the development data, so this is no test on new groups."
            )
    elif study.group:
        yield f"Without `{study.group}`, it is not known whether these groups are new."


def _periods_not_later(record: Record, table: Table, rows: Rows) -> Iterator[str]:
    """Where the study estimates performance on later periods, a test set should be later too."""
    name, last = record.study["time"], record.extent.last
    if not name or not last or "later" not in record.protocol.outer.keeps:
        return
    time = table[name]
    try:
        end = time.value(last) + 5e-9 * (time.kind == "date")  # `last` is to the millisecond
    except ValueError:
        yield f"It is not known whether these values of `{name}` come after {last}."
        return
    if early := int((time.values[rows] <= end).sum()):
        yield (
            f"Of {counted(len(rows), 'row')} scored, {early:,} had `{name}` no later than {last}, "
            "where the development data end, so this is no test on later periods."
        )
