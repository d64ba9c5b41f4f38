"""Families, learners, measures and kinds of model by name: the built-in ones, and extensions'."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from nestreport.errors import StudyError

# ("family", name), ("measure", name), ("model", type), or ("learner", type, family or "")
Key = tuple[str, ...]


@dataclass(frozen=True)
class Extension:
    name: str
    version: str
    templates: Path | None


EXTENSIONS: dict[str, Extension] = {}
_parts: dict[Key, Any] = {}
_owners: dict[Key, str] = {}


def add(parts: dict[Key, Any], extension: Extension | None = None) -> None:
    """A part given as "module:name" is imported when first needed."""
    owner = extension and extension.name
    for key in parts:
        if key in _parts and _owners.get(key) != owner:
            raise StudyError(
                f"The {key[0]} `{'/'.join(filter(None, key[1:]))}` already belongs to "
                f"{_owners.get(key, 'nestreport')}. Give yours another name."
            )
    _parts.update(parts)
    if extension:
        EXTENSIONS[extension.name] = extension
        _owners.update(dict.fromkeys(parts, extension.name))


def find(*key: str) -> Any:
    """None if nothing has that key."""
    part = _parts.get(key)
    return resolve_name(part) if isinstance(part, str) else part


def names(kind: str) -> list[tuple[str, ...]]:
    return [key[1:] for key in _parts if key[0] == kind]


def versions(keys: list[Key]) -> dict[str, str]:
    """Of the extensions that own any of these parts."""
    return {_owners[key]: EXTENSIONS[_owners[key]].version for key in keys if key in _owners}


@cache
def load_installed() -> None:
    """Import the packages that declare a `nestreport` entry point. Each registers itself."""
    for entry in entry_points(group="nestreport"):
        entry.load()
