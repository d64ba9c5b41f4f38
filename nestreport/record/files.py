"""Single JSON files: written whole or not at all, and read without trusting them."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from nestreport.errors import RecordError
from nestreport.record.base import Part
from nestreport.record.migration import migrated_record
from nestreport.record.schema import FORMAT, Record
from nestreport.spec import limits
from nestreport.words.message import WHOLE_SENTENCES

P = TypeVar("P", bound=Part)


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def damaged(name: object, fault: object) -> RecordError:
    return RecordError(f"{name} is damaged: {fault}. Restore it from a copy, or make it again.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk, or a missing permission, into one line."""
    try:
        yield
    except OSError as error:
        raise RecordError(
            f"Cannot write to {path}: {error.strerror or error}. Mend that and run the same "
            "command again; finished work is kept."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` once it is whole and on the disk."""
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    with writing(path):
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def set_aside(path: Path) -> Path:
    names = (path.with_name(f"superseded-{number}-{path.name}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode() + b"\n")


def opens_with(path: Path, pattern: bytes) -> bool:
    """False too for a file that cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(re.match(pattern, file.read(4096)))
    return False


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise RecordError(f"{path} is missing. Restore it from a copy, or make it again.")
    try:
        if path.stat().st_size > limits.RECORD_BYTES:
            raise RecordError(
                f"{path} is past the limit of {limits.RECORD_BYTES:,} bytes. Is it the right file?"
            )
        return path.read_bytes()
    except OSError as error:
        raise RecordError(f"Cannot read {path}: {error.strerror}.") from None


def parse_json(content: bytes, name: object) -> dict[str, Any]:
    try:
        keys = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise damaged(name, f"it is truncated, or is not JSON ({error})") from None
    if not isinstance(keys, dict):
        raise damaged(name, "it holds no JSON object")
    if type(found := keys.get("format")) is int and found > FORMAT:
        raise RecordError(
            f"{name} has format {found}, which is newer than this nestreport reads ({FORMAT}). "
            "Upgrade with `pip install --upgrade nestreport`."
        )
    return keys


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(read_bytes(path), path)


def validated(kind: type[P], keys: dict[str, Any], name: object) -> P:
    context = WHOLE_SENTENCES if keys.get("format", FORMAT) == 1 else None
    try:
        if context and kind is Record:
            keys = migrated_record(keys)
        return kind.model_validate(keys, context=context)
    except (LookupError, TypeError, AttributeError):
        raise damaged(name, "it is not as format 1 was written") from None
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        place = ".".join(map(str, fault["loc"]))
        raise damaged(name, f"at {place!r:.100}, {fault['msg'].lower()}") from None
