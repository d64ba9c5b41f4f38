"""Where templates are looked for: an organisation's folder, then extensions', then our own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Layer:
    folder: Path
    edit: Callable[[str], str] = str  # applied to each template's source
    topics: dict[str, dict[str, Any]] = field(default_factory=dict)  # the macros compiled so far


_in_use: ContextVar[list[Layer] | None] = ContextVar("layers", default=None)
_extensions: dict[Path, Layer] = {}


@cache
def _packaged() -> Layer:
    return Layer(Path(str(files("nestreport_templates"))))


def layers() -> list[Layer]:
    return _in_use.get() or [*reversed(_extensions.values()), _packaged()]


def only_ours() -> bool:
    """Whether the packaged templates are in use, with nothing added or reworded."""
    return all(one.folder == _packaged().folder and one.edit is str for one in layers())


def folders() -> list[Path]:
    """In the order in which they are searched."""
    return [layer.folder for layer in layers()]


def add_folder(folder: Path) -> None:
    """Search an extension's folder too. It holds `text/` and `sections/`, as `templates/` does."""
    _extensions[folder] = Layer(folder)


@contextmanager
def using(folder: Path | None, edit: Callable[[str], str] | None = None) -> Iterator[None]:
    """Within this, an organisation's folder is searched first, and `edit` rewords the others."""
    below = [Layer(layer.folder, edit) if edit else layer for layer in layers()]
    token = _in_use.set([Layer(folder), *below] if folder else below)
    try:
        yield
    finally:
        _in_use.reset(token)
