"""A template: its subtitle, outline, extra parts, crosswalks and rewording, from data files."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pydantic import model_validator

from nestreport.errors import ReportError, StudyError, listing, suggestion
from nestreport.report.rewording import Rewording
from nestreport.report.strays import strays
from nestreport.spec.base import Spec
from nestreport.spec.document import Document
from nestreport.spec.paths import user_path
from nestreport.words import folders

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
    needs: Literal["group", "time", "subgroups", "tuning", "assessment"] | None = None

    @model_validator(mode="after")
    def _check_targets(self) -> Self:
        if (name := self.statement) and name not in (known := Document.model_fields):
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
    sections: list[str] | None = None
    appendices: list[str] | None = None
    drop: list[str] = []
    after: dict[str, str] = {}  # a section to add or move → the one that it follows
    reword: dict[str, str] = {}


class Template(NamedTuple):
    subtitle: str
    parts: frozenset[Part]
    crosswalks: dict[str, Crosswalk]
    sections: list[str]
    appendices: list[str]
    reword: Rewording = Rewording()
    folder: Path | None = None  # an organisation's own
    logo: bytes | None = None  # PNG
    asked_as_superseded: bool = False

    @property
    def outline(self) -> list[str]:
        return ["summary", *self.sections, *self.appendices]

    @property
    def dropped(self) -> set[str]:
        return set(blank().outline) - set(self.outline)


@cache
def outline() -> dict[str, Any]:
    return tomllib.loads(packaged("outline.toml").read_text("utf-8"))


def blank() -> Template:
    return Template("", frozenset(), {}, outline()["sections"], outline()["appendices"])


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
    lists = [
        list(usual if given is None else given)
        for given, usual in (
            (settings.sections, base.sections),
            (settings.appendices, base.appendices),
        )
    ]
    gone = {*settings.drop, *settings.after}
    sections, appendices = ([name for name in names if name not in gone] for names in lists)
    for name, previous in settings.after.items():
        home = appendices if previous in appendices else sections
        home.insert(home.index(previous) + 1 if previous in home else 0, name)
    subtitle, reword = settings.subtitle or base.subtitle, Rewording(settings.reword)
    return Template(subtitle, parts, crosswalks, sections, appendices, reword, folder)


def _unknown(names: Iterable[str], known: Iterable[str], what: str) -> Iterator[str]:
    known = set(known)
    return (f"`{name}` {what}.{suggestion(name, known)}" for name in names if name not in known)


def _faults(template: Template, settings: Settings, folder: Path) -> Iterator[str]:
    """Whatever would otherwise be passed over in silence."""

    def sources(folders: list[Path], pattern: str) -> dict[Path, str]:
        found = (file for one in folders for file in one.glob(pattern))
        return {file: file.read_text("utf-8-sig", errors="replace") for file in found}

    def macros(root: Path) -> Iterator[str]:
        for file, text in sources([root], "text/**/*.j2").items():
            topic = file.relative_to(root).parts[1].removesuffix(".j2")
            yield from (
                f"{topic}.{name}" for name in re.findall(r"%[-+]?\s*macro\s+([^\W_]\w*)", text)
            )

    placed, own = template.outline, [file.stem for file in sources([folder], "sections/*.j2")]
    known = [*own, *(file.stem for file in sources(folders(), "sections/*.j2"))]
    if "summary" in settings.drop or len(set(placed)) < len(placed):
        yield "The summary, which states the protocol, always comes first. No section comes twice."
    cited = (item.section for one in template.crosswalks.values() for item in one.items)
    yield from _unknown([*placed, *settings.drop, *filter(None, cited)], known, "is no section")
    yield from _unknown(
        settings.after.values(), placed, "is not in the outline, so nothing can follow it"
    )
    yield from _unknown(
        own, placed, "is in sections/ but not in the outline. Place it with `after`"
    )
    ours = (name for root in folders() for name in macros(root))
    yield from _unknown(macros(folder), ours, "is in text/, but is no macro of ours")
    yield from strays(folder, folders())
    if template.reword:
        texts = [*sources(folders(), "*/**/*.j2").values()]
        texts += [label for one in outline()["statements"].values() for label in one.values()]
        for old in template.reword.unused(texts):
            yield f"`reword` has “{old}”, which no template says. Copy the words from its file."


def load_template(name: str | os.PathLike[str]) -> Template:
    """A built-in template by name, or the one in an organisation's folder."""
    if name == SUPERSEDED:
        return load_template("model_risk")._replace(asked_as_superseded=True)
    if name in BUILT_IN:
        settings = _read(Settings, packaged(f"{name}.toml"))
        return _extended(blank(), settings, None)
    folder = user_path(name)
    if not (folder / "template.toml").is_file():
        raise ReportError(
            f"There is no template `{name}`.{suggestion(str(name), BUILT_IN)} Choose from "
            f"{listing(BUILT_IN)}, or give a folder that holds a template.toml."
        )
    settings = _read(Settings, folder / "template.toml")
    template = _extended(load_template(settings.extends), settings, folder)
    if fault := next(_faults(template, settings, folder), None):
        raise ReportError(f"The template in {folder} cannot be used. {fault}")
    return template._replace(logo=_logo(folder))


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
