"""A template: its subtitle, its extra parts and its crosswalks, all read from data files."""

import os
import tomllib
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeVar

from pydantic import model_validator

from nestreport.errors import ReportError, StudyError, listing, suggestion
from nestreport.report.outline import STATEMENTS, TITLES
from nestreport.spec.base import Spec
from nestreport.spec.paths import user_path

BUILT_IN = ("paper", "clinical", "model_risk")
SUPERSEDED = "SR 11-7"
Part = Literal["flow", "control", "acceptance", "out_of_time", "stability", "sign_off"]
S = TypeVar("S", bound=Spec)


class Item(Spec):
    item: str
    topic: str
    by: Literal["run", "both", "author", "outside"]
    section: str | None = None  # that holds the generated part
    statement: str | None = None  # the `[document]` key that holds the author's part
    needs: Literal["group", "time", "subgroups", "tuning"] | None = None

    @model_validator(mode="after")
    def _check_targets(self) -> Self:
        for name, known in ((self.section, TITLES), (self.statement, STATEMENTS)):
            if name is not None and name not in known:
                raise ValueError(f"points to an unknown `{name}`.{suggestion(name, known)}")
        if self.by in ("run", "both") and not self.section:
            raise ValueError(f"needs the `section` that answers item {self.item}")
        return self


class Crosswalk(Spec):
    name: str
    edition: str
    note: str = ""
    items: list[Item]


class Settings(Spec):
    extends: Literal["paper", "clinical", "model_risk"] = "paper"
    subtitle: str | None = None
    parts: list[Part] = []
    crosswalks: list[str] = []


class Template(NamedTuple):
    subtitle: str
    parts: frozenset[Part]
    crosswalks: dict[str, Crosswalk]
    folder: Path | None = None  # an organisation's own
    logo: bytes | None = None  # PNG
    asked_as_superseded: bool = False


def packaged(*path: str) -> Traversable:
    return files("nestreport_templates").joinpath(*path)


def _read(kind: type[S], file: Traversable) -> S:
    try:
        return kind.from_mapping(tomllib.loads(file.read_text("utf-8-sig")))
    except (OSError, ValueError, StudyError) as error:
        raise ReportError(f"The template's file {file} cannot be used: {error}") from None


def _extended(base: Template, settings: Settings, folder: Path | None) -> Template:
    crosswalks = dict(base.crosswalks)
    for name in settings.crosswalks:
        own = folder / f"{name}.toml" if folder else None
        file = own if own and own.is_file() else packaged("crosswalks", f"{name}.toml")
        crosswalks[name] = _read(Crosswalk, file)
    parts = base.parts | set(settings.parts)
    return Template(settings.subtitle or base.subtitle, parts, crosswalks, folder)


def load_template(name: str | os.PathLike[str]) -> Template:
    """A built-in template by name, or the one in an organisation's folder."""
    if name == SUPERSEDED:
        return load_template("model_risk")._replace(asked_as_superseded=True)
    if name in BUILT_IN:
        settings = _read(Settings, packaged(f"{name}.toml"))
        return _extended(Template("", frozenset(), {}), settings, None)
    folder = user_path(name)
    if not (folder / "template.toml").is_file():
        raise ReportError(
            f"There is no template `{name}`.{suggestion(str(name), BUILT_IN)} Choose from "
            f"{listing(BUILT_IN)}, or give a folder that holds a template.toml."
        )
    settings = _read(Settings, folder / "template.toml")
    return _extended(load_template(settings.extends), settings, folder)._replace(logo=_logo(folder))


def _logo(folder: Path) -> bytes | None:
    from PIL import Image

    if not (file := folder / "logo.png").is_file():
        return None
    try:
        with Image.open(file, formats=["PNG"]) as image:
            image.load()
    except OSError:
        raise ReportError(f"{file} cannot be read as a PNG image. Save it again as one.") from None
    return file.read_bytes()
