"""Writing a run folder, so that nothing is lost and two runs never mix.

One writer at a time holds the folder. A run's files are written aside and then moved into place,
record.json last, so a folder with a record.json holds the whole of that run.
"""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from nestreport.errors import RecordError, listing
from nestreport.record.assessment import Assessment
from nestreport.record.files import opens_with, replacing, set_aside, write_text, writing
from nestreport.record.loading import (
    BASELINE,
    CHECKSUM,
    MODEL,
    RECORD,
    TABLES,
    TUNING_TABLES,
    UNFINISHED,
    assessment_files,
    checksum,
    load_assessments,
    load_record,
)
from nestreport.record.schema import Record, Run
from nestreport.record.tables import write_table
from nestreport.spec import limits

REPORTS = ("report.html", "report.pdf")
_EDITABLE_REPORTS = ("report.docx", "report.tex")  # these may hold the author's own changes
RUN_FILES = (RECORD, MODEL, BASELINE, CHECKSUM, *(f"{name}.csv" for name in TABLES + TUNING_TABLES))
_GUARD = ".nestreport.lock"
_LITTER = {_GUARD, UNFINISHED, ".DS_Store", "Thumbs.db"}
_MOVING = "moving"  # marks a folder whose files were being replaced
# Other programs write files of these names too, so a damaged run is known by what they hold.
_OPENINGS = {
    RECORD: rb'\{\s*"format": *\d+,\s*"run_id"',
    MODEL: rb'\{"model": .*"kinds": ',
    "predictions.csv": rb"row,repeat,fold,observed,",
    "model_predictions.csv": rb"model,row,repeat,fold,",
    "splits.csv": rb"loop,repeat,fold,",
}


@contextmanager
def hold(folder: Path, patience: float = 0) -> Iterator[None]:
    """Keep other writers out. The system lets go if the process dies."""
    from filelock import FileLock, Timeout

    guard = FileLock(folder / _GUARD, timeout=patience)
    with writing(folder):
        try:
            guard.acquire()
        except Timeout:
            raise RecordError(
                f"Another run is writing to {folder}. Wait for it, or choose another folder."
            ) from None
    try:
        yield
    finally:
        guard.release()


