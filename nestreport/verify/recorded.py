"""A record's study and data, brought back so that it can be fitted again."""

import warnings
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import PurePath
from typing import Any

import numpy as np

from nestreport import registry
from nestreport.data import Reading, coding, fingerprint, sort_labels
from nestreport.data.request import option
from nestreport.data.table import Column, Table
from nestreport.errors import DataError, MissingCodeError, listing
from nestreport.planning.identity import versions
from nestreport.planning.plan import Plan, make_plan
from nestreport.planning.prepare import prepare, read_data
from nestreport.record.schema import Record, Run
from nestreport.recording.development import row_hashes
from nestreport.spec.estimator import LibraryModel
from nestreport.spec.metric import Metric
from nestreport.spec.read import ReadOptions
from nestreport.spec.study import StudySpec
from nestreport.verify.verdict import MismatchError


def recorded_study(record: Record, code: StudySpec | None = None) -> StudySpec:
    """The record's study. From `code` it takes only what a record cannot hold."""
    require_extensions(record)
    study = StudySpec.from_mapping(record.study)
    if code is None:
        return study
    own = {one.name: one for one in [code.loss, *(code.metrics or [])] if isinstance(one, Metric)}

    def measure(recorded: Any) -> Any:
        return own.get(recorded.name, recorded) if isinstance(recorded, Metric) else recorded

    update = {
        "functions": {name: code.functions.get(name) for name in study.functions},
        "loss": measure(study.loss),
        "metrics": [measure(one) for one in study.metrics or []],
    }
    for key in ("outer", "inner"):
        scheme, given = getattr(study, key), getattr(code, key) or code.outer
        if scheme and scheme.scheme == "custom":
            update[key] = scheme.model_copy(update={"splitter": getattr(given, "splitter", None)})
    for key in ("models", "benchmarks"):
        update[key] = {
            name: (
                spec.model_copy(update={"estimator": given.estimator, "objects": given.objects})
                if isinstance(given := getattr(code, key).get(name), LibraryModel)
                else spec
            )
            for name, spec in getattr(study, key).items()
        }
    return study.model_copy(update=update)


def require_extensions(record: Record) -> None:
    if absent := registry.absent(record.extensions):
        named = listing(f"`{name}` {record.extensions[name]}".strip() for name in absent)
        raise MissingCodeError(
            f"The run used an extension that is not here: {named}. Install it or, in Python, import"
            " it first."
        )


def require_code(needed: list[str], code: StudySpec | None) -> None:
    if needed and code is None:
        raise MissingCodeError(
            f"The study used the author's own code, which a record never holds: {listing(needed)}. "
            "From Python, give the author's study as `study=`."
        )


def _options(record: Record, study: StudySpec, data: Any) -> ReadOptions:
    """What words and labels mean carries over to another kind of file; its layout does not."""
    suffix = PurePath(data).suffix if isinstance(data, str | PathLike) else ""
    if suffix.lower() == PurePath(record.data.source).suffix.lower():
        return study.read
    kept = ("missing", "flags", "dates", "types", "case", "totals")
    return ReadOptions.from_mapping({key: getattr(study.read, key) for key in kept})


def _recoded(record: Record, table: Table) -> dict[str, Any]:
    """For each column that is now coded otherwise, the `[read]` type nearest to the record's."""
    orders = {one.name: list(one.counts) for one in record.characteristics}
    types: dict[str, Any] = {}
    for name, recorded in record.data.coding.items():
        if name in table and coding(table[name]) != recorded:
            types[name] = recorded.partition(",")[0]
            if "," in recorded and set(orders.get(name, [])) == set(table[name].codes()[1]):
                types[name] = orders[name]
            elif recorded == "label" == table[name].kind:  # sorted as text, even if they are bands
                types[name] = sort_labels(table[name].codes()[1])
    return types


def read_recorded(
    record: Record, study: StudySpec, data: Any, options: ReadOptions | None = None
) -> Reading:
    """Read the data as the run did, whatever other columns the file has, and in whatever order."""
    options, dot = options or _options(record, study, data), record.data.dot
    used = [name for name in dot if name in record.data.columns]
    reading = read_data(study.model_copy(update={"read": options}), data, used)
    if types := _recoded(record, reading.table):
        retyped = options.from_mapping({**dict(options), "types": options.types | types})
        with suppress(DataError):  # then its values differ too, which is what to report
            reading = read_data(study.model_copy(update={"read": retyped}), data, used)
    if not dot:
        return reading
    table = reading.table
    unused = Column("number", np.zeros(table.n_rows))  # as in `. - id`, which needs only the name
    columns = {name: table.get(name, unused) for name in dot if name in table or name not in used}
    columns |= {name: table[name] for name in record.data.columns if name in table}
    return replace(reading, table=Table(columns, table.n_rows))


def require_same_values(run: Run, reading: Reading) -> None:
    record, table, source = run.record, reading.table, reading.source
    recorded = record.data.columns
    if absent := [f"`{name}`" for name in recorded if name not in table]:
        raise MismatchError("data", f"The run used {listing(absent)}, which {source} lacks.")
    changed = [f"`{name}`" for name in recorded if fingerprint(table[name]) != recorded[name]]
    if not changed:
        return
    if table.n_rows != record.rows.read:
        cause = f"The run read {record.rows.read:,} rows, but {source} has {table.n_rows:,}."
        raise MismatchError("data", cause)
    cause = f"The values of {listing(changed)} in {source} are not those that the run used."
    if len(changed) > 1 and 2 * len(changed) > len(recorded):
        cause += " Are the rows in their original order?"
    with suppress(KeyError, IndexError):  # a PDF has no table of rows
        stored = run.tables["development"]
        rows = stored["row"].to_numpy()
        hashes = row_hashes(table, recorded, record.data.fingerprint)[rows]
        if len(unlike := rows[hashes != stored["row_hash"].to_numpy()]):
            cause += f" See data row{'s' * (len(unlike) > 1)} {listing((unlike + 1).tolist(), 5)}."
    raise MismatchError("data", cause)


def coding_doubt(record: Record, reading: Reading) -> str | None:
    """Why the same values may still give other fits."""
    for name in _recoded(record, reading.table):
        return (
            f"`{name}` has the recorded values, but the run coded it as"
            f" “{record.data.coding[name]}” and here it is “{coding(reading.table[name])}”. Give"
            " the original file, or its type or its labels in order, as"
            f" {option('types', {name: ['first', 'second']})}."
        )
    return None


def version_changes(record: Record, now: dict[str, str]) -> dict[str, tuple[str, str]]:
    then = record.versions
    return {name: (then[name], now[name]) for name in now if then.get(name, now[name]) != now[name]}


def recorded_plan(run: Run, data: Any, code: StudySpec | None) -> Plan:
    """To fit the final model again, from data that are first shown to be the development data."""
    record, study = run.record, recorded_study(run.record, code)
    require_code(record.custom_code, code)
    reading = read_recorded(record, study, data)
    try:
        require_same_values(run, reading)
    except MismatchError as error:
        raise DataError(f"The final model needs the development data. {error}") from None
    if doubt := coding_doubt(record, reading):
        raise DataError(doubt)
    plan = make_plan(prepare(study, reading))
    for name, (old, new) in version_changes(record, versions(plan)).items():
        warnings.warn(f"The model is refitted with {name} {new}; the run had {old}.", stacklevel=2)
    return plan
