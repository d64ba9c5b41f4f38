"""Opening a run folder. No code runs, and no file is read but those with the names below."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from nestreport import registry
from nestreport.errors import RecordError, StudyError
from nestreport.record.assessment import Assessment
from nestreport.record.files import damaged, digest, read_bytes, read_json, validated
from nestreport.record.identity import run_id
from nestreport.record.schema import Record, Run
from nestreport.record.tables import read_table, table_hash
from nestreport.spec.study import StudySpec

RECORD, MODEL, CHECKSUM = "record.json", "model.json", "checksum.txt"
BASELINE = "baseline.json"
TABLES = ("predictions", "model_predictions", "splits", "blocks", "development")
TUNING_TABLES = ("inner_scores", "tuning")
UNFINISHED = ".unfinished"  # a folder of checkpoints and of files not yet in place


def checksum(keys: dict[str, Any]) -> str:
    """Of a record's findings. It shows an edit, and is no defence against a forgery."""
    return digest({key: keys[key] for key in keys.keys() - {"study", "versions"}})


def record_from(keys: dict[str, Any], name: object) -> Record:
    record = validated(Record, keys, name)
    try:
        if not registry.absent(record.extensions):  # whose keys only they can check
            StudySpec.from_mapping(record.study)
    except StudyError as error:
        raise damaged(name, f"its study is not valid ({error})") from None
    study = record.study
    estimates = [record.estimate, *record.metrics.values(), *record.models.values()]
    estimates += record.benchmarks.values()
    choices = [record.final, *record.outer_folds, *record.candidates]
    holds = {
        "its study lacks a resolved key": all(map(study.get, ["family", "loss", "outer"])),
        "it has no folds or no metrics": record.outer_folds and record.metrics,
        "it names an unknown measure": {one.measure for one in estimates}
        <= record.measure_info.keys(),
        "it names an unknown model": {one.model for one in choices} <= set(study.get("models", ())),
        "it states no assumption": record.tuning or record.protocol.assumptions,
        "it lacks a hash": {*TABLES, "rows", "model"} <= record.hashes.keys(),
    }
    for fault, sound in holds.items():
        if not sound:
            raise damaged(name, fault)
    return record


def load_record(folder: Path) -> Record:
    if not (folder / RECORD).exists():
        remedy = "Give the folder that `run --out` wrote."
        if (folder / UNFINISHED).exists():
            remedy = "Its run has not finished; if it was stopped, the same command resumes it."
        raise RecordError(f"{folder} holds no {RECORD}. {remedy}")
    return record_from(read_json(folder / RECORD), folder / RECORD)


def assessment_files(folder: Path) -> dict[int, Path]:
    """By number, in the order in which they were made."""
    matches = (re.fullmatch(r"assessment-([0-9]+)\.json", file.name) for file in folder.iterdir())
    return dict(sorted((int(match[1]), folder / match[0]) for match in matches if match))


def load_assessments(folder: Path, record: Record) -> list[Assessment]:
    assessments = []
    for file in assessment_files(folder).values():
        found = validated(Assessment, read_json(file), file)
        measures = {estimate.measure for estimate in found.metrics.values()}
        if found.run_id != record.run_id or not measures <= record.measure_info.keys():
            raise RecordError(f"{file} assesses another run. Move it out of the folder.")
        assessments.append(found)
    return assessments


def load_summary(folder: Path) -> Run:
    """All that a report reads: the record and its assessments, without tables or model."""
    record = load_record(folder)
    _require_unedited(folder, record)
    return Run(record, {}, {}, load_assessments(folder, record))


def is_edited(folder: Path) -> bool:
    return read_bytes(folder / CHECKSUM).strip() != checksum(read_json(folder / RECORD)).encode()


def _require_unedited(folder: Path, record: Record) -> None:
    if is_edited(folder):
        raise damaged(folder / RECORD, f"it was edited, and no longer matches {CHECKSUM}")
    if run_id(record.study, record.data) != record.run_id:
        raise damaged(folder / RECORD, "its study was edited, and no longer matches the run's id")


def load_unchecked(folder: Path) -> Run:
    """The files as they stand, even if they disagree with one another."""
    record = load_record(folder)
    names = [name for name in record.hashes if name in TABLES + TUNING_TABLES]
    tables = {name: _table(folder / f"{name}.csv", bool(record.study["levels"])) for name in names}
    baseline = read_json(folder / BASELINE) if "baseline" in record.hashes else {}
    return Run(
        record, tables, read_json(folder / MODEL), load_assessments(folder, record), baseline
    )


def altered_files(run: Run) -> list[str]:
    """The files whose values are not those that the record was written with."""
    hashes = run.record.hashes
    tables = [name for name, table in run.tables.items() if table_hash(table) != hashes[name]]
    plain = {"model": run.model} | ({"baseline": run.baseline} if "baseline" in hashes else {})
    others = [f"{name}.json" for name, keys in plain.items() if digest(keys) != hashes[name]]
    return [f"{name}.csv" for name in tables] + others


def load_run(folder: Path) -> Run:
    run = load_unchecked(folder)
    if altered := altered_files(run):
        raise damaged(folder / altered[0], f"its values do not match their hash in {RECORD}")
    _require_unedited(folder, run.record)
    return run


def _table(path: Path, has_classes: bool) -> pd.DataFrame:
    if not path.is_file():
        raise damaged(path.parent, f"{path.name} is missing")
    try:
        return read_table(path, has_classes)
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise damaged(path, f"it cannot be read as a table ({str(error).strip():.200})") from None
