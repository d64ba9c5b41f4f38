"""A plan frozen before its results were seen, and the log of the runs made since."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from nestreport.errors import RecordError
from nestreport.planning.identity import data_info, study_keys
from nestreport.planning.plan import Plan
from nestreport.record.base import Part
from nestreport.record.evidence import LockStatus
from nestreport.record.files import (
    damaged,
    digest,
    read_bytes,
    read_json,
    validated,
    write_text,
    writing,
)
from nestreport.record.identity import settings
from nestreport.record.migration import implied_keys
from nestreport.record.schema import Record
from nestreport.record.tables import table_hash
from nestreport.recording.ledger import split_tables
from nestreport.verify.differences import ABSENT, Difference, Tolerance, shown
from nestreport.words import Message, Text, say


class _Frozen(Part):
    study: dict[str, Any]  # the keys that can change a number, defaults resolved
    columns: dict[str, str]
    coding: dict[str, str]
    dot: list[str]
    splits: str


class _LockFile(Part):
    format: Literal[1, 2] = 2
    written: str
    fingerprint: str
    plan: _Frozen


class _LogLine(Part):
    finished: str
    run_id: str
    columns: dict[str, str]
    departures: list[Text]
    estimate: str


class _Exact(Tolerance):
    """Types count too: to scikit-learn, `max_features` of 1 is one column and 1.0 is all."""

    def agree(self, old: Any, new: Any) -> bool:
        return type(old) is type(new) and old == new


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")


def _frozen(plan: Plan) -> _Frozen:
    data = data_info(plan.problem)
    return _Frozen(
        study=settings(study_keys(plan.study)),
        columns=data.columns,
        coding=data.coding,
        dot=data.dot,
        splits=digest([table_hash(table) for table in split_tables(plan).values()]),
    )


def _fingerprint(written: str, plan: _Frozen) -> str:
    return digest([written, plan.model_dump(mode="json")])


class Lock:
    """Two files beside the study file: the lock, and the log."""

    def __init__(self, study_file: Path) -> None:
        self.path = study_file.with_suffix(".lock.json")
        self.log = study_file.with_suffix(".runs.jsonl")

    def write(self, plan: Plan) -> str:
        """Return the lock's fingerprint. Locking the same plan again changes nothing."""
        if status := self.status(plan):
            if status.departures:
                changes = " ".join(map(str, status.departures[:5]))
                raise RecordError(
                    f"{self.path} already locks another plan. {changes} "
                    "Run the study as it is, and the report will list its departures."
                )
            return status.fingerprint
        frozen, written = _frozen(plan), _now()
        lock = _LockFile(written=written, fingerprint=_fingerprint(written, frozen), plan=frozen)
        write_text(self.path, lock.model_dump_json(indent=1))
        return lock.fingerprint

    def implied_keys(self) -> dict[str, Any]:
        """A format 1 lock froze the defaults of its day."""
        lock = validated(_LockFile, read_json(self.path), self.path)
        return implied_keys(lock.plan.study) if lock.format == 1 else {}

    def status(self, plan: Plan) -> LockStatus | None:
        if not self.path.exists():
            return None
        lock, now = validated(_LockFile, read_json(self.path), self.path), _frozen(plan)
        if lock.fingerprint != _fingerprint(lock.written, lock.plan):
            raise damaged(self.path, "it was edited after it was written")
        return LockStatus(
            fingerprint=lock.fingerprint,
            written=lock.written,
            departures=_departures(lock.plan, now),
            earlier_runs=sum(_same_data(line.columns, now.columns) for line in self._logged()),
        )

    def require_log(self) -> None:
        """A run that could not be logged must not start."""
        with writing(self.log):
            self.log.open("ab").close()

    def add_to_log(self, record: Record) -> None:
        line = _LogLine(
            finished=_now(),
            run_id=record.run_id,
            columns=record.data.columns,
            departures=record.lock.departures if record.lock else [],
            estimate=str(record.estimate),
        )
        with writing(self.log), self.log.open("ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read() not in (b"", b"\n")
            file.write(b"\n" * torn + line.model_dump_json().encode() + b"\n")

    def _logged(self) -> list[_LogLine]:
        """A line that a kill tore was never followed by results, so it is no run."""
        lines = read_bytes(self.log).splitlines() if self.log.exists() else []
        found = []
        for line in lines:
            with suppress(ValueError):
                found.append(_LogLine.model_validate_json(line))
        return found


def _same_data(then: dict[str, str], now: dict[str, str]) -> bool:
    """A run with more or fewer predictors was still a look at these data."""
    shared = then.keys() & now.keys()
    return bool(shared) and all(then[name] == now[name] for name in shared)


def _departures(then: _Frozen, now: _Frozen) -> list[Text]:
    changes = list(_Exact().differences(then.study, now.study))
    found: list[Text] = [_described(change) for change in changes if change.path[0] != "order"]
    if _reordered(then.study.get("order", []), now.study["order"]):
        found.append(say("lock.order"))
    if then.dot and now.dot and then.dot != now.dot:
        found.append(say("lock.dot", old=shown(then.dot), new=shown(now.dot)))
    if changed := [
        name
        for name, values in then.columns.items()
        if name in now.columns
        and (values, then.coding.get(name)) != (now.columns[name], now.coding[name])
    ]:
        found.append(say("lock.data", columns=changed))
    if not found and then.splits != now.splits:
        found.append(say("lock.splits"))
    return found


def _reordered(then: list[list[str]], now: list[list[str]]) -> bool:
    """Whether the models and axes that both plans have come in another order."""
    old, new = ([(model[0], name) for model in order for name in model] for order in (then, now))
    return [pair for pair in old if pair in new] != [pair for pair in new if pair in old]


def _described(change: Difference) -> Message:
    old, new = (None if side is ABSENT else shown(side) for side in (change.old, change.new))
    return say("lock.key", key=change.place[1:-1], old=old, new=new)