@dataclass(frozen=True)
class Destination:
    """The folder that a run will be saved in."""

    path: Path
    overwrite: bool

    @property
    def unfinished(self) -> Path:
        return self.path / UNFINISHED

    @contextmanager
    def claim(self, run_ids: Collection[str]) -> Iterator[None]:
        """Hold the folder for a run with one of these ids, or refuse it untouched."""
        with writing(self.path):
            self._refuse_if_occupied(run_ids)
            self.path.mkdir(parents=True, exist_ok=True)
        with hold(self.path):
            self._refuse_if_occupied(run_ids)  # another run may have finished meanwhile
            yield

    def save(self, run: Run) -> None:
        """Call it under `claim`. The same results keep their reports and assessments."""
        earlier = self._earlier()
        same = (
            earlier
            and earlier.run_id == run.record.run_id
            and earlier.hashes.items() <= run.record.hashes.items()  # format 1 had fewer files
        )
        if earlier and not same and not self.overwrite:
            raise self._occupied("a run of this study with other results, as from other code")
        if earlier and same:
            run = replace(run, record=_with_earlier_evidence(run.record, earlier))
        staged = self.unfinished / "staged"
        with writing(self.path):
            shutil.rmtree(staged, ignore_errors=True)
            staged.mkdir(parents=True)
            _write(run, staged)
            filed = load_assessments(self.path, run.record) if same else []
            own = self._own_files()
            self._refuse_clashes([file.name for file in staged.iterdir()], own)
            (self.unfinished / _MOVING).touch()
            if own and not same:
                self._clear(own)
            elif same and earlier != run.record:
                self._remove(REPORTS)
            for file in sorted(staged.iterdir(), key=lambda file: file.name == RECORD):
                file.replace(self.path / file.name)
            for assessment in run.assessments:
                if assessment not in filed:
                    _file_assessment(assessment, self.path)
            shutil.rmtree(self.unfinished)

    def _earlier(self) -> Record | None:
        try:
            return load_record(self.path)
        except RecordError:
            return None

    def _own_files(self) -> list[str]:
        """The names that belong to the run here, its record first; none if there is no run."""
        if (self.unfinished / _MOVING).exists():
            return [*RUN_FILES, *REPORTS]
        if earlier := self._earlier():
            unused = [f"{name}.csv" for name in TUNING_TABLES if name not in earlier.hashes]
            unused += [BASELINE] * ("baseline" not in earlier.hashes)
            return [name for name in RUN_FILES + REPORTS if name not in unused]
        damaged = sum(opens_with(self.path / name, start) for name, start in _OPENINGS.items())
        return [*RUN_FILES, *REPORTS] if damaged > 1 else []

    def _refuse_clashes(self, names: Collection[str], own: list[str]) -> None:
        if clashes := [name for name in names if name not in own and (self.path / name).exists()]:
            raise RecordError(
                f"{self.path} holds {listing(clashes)}, which no run wrote and this one would "
                "replace. Choose another folder."
            )

    def _refuse_if_occupied(self, run_ids: Collection[str]) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise RecordError(f"{self.path} is a file. Name a folder for the run.")
        names = sorted({file.name for file in self.path.iterdir()} - _LITTER)
        if not self._own_files():
            self._refuse_clashes(RUN_FILES + REPORTS, [])
        if self.overwrite or not names:
            return
        if earlier := self._earlier():
            if earlier.run_id not in run_ids:
                raise self._occupied("a different run, of another study or other data")
        elif RECORD in names or not (self.unfinished / _MOVING).exists():
            raise self._occupied(f"other files ({listing(names, 4)})")

    def _occupied(self, what: str) -> RecordError:
        return RecordError(
            f"{self.path} already holds {what}. Choose another folder, or pass --overwrite "
            "(`overwrite=True`), which replaces only a run's own files."
        )

    def _remove(self, names: Collection[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)

    def _clear(self, own: list[str]) -> None:
        self._remove([*own, *(f.name for f in assessment_files(self.path).values())])
        for name in _EDITABLE_REPORTS:
            if (self.path / name).exists():
                set_aside(self.path / name)


def _with_earlier_evidence(record: Record, earlier: Record) -> Record:
    """Repeating a run into its own folder erases no audit, and is no new look at the data."""
    lock = record.lock
    if lock and earlier.lock and lock.fingerprint == earlier.lock.fingerprint:
        lock = earlier.lock
    evidence = {"audit": record.audit or earlier.audit, "lock": lock or earlier.lock}
    return record.model_copy(update=evidence)


def _write(run: Run, folder: Path) -> None:
    text = run.record.model_dump_json(indent=1)
    model = json.dumps(run.model, allow_nan=False)
    if max(len(text.encode()), len(model)) >= limits.RECORD_BYTES:
        raise RecordError(
            f"The record would be past the limit of {limits.RECORD_BYTES:,} bytes. Use fewer "
            "candidates, folds or columns."
        )
    for name, table in run.tables.items():
        with replacing(folder / f"{name}.csv") as partial:
            write_table(table, partial)
    write_text(folder / MODEL, model)
    if run.baseline:
        write_text(folder / BASELINE, json.dumps(run.baseline, allow_nan=False))
    write_text(folder / CHECKSUM, checksum(json.loads(text)))
    write_text(folder / RECORD, text)


def _file_assessment(assessment: Assessment, folder: Path) -> Path:
    path = folder / f"assessment-{max(assessment_files(folder), default=0) + 1}.json"
    write_text(path, assessment.model_dump_json(indent=1))
    return path


def add_assessment(assessment: Assessment, folder: Path) -> Path:
    with hold(folder, patience=30):
        if load_record(folder).run_id != assessment.run_id:
            raise RecordError(f"{folder} now holds another run. Assess that one afresh.")
        return _file_assessment(assessment, folder)
