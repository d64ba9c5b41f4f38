"""Families, learners, measures and kinds of model by name: the built-in ones, and extensions'."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from nestreport.errors import StudyError

# ("family", name), ("measure", name), ("model", type), or ("learner", type, family or "")
Key = tuple[str, ...]


EXTENSIONS: dict[str, str] = {}  # name → version
_parts: dict[Key, Any] = {}
_owners: dict[Key, str] = {}


def add(parts: dict[Key, Any], extension: tuple[str, str] | None = None) -> None:
    """`extension` is a name and a version. A part that is "module:name" is imported when needed."""
    owner = extension and extension[0]
    for key in parts:
        if key in _parts and _owners.get(key) != owner:
            raise StudyError(
                f"The {key[0]} `{'/'.join(filter(None, key[1:]))}` already belongs to "
                f"{_owners.get(key, 'nestreport')}. Give yours another name."
            )
    _parts.update(parts)
    if extension:
        EXTENSIONS.update([extension])
        _owners.update(dict.fromkeys(parts, extension[0]))


def find(*key: str) -> Any:
    """None if nothing has that key."""
    part = _parts.get(key)
    return resolve_name(part) if isinstance(part, str) else part


def names(kind: str) -> list[tuple[str, ...]]:
    return [key[1:] for key in _parts if key[0] == kind]


def versions(keys: list[Key]) -> dict[str, str]:
    """Of the extensions that own any of these parts."""
    return {_owners[key]: EXTENSIONS[_owners[key]] for key in keys if key in _owners}


def absent(extensions: Iterable[str]) -> list[str]:
    """Those of these that are neither registered nor installed."""
    wanted = list(extensions)
    if set(wanted) - EXTENSIONS.keys():
        load_installed()
    return [name for name in wanted if name not in EXTENSIONS]


@cache
def load_installed() -> None:
    """Import the packages that declare a `nestreport` entry point. Each registers itself."""
    for entry in entry_points(group="nestreport"):
        entry.load()
