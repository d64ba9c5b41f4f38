"""Saving and loading a run folder."""

import json
from pathlib import Path

from nestreport.errors import RecordError
from nestreport.record.schema import Record, Run
from nestreport.record.tables import read_table, write_table


def save_run(run: Run, folder: Path, *, overwrite: bool = False) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in run.tables.items():
        write_table(table, folder / f"{name}.csv")
    (folder / "model.json").write_text(json.dumps(run.model, allow_nan=False), encoding="utf-8")
    (folder / "record.json").write_text(run.record.model_dump_json(indent=1), encoding="utf-8")


def load_run(folder: Path) -> Run:
    if not (folder / "record.json").is_file():
        raise RecordError(f"{folder} holds no record.json. Give the folder that `run --out` wrote.")
    record = Record.model_validate_json((folder / "record.json").read_bytes())
    names = [name for name in record.hashes if name not in ("rows", "model")]
    tables = {name: read_table(folder / f"{name}.csv") for name in names}
    return Run(record, tables, json.loads((folder / "model.json").read_bytes()))
