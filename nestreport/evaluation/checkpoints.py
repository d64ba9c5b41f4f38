"""Finished tasks, appended to one file as they arrive, so that a stopped run can resume.

A line is a checksum and some JSON. A line that a kill or a full disk tore is dropped, and its task
is done again. Nothing is synced, so a task costs one small write.
"""

import json
import platform
import sys
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np

from nestreport.evaluation.tasks import TaskResult
from nestreport.planning.identity import custom_code, study_keys, versions
from nestreport.planning.plan import Plan
from nestreport.record.files import writing
from nestreport.record.folder import Destination
from nestreport.record.identity import settings
from nestreport.words import Message


def checkpoint_key(plan: Plan) -> str:
    """All that a task's result depends on: the study, the exact values used, and the software."""
    problem = plan.problem
    table = problem.reading.table.select(problem.roles)
    about = [
        settings(study_keys(plan.study)),
        problem.dot,
        [(name, column.kind, column.levels) for name, column in table.items()],
        versions(plan),
        _imported_files(plan),
        platform.machine(),
    ]
    key = sha256(json.dumps(about).encode())
    for column in table.values():
        key.update(column.values.tobytes())
    return key.hexdigest()[:32]


def _imported_files(plan: Plan) -> list[tuple[str, int, int]]:
    """Another package's estimator can be edited with no change of version."""
    specs = [*plan.study.models.values(), *plan.study.benchmarks.values()]
    packages = {(getattr(spec, "class_name", None) or "").partition(".")[0] for spec in specs}
    files = []
    for name in sorted((packages & sys.modules.keys()) - {"sklearn", "statsmodels"}):
        module = sys.modules[name]
        files += [Path(module.__file__)] if module.__file__ else []
        files += [
            file for root in getattr(module, "__path__", []) for file in Path(root).rglob("*.py")
        ]
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "floats": b64encode(value.astype("<f8").tobytes()).decode()}
    if isinstance(value, dict):  # JSON would turn its keys into text
        return {"pairs": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, Message):
        return {"message": value.model_dump_json()}
    return value.item() if isinstance(value, np.generic) else value


def _revived(keys: dict[str, Any]) -> Any:
    if "message" in keys:
        return Message.model_validate_json(keys["message"])
    if "pairs" in keys:
        return dict(keys["pairs"])
    return np.frombuffer(bytearray(b64decode(keys["floats"])), "<f8").reshape(keys["shape"])


def _line(payload: bytes) -> bytes:
    return b"%08x %s\n" % (zlib.crc32(payload), payload)


class Journal:
    def __init__(self, file: FileIO, folder: Path) -> None:
        self._file, self._folder = file, folder
        self.finished: dict[str, TaskResult] = {}
        file.seek(0)
        sound = 0
        for line in file.readall().splitlines(keepends=True):
            if line != _line(payload := line[9:-1]):
                break
            name, fields = json.loads(payload, object_hook=_revived)
            self.finished[name] = TaskResult(**fields)
            sound += len(line)
        file.truncate(sound)

    def get(self, name: str) -> TaskResult | None:
        return self.finished.get(name)

    def put(self, name: str, result: TaskResult) -> None:
        rest = memoryview(_line(json.dumps([name, _plain(vars(result))]).encode()))
        with writing(self._folder):
            while rest:  # a write stops short when the disk fills, and the next one fails
                rest = rest[self._file.write(rest) :]


@contextmanager
def checkpoints(plan: Plan, destination: Destination | None) -> Iterator[Journal | None]:
    """None for a study given functions or objects, since their code may have changed."""
    if not destination or custom_code(plan):
        yield None
        return
    with writing(destination.path):
        destination.unfinished.mkdir(exist_ok=True)
        file = FileIO(destination.unfinished / f"{checkpoint_key(plan)}.checkpoints", "a+")
    with file:
        journal = Journal(file, destination.path)
        if done := len(journal.finished):
            total = plan.n_tasks
            print(f"Resuming: {done:,} of {total:,} splits are already fitted.", file=sys.stderr)
        yield journal
